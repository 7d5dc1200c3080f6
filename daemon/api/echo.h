// Makes a user's bytes safe to quote in an error, whether it goes to JSON, a log or a terminal.
#pragma once

#include <stddef.h>

enum { ECHO_SIZE = 136 }; // a number of the greatest length fits whole

// Writes terminated, valid UTF-8. Control characters and broken sequences become '?', and input
// that is too long ends in "...". Quotes and backslashes stay, so JSON still needs its escapes.
void echo_text(char echo[ECHO_SIZE], const char *text, size_t length);
