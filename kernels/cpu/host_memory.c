#include "kernels/cpu/host_memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

uint64_t *host_words_take(struct cpu_state *cpu, const uint64_t count) {
    const size_t bytes = count * sizeof(uint64_t);
    void *words = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (words == MAP_FAILED) {
        return NULL;
    }
    // Only a hint: scattered marks miss the address cache far less often in huge pages.
    (void)madvise(words, bytes, MADV_HUGEPAGE);
    cpu->memory_used += bytes;
    return words;
}

void host_words_release(struct cpu_state *cpu, uint64_t *words, const uint64_t count) {
    if (words != NULL && munmap(words, count * sizeof *words) == 0) {
        cpu->memory_used -= count * sizeof *words;
    }
}

bool host_read_field(const char *path, const char *key, char value[BACKEND_TEXT_SIZE]) {
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return false;
    }
    char line[BACKEND_TEXT_SIZE];
    bool found = false;
    while (!found && fgets(line, sizeof line, file) != NULL) {
        found = strncmp(line, key, strlen(key)) == 0;
    }
    fclose(file);
    if (found) {
        const char *text = line + strlen(key);
        text += strspn(text, " \t:");
        snprintf(value, BACKEND_TEXT_SIZE, "%.*s", (int)strcspn(text, "\n"), text);
    }
    return found;
}

// UINT64_MAX where the field is missing or no number.
static uint64_t read_size(const char *path, const char *key, const uint64_t unit) {
    char text[BACKEND_TEXT_SIZE];
    if (!host_read_field(path, key, text)) {
        return UINT64_MAX;
    }
    char *end = NULL;
    const uint64_t size = strtoull(text, &end, 10);
    return end == text ? UINT64_MAX : size * unit;
}

static uint64_t control_group_limit(void) {
    char group[BACKEND_TEXT_SIZE] = "";
    char path[2 * BACKEND_TEXT_SIZE];
    host_read_field("/proc/self/cgroup", "0::", group);
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group);
    return read_size(path, "", 1);
}

void host_memory_measure(uint64_t *total, uint64_t *available) {
    const uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    *total = min_u64(physical, control_group_limit());
    *available = min_u64(*total, read_size("/proc/meminfo", "MemAvailable", 1024));
}
