#include "optimise/isotropic/isotropic.h"
#include "support/jobs.h"
#include "support/suite.h"
#include "systems/catalog.h"

#define SPHERE "system.name = 'sphere'\nsystem.dimension = %d\n[cns]\n"
#define ISOTROPIC SPHERE "family = 'isotropic'\n"

static double loss_after(test_job *search, int64_t cost) {
  double loss = NAN;
  while (search->cost < cost)
    loss = test_job_generation(search).score;
  return loss;
}

/* Exact slopes along n of d directions take the loss down by n/d of itself, and nothing does better
 * without a model. Two rows in 32 are no samples, and ranks lose a little more. */
START_TEST(the_sphere_falls_at_nearly_the_best_rate_on_any_scale) {
  enum { DIMENSION = 1000 };
  static const char *const keys[] = {"mean = 1",
                                     "mean = 1e-9",
                                     "mean = 1e9",
                                     "mean = 1\nsigma = 1e-4",
                                     "mean = 1\nsigma = 1e4",
                                     "mean = 1\nsamples = 100"};
  for (size_t i = 0; i < COUNT_OF(keys); i++) {
    test_job *search = test_job_open(ISOTROPIC "%s", DIMENSION, keys[i]);
    double early = loss_after(search, 5 * (int64_t)DIMENSION),
           late = loss_after(search, 15 * (int64_t)DIMENSION);
    double rate = log(early / late) / 10;
    ck_assert_msg(rate > 0.7 && rate < 1, "%s: %g", keys[i], rate);
    test_job_close(search);
  }
}

/* The first spread is 500 times the distance to the minimum. */
START_TEST(a_good_start_is_improved_on) {
  test_job *search = test_job_open("system.name = 'rosenbrock'\nsystem.dimension = 1000\n"
                                   "[cns]\nfamily = 'isotropic'\nmean = 1.001");
  double start = test_job_generation(search).score;
  ck_assert_double_lt(loss_after(search, 3000), 0.7 * start);
  test_job_close(search);
}

static bool is_isotropic(int dimension, const char *keys) {
  test_job *search = test_job_open(SPHERE "%s", dimension, keys);
  bool is = search->job->algorithm == &isotropic_algorithm;
  test_job_close(search);
  return is;
}

START_TEST(it_takes_large_points_that_need_no_other_family) {
  ck_assert(!is_isotropic(10000, "") && is_isotropic(10001, ""));
  ck_assert(!is_isotropic(1000, "noisy = true") && is_isotropic(1001, "noisy = true"));
  ck_assert(is_isotropic(10001, "family = 'auto'\nupdate = 'rank'\nlower = -inf\nkind = 'real'\n"
                                "order = 'generation'\ndescent = false\nscore_start = true"));
  static const char *const rivals[] = {"lower = -1", "kind = 'integer'", "order = 'arrival'",
                                       "samples = 4", "family = 'diagonal'"};
  for (size_t i = 0; i < COUNT_OF(rivals); i++)
    ck_assert_msg(!is_isotropic(10001, rivals[i]), "%s", rivals[i]);
}

START_TEST(a_stored_run_keeps_its_family) {
  test_job *fresh = test_job_open(SPHERE, 10001);
  archive stored = {0};
  archive_set_text(&stored, "job", "[cns]\nfamily = \"auto\"");
  error err;
  job *resumed = job_open(&(job_request){&fresh->given, "job.toml", ".", ".", .stored = &stored},
                          catalog_open, &err);
  ck_assert(resumed && resumed->algorithm == &cns_algorithm);
  job_close(resumed);
  archive_destroy(&stored);
  test_job_close(fresh);
}

RUN_TESTS(the_sphere_falls_at_nearly_the_best_rate_on_any_scale, a_good_start_is_improved_on,
          it_takes_large_points_that_need_no_other_family, a_stored_run_keeps_its_family)
