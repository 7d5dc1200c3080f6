// Names for statuses, and messages that are safe to print whatever a server put in them.
#include "client/lib/failure_message.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *primed_status_name(const primed_status status) {
    static const char *const names[] = {
        [PRIMED_OK] = "ok",
        [PRIMED_END] = "end",
        [PRIMED_PARTIAL] = "partial",
        [PRIMED_NO_SUCH_PRIME] = "no_such_prime",
        [PRIMED_INVALID_NUMBER] = "invalid_number",
        [PRIMED_OUT_OF_RANGE] = "out_of_range",
        [PRIMED_INVALID_REQUEST] = "invalid_request",
        [PRIMED_UNAUTHORIZED] = "unauthorized",
        [PRIMED_NOT_FOUND] = "not_found",
        [PRIMED_METHOD_NOT_ALLOWED] = "method_not_allowed",
        [PRIMED_TOO_LARGE] = "too_large",
        [PRIMED_TOO_EXPENSIVE] = "too_expensive",
        [PRIMED_BUSY] = "busy",
        [PRIMED_BACKEND_FAILED] = "backend_failed",
        [PRIMED_TIMEOUT] = "timeout",
        [PRIMED_UNREACHABLE] = "unreachable",
        [PRIMED_TLS_FAILED] = "tls_failed",
        [PRIMED_CUT_SHORT] = "cut_short",
        [PRIMED_BAD_REPLY] = "bad_reply",
        [PRIMED_CANCELLED] = "cancelled",
        [PRIMED_NO_MEMORY] = "no_memory",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown";
}

primed_status primed_explain(char message[MESSAGE_SIZE], const primed_status status,
                             const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(message, MESSAGE_SIZE, format, arguments);
    va_end(arguments);
    if (length >= MESSAGE_SIZE) {
        // Cut before a character, never inside one.
        size_t end = MESSAGE_SIZE - sizeof "...";
        while (end > 0 && (message[end] & 0xC0) == 0x80) {
            end--;
        }
        memcpy(message + end, "...", sizeof "...");
    }
    // No control character, ASCII's or Latin-1's, reaches a terminal or a log.
    for (unsigned char *at = (unsigned char *)message; *at; at++) {
        if (at[0] == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0) {
            at[0] = at[1] = ' ';
        } else if (*at < ' ' || *at == 0x7F) {
            *at = ' ';
        }
    }
    return status;
}
