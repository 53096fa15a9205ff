#include "base/budget.h"
#include "base/text.h"
#include "support/suite.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define V2 "30 1 0:26 / v2 rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V1                                                                                         \
  "31 1 0:27 / cpu rw - cgroup cgroup rw,cpu,cpuacct\n"                                            \
  "32 1 0:28 / v1 rw shared:9 master:2 - cgroup cgroup rw,memory\n"

static void put(const char *name, const char *text) {
  char *path = text_copy(name);
  for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
    *slash = '\0';
    mkdir(path, 0700);
  }
  free(path);
  FILE *file = fopen(name, "w");
  ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
  return remove(path);
}

static double limit_of(const char *groups, const char *mounts) {
  char folder[] = "/tmp/dsml-budget-XXXXXX";
  ck_assert(mkdtemp(folder) && chdir(folder) == 0);
  put("v2/slurm/memory.max", "9000\n");
  put("v2/slurm/job_7/memory.max", "2000\n");
  put("v2/slurm/job_7/step_0/memory.max", "max\n");
  put("v2/slurm/job_7/step_1/memory.max", "1000\n");
  put("v2/slurm/job_8/memory.max", "10\n");
  put("v1/memory.limit_in_bytes", "9223372036854771712\n");
  put("v1/slurm/job_7/memory.limit_in_bytes", "3000\n");
  put("cpu/slurm/job_7/memory.limit_in_bytes", "20\n");
  put("cgroup", groups);
  put("mountinfo", mounts);
  double limit = memory_of_control_groups("cgroup", "mountinfo");
  ck_assert(chdir("/") == 0 && nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
  return limit;
}

START_TEST(the_least_limit_of_a_group_and_its_ancestors_holds) {
  ck_assert_double_eq(limit_of("0::/slurm/job_7/step_0/task_0\n", V2), 2000);
  ck_assert_double_eq(limit_of("0::/slurm/job_7/step_1\n", V2), 1000);
  ck_assert_double_eq(limit_of("0::/slurm/job:9\n", V2), 9000);
}
END_TEST

START_TEST(version_1_is_read_from_the_memory_controller_alone) {
  ck_assert_double_eq(limit_of("4:memory:/slurm/job_7/step_0\n0::/\n", V1 V2), 3000);
  ck_assert_double_gt(limit_of("5:cpu,cpuacct:/slurm/job_7\n4:memory:/\n", V1 V2), 1e18);
}
END_TEST

START_TEST(a_container_sees_its_own_group_as_the_top) {
  const char *part = "30 1 0:26 /pod v2/slurm/job_7 rw - cgroup2 cgroup2 rw\n";
  ck_assert_double_eq(limit_of("0::/pod\n", part), 2000);
  ck_assert_double_eq(limit_of("0::/pod/step_1\n", part), 1000);
  ck_assert(isinf(limit_of("0::/pod2\n", part)));
  ck_assert_double_eq(limit_of("0::/\n", "30 1 0:26 / v2/slurm rw - cgroup2 none rw\n"), 9000);
}
END_TEST

START_TEST(what_is_missing_or_garbled_sets_no_limit) {
  ck_assert(isinf(limit_of("0::/user\n", V2)));
  ck_assert(isinf(limit_of("\n0\n0:\n", V2)));
  ck_assert(isinf(limit_of("0::/slurm\n", "\n - \n1 2 - cgroup2\n")));
  ck_assert(isinf(memory_of_control_groups("no such file", "nor this")));
}
END_TEST

RUN_TESTS(the_least_limit_of_a_group_and_its_ancestors_holds,
          version_1_is_read_from_the_memory_controller_alone,
          a_container_sees_its_own_group_as_the_top, what_is_missing_or_garbled_sets_no_limit)
