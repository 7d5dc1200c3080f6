// Reads a token from its file, the same way for the daemon and for primectl.
#pragma once

#include <stdio.h>

enum { TOKEN_SIZE = 4096 };

// Takes what fopen returned, NULL included, and closes it. Returns NULL, or the cause of a
// failure, which never quotes the file's content.
const char *token_read(FILE *file, char token[TOKEN_SIZE]);
