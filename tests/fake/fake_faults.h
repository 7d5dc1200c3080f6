// The fake back end's faults: their text form, and which of them a call meets.
#pragma once

#include "kernels/math/portable.h"

enum fault_point {
    AT_OPEN_RESIDENT,
    AT_RESIDENT_STEP,
    AT_READ_PAGES,
    AT_OPEN_SCAN,
    AT_SCAN_STEP,
    AT_OPEN_FORMULA,
    AT_FORMULA_STEP,
    AT_OPEN_NUMBERS,
    AT_NUMBERS_STEP,
    FAULT_POINTS,
};

enum fault_action {
    FAULT_FAIL,
    FAULT_NO_MEMORY,
    FAULT_LOST,
    FAULT_STALL,
    FAULT_SLOW,
    FAULT_FLIP,
    FAULT_FORGE,
    FAULT_ACTIONS,
};

enum { MAX_FAULTS = 8, FAULT_PATH_SIZE = 256 };

struct fault {
    enum fault_point point;
    enum fault_action action;
    uint64_t skip, times, bit, item, also, add;
    double seconds;
    char path[FAULT_PATH_SIZE];
};

struct faults {
    size_t count;
    struct fault list[MAX_FAULTS];
};

bool faults_parse(const char *text, struct faults *faults);

// Counts a call against the faults whose actions are in the bit set, and returns the first that
// strikes, or NULL.
const struct fault *faults_meet(struct faults *faults, enum fault_point point, uint32_t actions);
