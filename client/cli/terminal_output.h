// Answers go to standard output, and complaints to standard error.
#pragma once

#include "client/cli/command_line.h"
#include "daemon/api/echo.h"

void output_start(void);
void output_bytes(const char *bytes, size_t size);
void output_text(const char *text);
void output_number(uint64_t value);
// `"name":"value"`, after a comma or an opening brace.
void output_field(char before, const char *name, uint64_t value);
void output_json_string(const char *text);
// False, after a complaint, if anything so far could not be written. A closed pipe ends the
// program quietly instead.
bool output_flush(void);

__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);

// Complains about the client's last failure, with the way out, and says how to exit.
enum exit_code report_failure(const primed_client *client, primed_status status);

// A user's text, fit for a complaint.
struct quotation {
    char text[ECHO_SIZE];
};
struct quotation quoted(const char *text);
