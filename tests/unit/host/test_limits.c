// The limits of a process, read from made-up /proc and /sys trees.
#include <criterion/criterion.h>
#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "kernels/host/limits.h"

#define MIB (UINT64_C(1) << 20)
#define GROUPS "sys/fs/cgroup/"

static char root[] = "/tmp/primed-limits-XXXXXX";
static uint32_t affinity;

static void put(const char *file, const char *text) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, file);
    for (char *slash = path + strlen(root); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *stream = fopen(path, "w");
    cr_assert(stream != NULL && fputs(text, stream) >= 0 && fclose(stream) == 0);
}

static void make_tree(void) {
    cr_assert_not_null(mkdtemp(root));
    put("proc/meminfo", "MemTotal:  8388608 kB\nMemFree: 1 kB\nMemAvailable:  4194304 kB\n");
    put("proc/self/cgroup", "0::/a.slice/b.slice/primed.service\n");
    put(GROUPS "a.slice/b.slice/primed.service/memory.max", "max\n");
    put(GROUPS "a.slice/b.slice/primed.service/cpu.max", "max 100000\n");
    cpu_set_t allowed;
    cr_assert_eq(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    affinity = CPU_COUNT(&allowed);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_tree(void) {
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

TestSuite(limits, .init = make_tree, .fini = remove_tree);

static void expect(const uint64_t total_mib, const uint64_t available_mib, const uint32_t quota) {
    const struct host_limits limits = host_limits_read_under(root);
    cr_assert_eq(limits.memory_total, total_mib * MIB);
    cr_assert_eq(limits.memory_available, available_mib * MIB);
    cr_assert_eq(limits.processors, quota < affinity ? quota : affinity);
}

Test(limits, without_any_are_the_machine_s) {
    expect(8192, 4096, UINT32_MAX);
}

Test(limits, the_tightest_group_wins_at_any_depth) {
    put(GROUPS "a.slice/b.slice/primed.service/memory.max", "314572800\n");
    put(GROUPS "a.slice/b.slice/primed.service/memory.current", "10485760\n");
    expect(300, 290, UINT32_MAX);
    put(GROUPS "a.slice/b.slice/memory.high", "209715200\n");
    expect(200, 200, UINT32_MAX);
    // A wider limit that others have nearly used up.
    put(GROUPS "a.slice/memory.max", "1073741824\n");
    put(GROUPS "a.slice/memory.current", "1048576000\n");
    expect(200, 24, UINT32_MAX);
    put(GROUPS "a.slice/memory.stat", "anon 5\ninactive_file 3145728\nactive_file 1048576\n");
    expect(200, 28, UINT32_MAX);
    put(GROUPS "a.slice/b.slice/memory.current", "209715201\n");
    expect(200, 0, UINT32_MAX);
}

Test(limits, quotas_round_up) {
    put(GROUPS "a.slice/b.slice/primed.service/cpu.max", "100001 100000\n");
    expect(8192, 4096, 2);
    put(GROUPS "a.slice/cpu.max", "5000 100000\n");
    expect(8192, 4096, 1);
}

Test(limits, a_container_sees_its_group_at_the_top) {
    put("proc/self/cgroup", "0::/not/mounted/here\n");
    put(GROUPS "memory.max", "104857600\n");
    expect(100, 100, UINT32_MAX);
}

Test(limits, version_1_counts_too) {
    put("proc/self/cgroup", "no colons\n5:memory:/a/b\n4:cpu,cpuacct:/a/b\n0::/\n");
    put(GROUPS "memory/a/b/memory.limit_in_bytes", "9223372036854771712\n");
    put(GROUPS "cpu,cpuacct/a/b/cpu.cfs_quota_us", "-1\n");
    put(GROUPS "cpu,cpuacct/a/b/cpu.cfs_period_us", "100000\n");
    expect(8192, 4096, UINT32_MAX);
    put(GROUPS "memory/a/memory.limit_in_bytes", "104857600\n");
    put(GROUPS "memory/a/memory.usage_in_bytes", "10485760\n");
    put(GROUPS "cpu,cpuacct/a/b/cpu.cfs_quota_us", "50000\n");
    expect(100, 90, 1);
}

// The limits are vast, so that a sanitizer's mappings fit, and the made-up process is near them.
Test(limits, rlimits_count_what_is_mapped) {
    const struct rlimit limit = {UINT64_C(1) << 50, UINT64_C(1) << 50};
    put("proc/self/status", "VmSize:\t1099511525376 kB\nVmData:\t1099511576576 kB\n");
    cr_assert_eq(setrlimit(RLIMIT_AS, &limit), 0);
    expect(8192, 100, UINT32_MAX);
    cr_assert_eq(setrlimit(RLIMIT_DATA, &limit), 0);
    expect(8192, 50, UINT32_MAX);
}
