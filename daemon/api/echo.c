// A bounded copy of a user's bytes that is always printable UTF-8.
#include "daemon/api/echo.h"

#include "daemon/api/utf8.h"

#include <stdbool.h>
#include <string.h>

static bool is_printable(const uint32_t c) {
    const bool control = c < ' ' || (c >= 0x7F && c < 0xA0);
    const bool changes_layout = (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
    return !control && !changes_layout && c != UTF8_REPLACEMENT;
}

void echo_text(char echo[ECHO_SIZE], const char *text, const size_t length) {
    static const char cut[] = "...";
    size_t written = 0;
    for (size_t read = 0; read < length;) {
        uint32_t character;
        const size_t size = utf8_decode(text + read, length - read, &character);
        if (written + size + sizeof cut > ECHO_SIZE) {
            memcpy(echo + written, cut, sizeof cut);
            return;
        }
        read += size;
        character = character == '\t' ? ' ' : is_printable(character) ? character : '?';
        written += utf8_encode(character, echo + written);
    }
    echo[written] = '\0';
}
