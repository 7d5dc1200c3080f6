// The whole daemon but the choice of back ends, so that tests can run it on a fake one.
#pragma once

#include "daemon/startup.h"

// Returns the exit status: 0 after a stop signal, 1 after a failure, 2 for a bad flag.
int service_main(int count, char *const *arguments, const struct backend_openers *openers);
