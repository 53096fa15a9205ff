/* DSML in a job that says how wide it is, against its own model of time. */
#include "dsml/critical_path.h"
#include "dsml/tuner.h"
#include "support/jobs.h"
#include "support/suite.h"

enum { SEEDS = 7 };

/* With mu = 1 and tau = 6 the futures have 5, 2 and 1 steps, and here a score is as long as a step.
 */
START_TEST(the_path_is_the_longest_rollout_or_the_shared_work) {
  dsml_settings settings = {.parallel = 8, .score_time = 1};
  timescales times = {1, 6};
  ck_assert_int_eq(generation_path(&settings, times, 1), 11 * PATH_PER_STEP + 1);
  ck_assert_int_eq(filling_mutants(&settings, times, 1), 5);
  ck_assert_int_eq(generation_path(&settings, times, 5), 11 * PATH_PER_STEP + 1);
  ck_assert_int_eq(generation_path(&settings, times, 16), 2 * 17 * PATH_PER_STEP + 1);
  /* One mutant too many is a whole further wave. */
  ck_assert_int_eq(generation_path(&settings, (timescales){3, 3}, 9), 2 * 4 * PATH_PER_STEP + 1);
  for (int64_t waves = 1; waves < 50; waves++)
    ck_assert_int_eq(waves_for(&settings, times, filling_mutants(&settings, times, waves)), waves);
}
END_TEST

typedef struct {
  double field, mutants;
} means;

/* A fixed setting's generation takes `each` steps of time. */
static means after(double path, int parallel, const char *system, const char *keys, double each) {
  means found = {0};
  for (int seed = 0; seed < SEEDS; seed++) {
    test_job *run = test_job_open("seed = %d\nparallel = %d\n[system]\nname = '%s'\n[dsml]\n%s",
                                  seed, parallel, system, keys);
    outcome last = {0};
    for (int done = 0; (each ? done * each : last.columns[COLUMN_PATH]) < path; done++)
      last = test_job_generation(run);
    found.field += *test_job_field(run, *system == 'o' ? "y" : "x") / SEEDS;
    found.mutants += last.columns[COLUMN_MUTANTS] / SEEDS;
    test_job_close(run);
  }
  return found;
}

START_TEST(it_nears_the_best_fixed_setting_and_gains_by_width) {
  const struct {
    const char *system, *best;
    double each;
  } cases[] = {{"walk", "selection = 'present'\nmu = 1", 1.1},
               {"ou", "tuner = 'off'\nmu = 1\ntau = 2", 2.1}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    double wide = after(4000, 63, cases[i].system, "", 0).field;
    ck_assert_double_ge(wide,
                        0.7 * after(4000, 63, cases[i].system, cases[i].best, cases[i].each).field);
    ck_assert_double_ge(wide, 1.2 * after(4000, 15, cases[i].system, "", 0).field);
  }
}
END_TEST

/* On ou's plateau the level rises with the mutants. On a walk a second wave only takes time. */
START_TEST(it_tunes_the_mutants_unless_the_job_gives_them) {
  ck_assert_double_ge(after(30000, 15, "ou", "", 0).mutants, 45);
  ck_assert_double_le(after(30000, 15, "walk", "", 0).mutants, 20);
  ck_assert_double_eq_tol(after(30000, 15, "ou", "mutants = 12", 0).mutants, 12, 1e-9);
}
END_TEST

RUN_TESTS(the_path_is_the_longest_rollout_or_the_shared_work,
          it_nears_the_best_fixed_setting_and_gains_by_width,
          it_tunes_the_mutants_unless_the_job_gives_them)
