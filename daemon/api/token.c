// What editors add around the token is dropped: a byte-order mark, spaces and line ends.
#include "daemon/api/token.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

// NULL, or what is wrong with it.
static const char *trim(char token[TOKEN_SIZE], size_t end) {
    if (end == TOKEN_SIZE) {
        return "it is too long: a token has fewer than 4096 characters";
    }
    size_t start = end >= 3 && memcmp(token, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    while (start < end && isspace((unsigned char)token[start])) {
        start++;
    }
    while (start < end && isspace((unsigned char)token[end - 1])) {
        end--;
    }
    for (size_t i = start; i < end; i++) {
        if (!isgraph((unsigned char)token[i])) {
            return "it must hold one word of printable ASCII, such as `openssl rand -hex 32` makes";
        }
    }
    memmove(token, token + start, end - start);
    token[end - start] = '\0';
    return start == end ? "it is empty: fill it with `openssl rand -hex 32`" : NULL;
}

const char *token_read(FILE *file, char token[TOKEN_SIZE]) {
    if (file == NULL) {
        return strerror(errno);
    }
    const size_t length = fread(token, 1, TOKEN_SIZE, file);
    const char *cause = ferror(file) ? strerror(errno) : trim(token, length);
    fclose(file);
    return cause;
}
