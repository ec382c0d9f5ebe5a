/* The cgroup quota, read from a made-up tree of each version. */
#include "os/cores.h"

#include <covey/system.h>
#include <ftw.h>
#include <limits.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static int quota_for(const char *membership) {
    write_file("membership", membership);
    return cores_quota_in("membership", ".");
}

static void version_2_takes_the_tightest_ancestor(void **state) {
    (void)state;
    mkdir("pod", 0700);
    mkdir("pod/task", 0700);
    write_file("pod/task/cpu.max", "max 100000\n");
    assert_int_equal(quota_for("0::/pod/task\n"), INT_MAX);
    write_file("pod/cpu.max", "250000 100000\n");
    assert_int_equal(quota_for("0::/pod/task\n"), 3);
    write_file("pod/task/cpu.max", "5000 100000\n");
    assert_int_equal(quota_for("0::/pod/task\n"), 1);
}

static void version_1_in_a_container_that_sees_only_its_own_folder(void **state) {
    (void)state;
    const char *membership = "5:cpuset:/other\n4:cpu,cpuacct:/docker/1f2e\n";
    mkdir("cpu", 0700);
    write_file("cpu/cpu.cfs_period_us", "50000\n");
    write_file("cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(quota_for(membership), INT_MAX);
    write_file("cpu/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(quota_for(membership), 4);
    assert_int_equal(quota_for("5:cpuset:/other\n"), INT_MAX);
}

static void the_affinity_mask_counts(void **state) {
    (void)state;
    core_set one = cores_only(sched_getcpu());
    cores_confine(&one);
    assert_int_equal(covey_usable_cores(), 1);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

int main(void) {
    char folder[] = "/tmp/covey-cores-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0) return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_takes_the_tightest_ancestor),
        cmocka_unit_test(version_1_in_a_container_that_sees_only_its_own_folder),
        cmocka_unit_test(the_affinity_mask_counts),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return failed;
}
