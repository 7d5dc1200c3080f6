// Numbers from several operands, a file or a pipe.
#pragma once

#include "client/cli/command.h"

enum exit_code run_batch(primed_client *client, const struct command *command);
