/* Whole starts of the trainer, with their folders. */
#include "base/clock.h"
#include "base/files.h"
#include "format/folder.h"
#include "format/toml.h"
#include "store/json.h"
#include "support/ranks.h"
#include "support/suite.h"
#include "trainer/interruption.h"
#include "trainer/trainer.h"

#include <time.h>

#define WALK "system.name = 'walk'\nrun.share = 'always'\n[dsml]\ntuner = 'off'\n[stop]\n"
#define SWEEP "system.name = 'walk'\nsweep.seed = [1, 2, 3]\n[dsml]\n[stop]\ngenerations = 30"
#define ARRIVAL                                                                                    \
  "parallel = 4\nsystem.name = 'rastrigin'\nsystem.dimension = 5\n[cns]\nmean = 3\n"               \
  "order = 'arrival'\n[stop]\n"

static char home[] = "/tmp/dsml-test-XXXXXX";

static char *within(const char *name) {
  static bool is_made;
  is_made = is_made || mkdtemp(home);
  return path_join(home, name);
}

static void train(const char *text, const char *name, int rank_count, exit_status expected) {
  dispatcher ranks;
  test_ranks_start(&ranks, rank_count, 0);
  char *folder = within(name);
  setting_list given = {0};
  job_request request = {&given, "job.toml", home, folder, .workers = (size_t)rank_count - 1};
  sweep runs;
  error err;
  ck_assert_msg(toml_parse(text, strlen(text), "job.toml", &given, &err) &&
                    sweep_create(&runs, &request, folder, &err),
                "%s", err.message);
  ck_assert_int_eq(trainer_run(&runs, &ranks), expected);
  test_ranks_end(&ranks, expected);
  sweep_destroy(&runs);
  settings_destroy(&given);
  free(folder);
}

/* A text is checked, and a number returned. */
static double summary_has(const char *name, const char *key, const char *text) {
  char *folder = within(name);
  json_t *summary = json_read(folder, SUMMARY_FILE), *item = json_object_get(summary, key);
  ck_assert_msg(item, "%s has no %s", name, key);
  if (text)
    ck_assert_str_eq(json_string_value(item), text);
  double number = json_number_value(item);
  json_decref(summary);
  free(folder);
  return number;
}

static void assert_same_result(const char *a, const char *b) {
  ck_assert_double_eq(summary_has(a, "reward", NULL), summary_has(b, "reward", NULL));
  ck_assert_double_eq(summary_has(a, "cost", NULL), summary_has(b, "cost", NULL));
}

START_TEST(ranks_and_resuming_change_no_bit) {
  train(WALK "generations = 12", "alone", 1, STATUS_OK);
  train(WALK "generations = 5", "shared", 3, STATUS_OK);
  train(WALK "generations = 12", "shared", 2, STATUS_OK);
  ck_assert_double_eq(summary_has("shared", "generations", NULL), 12);
  assert_same_result("alone", "shared");
  tree_remove(home);
}
END_TEST

START_TEST(the_stop_file_saves_the_run_and_is_removed) {
  char *folder = within("run"), *stop = path_join(folder, "STOP");
  error err;
  ck_assert(folder_make(folder, &err) && file_replace(stop, "", &err));
  train(WALK "cost = 1e15", "run", 2, STATUS_STOPPED);
  summary_has("run", "stop_reason", "stop_file");
  ck_assert(!path_exists(stop) && folder_has(folder, CHECKPOINT_FILE));
  free(stop);
  free(folder);
  tree_remove(home);
}
END_TEST

START_TEST(a_sweep_gives_the_same_members_on_any_ranks) {
  train(SWEEP, "alone", 1, STATUS_OK);
  train(SWEEP, "lent", 3, STATUS_OK);
  summary_has("lent", "stop_reason", "sweep_done");
  assert_same_result("alone/seed=1", "lent/seed=1");
  assert_same_result("alone/seed=3", "lent/seed=3");
  train(WALK "generations = 1", "lent", 1, STATUS_USAGE);
  tree_remove(home);
}
END_TEST

START_TEST(a_run_by_arrival_keeps_its_budget_over_two_starts) {
  train(ARRIVAL "cost = 50", "run", 3, STATUS_OK);
  ck_assert_double_eq(summary_has("run", "cost", NULL), 50);
  train(ARRIVAL "cost = 90", "run", 2, STATUS_OK);
  ck_assert_double_eq(summary_has("run", "cost", NULL), 90);
  tree_remove(home);
}
END_TEST

START_TEST(an_allocation_is_left_with_time_to_save) {
  char *end = text_format("%ld", (long)time(NULL) + 10000);
  setenv("SLURM_JOB_END_TIME", end, 1);
  free(end);
  interruption limits;
  interruption_create(&limits, INFINITY);
  double last = limits.allocation_end;
  ck_assert_double_eq_tol(last - clock_now(), 10000, 1000);
  ck_assert_int_eq(interruption_check(&limits, last - 60, 10), STOP_NONE);
  ck_assert_int_eq(interruption_check(&limits, last - 60, 20), STOP_ALLOCATION);
  setenv("SLURM_JOB_END_TIME", "1000", 1);
  interruption_create(&limits, 5);
  ck_assert_int_eq(interruption_check(&limits, limits.wall_time_end - 1, 0), STOP_NONE);
  ck_assert_int_eq(interruption_check(&limits, limits.wall_time_end, 0), STOP_WALL_TIME);
}
END_TEST

RUN_TESTS(ranks_and_resuming_change_no_bit, the_stop_file_saves_the_run_and_is_removed,
          a_sweep_gives_the_same_members_on_any_ranks,
          a_run_by_arrival_keeps_its_budget_over_two_starts,
          an_allocation_is_left_with_time_to_save)
