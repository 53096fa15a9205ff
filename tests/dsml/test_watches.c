/* What is watched for between generations: a plateau, a collapse, and a wall. */
#include "base/pcg.h"
#include "dsml/recovery/ancestors.h"
#include "dsml/recovery/collapse.h"
#include "dsml/tuners/plateau.h"
#include "support/jobs.h"
#include "support/suite.h"

#include <stdlib.h>

/* Of 3,000 generations that cost 1 each, with uniform noise of width 1. */
static int plateaus_seen(double slope, uint64_t seed) {
  pcg32 stream = pcg_from_key(seed);
  plateau watch = {0};
  int seen = 0;
  for (int64_t cost = 1000; cost < 4000; cost++) {
    plateau_add(&watch, slope * (double)cost + pcg_uniform(&stream));
    seen += plateau_is_reached(&watch, cost) && cost > 2200; /* past the first, short lap */
  }
  return seen;
}

START_TEST(a_gain_far_below_the_noise_is_no_plateau) {
  for (uint64_t seed = 0; seed < 20; seed++) {
    ck_assert_int_eq(plateaus_seen(5e-4, seed), 0);
    ck_assert_int_gt(plateaus_seen(0, seed), 0);
    ck_assert_int_gt(plateaus_seen(-5e-4, seed), 0);
  }
}

START_TEST(a_collapse_is_sudden_and_loses_half_of_the_gain) {
  collapse watch = {0};
  for (int mark = 0; mark <= 100; mark++)
    ck_assert(!collapse_observe(&watch, mark, mark / 2.0));
  collapse sudden = watch, slight = watch;
  ck_assert(collapse_observe(&sudden, 40, 50));
  ck_assert(!collapse_observe(&slight, 60, 50));
  for (int mark = 99; mark > 0; mark--)
    ck_assert(!collapse_observe(&watch, mark, 50));
  collapse_accept(&sudden, 40);
  ck_assert(!collapse_observe(&sudden, -100, 50));
}

/* A line whose state is its age. The step to `fatal` dooms it, the first time only, and it dies
 * `late` generations on. Returns the least age that it went back to. */
static double furthest_back(int fatal, int late) {
  test_job *run = test_job_open("[system]\nname = 'ou'\n[dsml]");
  enum { AGE, IS_DOOMED };
  double *start = state_create(run->job->system), *line = state_create(run->job->system);
  double least = INFINITY;
  ancestors kept;
  ancestors_create(&kept, run->job->system, start);
  size_t doomed = run->job->system->fields[IS_DOOMED].offset / sizeof(double);
  for (int has_struck = 0, generation = 0; generation < 5000; generation++) {
    line[doomed] += ++line[AGE] == fatal && !has_struck++;
    bool is_dead = line[doomed] && line[AGE] >= fatal + late;
    const double *back = ancestors_observe(&kept, line, is_dead, line, start);
    if (!back)
      continue;
    least = fmin(least, line[AGE] = back[AGE]);
    line[doomed] = back[doomed];
  }
  ck_assert(!line[doomed]);
  ancestors_destroy(&kept);
  free(start);
  free(line);
  test_job_close(run);
  return least;
}

START_TEST(a_late_death_costs_little_whenever_it_strikes) {
  for (int fatal = 1000; fatal < 1070; fatal += 3) {
    ck_assert_double_gt(furthest_back(fatal, 1), fatal - 9);
    ck_assert_double_gt(furthest_back(fatal, 5), fatal - 140);
    ck_assert_double_gt(furthest_back(fatal, 60), fatal - 140);
  }
  /* Past its oldest ancestor there is only the start. */
  ck_assert_double_eq(furthest_back(1000, 300), 0);
}

RUN_TESTS(a_gain_far_below_the_noise_is_no_plateau, a_collapse_is_sudden_and_loses_half_of_the_gain,
          a_late_death_costs_little_whenever_it_strikes)
