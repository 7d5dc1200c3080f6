#include "tests/fake/fake_faults.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const point_names[FAULT_POINTS] = {
    "open_resident", "resident_step", "read_pages",   "open_scan",   "scan_step",
    "open_formula",  "formula_step",  "open_numbers", "numbers_step"};

static const char *const action_names[FAULT_ACTIONS] = {"fail", "no_memory", "lost", "stall",
                                                        "slow", "flip",      "forge"};

// `count` if the name is not among them.
static uint32_t index_of(const char *name, const char *const *names, const uint32_t count) {
    uint32_t index = 0;
    while (index < count && (name == NULL || strcmp(name, names[index]) != 0)) {
        index++;
    }
    return index;
}

static bool parse_setting(char *value, struct fault *fault) {
    enum { KEYS = 6 };
    static const char *const keys[KEYS] = {"skip", "times", "bit", "item", "also", "add"};
    uint64_t *const fields[] = {&fault->skip, &fault->times, &fault->bit,
                                &fault->item, &fault->also,  &fault->add};
    const char *key = strsep(&value, "=");
    const uint32_t index = index_of(key, keys, KEYS);
    char *end = NULL;
    if (value != NULL && strcmp(key, "while") == 0) {
        return snprintf(fault->path, sizeof fault->path, "%s", value) < FAULT_PATH_SIZE;
    }
    if (value != NULL && strcmp(key, "seconds") == 0) {
        fault->seconds = strtod(value, &end);
    } else if (value != NULL && index < KEYS) {
        *fields[index] = strtoull(value, &end, 10);
    }
    return end != NULL && end != value && *end == '\0';
}

static bool parse_fault(char *text, struct fault *fault) {
    *fault = (struct fault){.times = UINT64_MAX};
    fault->point = index_of(strsep(&text, ":"), point_names, FAULT_POINTS);
    fault->action = index_of(strsep(&text, ":"), action_names, FAULT_ACTIONS);
    bool good = fault->point != FAULT_POINTS && fault->action != FAULT_ACTIONS;
    while (good && text != NULL) {
        good = parse_setting(strsep(&text, ":"), fault);
    }
    return good && fault->bit + fault->also < 64;
}

bool faults_parse(const char *text, struct faults *faults) {
    char copy[MAX_FAULTS * 2 * FAULT_PATH_SIZE];
    bool good = snprintf(copy, sizeof copy, "%s", text) < (int)sizeof copy;
    faults->count = 0;
    for (char *rest = copy; good && rest != NULL && *rest != '\0';) {
        good = faults->count < MAX_FAULTS &&
               parse_fault(strsep(&rest, ","), &faults->list[faults->count++]);
    }
    return good;
}

const struct fault *faults_meet(struct faults *faults, const enum fault_point point,
                                const uint32_t actions) {
    for (struct fault *fault = faults->list; fault < faults->list + faults->count; fault++) {
        if (fault->point != point || (actions >> fault->action & 1) == 0 || fault->times == 0 ||
            (fault->path[0] != '\0' && access(fault->path, F_OK) != 0)) {
            continue;
        }
        if (fault->skip == 0) {
            fault->times--;
            return fault;
        }
        fault->skip--;
    }
    return NULL;
}
