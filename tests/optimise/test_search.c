/* What CNS achieves on the built-in objectives, over many seeds. */
#include "base/pcg.h"
#include "optimise/cns/selection.h"
#include "optimise/space.h"
#include "support/jobs.h"
#include "support/suite.h"

enum { SEEDS = 15 };

static double median_cost(const char *name, int dimension, const char *keys, int seeds) {
  const int64_t most = 400000;
  double costs[SEEDS];
  for (int seed = 0; seed < seeds; seed++) {
    test_job *run = test_job_open(
        "seed = %d\n[system]\nname = '%s'\ndimension = %d\n[cns]\nmean = -2.3\nsigma = 2\n%s", seed,
        name, dimension, keys);
    while (!(test_job_generation(run).score <= 1e-8) && run->cost < most)
      ;
    costs[seed] = (double)run->cost;
    test_job_close(run);
  }
  ranked order[SEEDS];
  rank_losses(costs, (size_t)seeds, order);
  return order[seeds / 2].loss;
}

/* Nine tenths of pycma 4.0's medians from starts as far off. */
START_TEST(the_default_needs_fewer_evaluations_than_cma_es) {
  ck_assert_double_le(median_cost("sphere", 10, "", SEEDS), 0.9 * 1425);
  ck_assert_double_le(median_cost("ellipsoid", 10, "", SEEDS), 0.9 * 4051);
  ck_assert_double_le(median_cost("rosenbrock", 10, "", SEEDS), 0.9 * 5541);
}
END_TEST

START_TEST(the_surrogate_saves_most_evaluations) {
  ck_assert_double_le(median_cost("sphere", 10, "surrogate = true", 5), 33);
  ck_assert_double_le(median_cost("rosenbrock", 5, "surrogate = true", 5),
                      median_cost("rosenbrock", 5, "", 5) / 2);
}
END_TEST

START_TEST(restarts_solve_rastrigin) {
  ck_assert_double_le(median_cost("rastrigin", 10, "", 5), 30000);
}
END_TEST

START_TEST(the_diagonal_family_converges) {
  ck_assert_double_le(median_cost("ellipsoid", 100, "family = 'diagonal'", 1), 27000);
}
END_TEST

START_TEST(one_dimension_works_in_every_family) {
  ck_assert_double_le(median_cost("sphere", 1, "", SEEDS), 200);
  ck_assert_double_le(median_cost("sphere", 1, "family = 'diagonal'", SEEDS), 200);
}
END_TEST

static int seeds_at_the_origin(const char *update) {
  int found = 0;
  for (int seed = 1; seed <= 100; seed++) {
    test_job *run = test_job_open("seed = %d\n[system]\nname = 'rastrigin'\ndimension = 2\n[cns]\n"
                                  "mean = -1.5\nsigma = %.17g\nsamples = 40\nupdate = '%s'",
                                  seed, exp(0.5), update);
    const algorithm *cns = run->job->algorithm;
    for (int step = 0; step < 100 && !cns->finished(run->job->search); step++)
      test_job_generation(run);
    archive store = {0};
    cns->bind(run->job->search, &store, NULL);
    const double *mean = archive_find(&store, "cns/mean")->data;
    found += hypot(mean[0], mean[1]) < 0.1;
    archive_destroy(&store);
    test_job_close(run);
  }
  return found;
}

START_TEST(the_paper_s_experiment_needs_the_baseline) {
  ck_assert_int_ge(seeds_at_the_origin("baseline"), 95);
  int as_published = seeds_at_the_origin("raw");
  ck_assert(as_published > 40 && as_published < 70);
}
END_TEST

START_TEST(an_axis_stays_within_its_bounds_and_inverts) {
  pcg32 stream = pcg_from_key(1);
  for (int i = 0; i < 3000; i++) {
    double low = 8 * pcg_uniform(&stream) - 4, high = low + 3 * pcg_uniform(&stream);
    double inside = low + (high - low) * pcg_uniform(&stream), margin = (high - low) / 20;
    low = i % 3 == 1 ? -INFINITY : low;
    high = i % 3 == 2 ? INFINITY : high;
    axis along = {0, false, low, high, low, high, margin};
    if (i % 2) {
      along = (axis){0, true, exp(low), exp(high), low, high, margin};
      inside = exp(inside);
    }
    double far = (pcg_uniform(&stream) - 0.5) * pow(10, i % 20);
    double value = axis_value(&along, far);
    ck_assert(isfinite(value) && value >= along.lower && value <= along.upper);
    ck_assert_double_eq_tol(axis_value(&along, axis_coordinate(&along, inside)), inside, 1e-10);
  }
}
END_TEST

RUN_TESTS(the_default_needs_fewer_evaluations_than_cma_es, the_surrogate_saves_most_evaluations,
          restarts_solve_rastrigin, the_diagonal_family_converges,
          one_dimension_works_in_every_family, the_paper_s_experiment_needs_the_baseline,
          an_axis_stays_within_its_bounds_and_inverts)
