// How much of the machine this process may use, under the tightest of the limits on it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct host_limits {
    uint64_t memory_total;     // the machine's, or the lowest limit of a control group or rlimit
    uint64_t memory_available; // what the process can still take under every one of them
    uint32_t processors;       // its affinity, capped by CPU quotas rounded up; at least 1
};

// Control groups count with all their parents, in version 1 or 2.
struct host_limits host_limits_read(void);

// The same, with /proc and /sys looked for in the folder `root`.
struct host_limits host_limits_read_under(const char *root);

// Copies the rest of the first line of `folder`/`file` that starts with `key`, less any colon and
// blanks after the key. Returns whether there is such a line.
bool host_read_field(const char *folder, const char *file, const char *key, char *value,
                     size_t size);
