// One place checks that output was written: a full disk must not pass for a short list.
#include "client/cli/terminal_output.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "client/cli/progress_bar.h"
#include "daemon/api/decimal.h"

static int write_error;
static bool complained;

void output_start(void) {
    static char buffer[1 << 16];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    // A daemon that hangs up must give an error, and only standard output the signal.
    signal(SIGPIPE, SIG_IGN);
}

void output_bytes(const char *bytes, const size_t size) {
    progress_bar_make_way();
    if (!write_error && fwrite_unlocked(bytes, 1, size, stdout) != size) {
        write_error = errno;
    }
}

void output_text(const char *text) {
    output_bytes(text, strlen(text));
}

void output_number(const uint64_t value) {
    char digits[DECIMAL_MAX_DIGITS];
    output_bytes(digits, (size_t)(decimal_write(digits, value) - digits));
}

void output_field(const char before, const char *name, const uint64_t value) {
    output_bytes((const char[]){before, '"'}, 2);
    output_text(name);
    output_text("\":\"");
    output_number(value);
    output_text("\"");
}

// The library's messages and echoed input are valid UTF-8 without control characters.
void output_json_string(const char *text) {
    output_text("\"");
    for (; *text; text++) {
        output_text(*text == '"' || *text == '\\' ? "\\" : "");
        output_bytes(text, 1);
    }
    output_text("\"");
}

bool output_flush(void) {
    if (!write_error && fflush(stdout) != 0) {
        write_error = errno;
    }
    if (write_error == EPIPE) {
        progress_bar_clear();
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
    } else if (write_error && !complained) {
        complained = true;
        complain("cannot write the output: %s", strerror(write_error));
    }
    return !write_error;
}

void complain(const char *format, ...) {
    progress_bar_clear();
    va_list arguments;
    va_start(arguments, format);
    fputs("primectl: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

static const char *way_out(const primed_status status) {
    switch (status) {
    case PRIMED_UNREACHABLE:
        return "\nStart one with 'primed', 'systemctl start primed' or, in a checkout, "
               "'deploy/run'."
               "\nTo reach one elsewhere, give --url or set PRIMED_URL.";
    case PRIMED_UNAUTHORIZED:
        return "\nName the file that holds the token with --token-file or PRIMED_TOKEN_FILE.";
    case PRIMED_TLS_FAILED:
        return "\nFor a private certificate authority, give --ca-file.";
    default:
        return "";
    }
}

enum exit_code report_failure(const primed_client *client, const primed_status status) {
    output_flush();
    complain("%s%s", primed_message(client), way_out(status));
    return status == PRIMED_NO_SUCH_PRIME ? EXIT_NO : EXIT_TROUBLE;
}

struct quotation quoted(const char *text) {
    struct quotation quotation;
    echo_text(quotation.text, text, strlen(text));
    return quotation;
}
