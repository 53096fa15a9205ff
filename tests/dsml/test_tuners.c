/* What the tuners achieve, over many seeds and against controls. */
#include "dsml/tuner.h"
#include "support/jobs.h"
#include "support/suite.h"

#include <stdlib.h>

/* The sanitizers take ten times as long, and further seeds show them no further code. */
#ifdef __SANITIZE_ADDRESS__
enum { SEEDS = 3 };
#else
enum { SEEDS = 11 };
#endif

#define OU "name = 'ou'\nreward_noise = 1"
#define WALK "name = 'walk'\nreward_noise = 10"

/* Medians over seeds. */
typedef struct {
  double field, late_field, mu, tau; /* late: the mean over the second half of the cost */
} ending;

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values) {
  qsort(values, SEEDS, sizeof *values, ascending);
  return values[SEEDS / 2];
}

static ending train(const char *system, const char *keys, const char *name, double cost) {
  double fields[SEEDS], late[SEEDS], mus[SEEDS], taus[SEEDS];
  for (int seed = 0; seed < SEEDS; seed++) {
    test_job *run = test_job_open("seed = %d\n[system]\n%s\n[dsml]\n%s", seed, system, keys);
    outcome last = {0};
    double sum = 0, count = 0;
    while ((double)run->cost < cost) {
      last = test_job_generation(run);
      if ((double)run->cost > cost / 2) {
        sum += *test_job_field(run, name);
        count++;
      }
    }
    fields[seed] = *test_job_field(run, name);
    late[seed] = sum / count;
    mus[seed] = last.columns[COLUMN_MU];
    taus[seed] = last.columns[COLUMN_TAU];
    test_job_close(run);
  }
  return (ending){median(fields), median(late), median(mus), median(taus)};
}

START_TEST(tuning_mends_poor_timescales_on_ou) {
  ending tuned = train(OU, "mu = 25\ntau = 100", "y", 2e7);
  ck_assert_double_gt(tuned.field, 3000);
  ck_assert_double_gt(tuned.late_field, 3000);
  ck_assert_double_eq(tuned.mu, 1);
  /* Nearly all of that run is a plateau, on which any tau does as well as any other. */
  ck_assert_double_lt(tuned.tau, 30);
  ck_assert_double_lt(train(OU, "mu = 25\ntau = 100\ntuner = 'off'", "y", 2e7).late_field, 100);
}

START_TEST(the_papers_tuner_mends_them_too) {
  ck_assert_double_gt(train(OU, "mu = 25\ntau = 100\ntuner = 'rdsa'", "y", 1e7).field, 1000);
}

START_TEST(without_a_lag_it_becomes_the_evolution_strategy) {
  const double cost = 2e6, best_gain = (1.538753 - 0.1) / 20 * cost; /* at mu = tau = 1 */
  ending tuned = train(WALK, "", "x", cost);
  ck_assert_double_eq(tuned.tau, tuned.mu);
  ck_assert_double_gt(tuned.field, 0.7 * best_gain);
  ck_assert_double_lt(train(WALK, "tuner = 'off'", "x", cost).field, 0.2 * best_gain);
}

START_TEST(it_finds_the_best_gain_under_unshared_noise_from_any_start) {
#define UNSHARED "futures = 'independent'\n"
  const double cost = 1e7;
  double best_gain = 10 * train(WALK, UNSHARED "mu = 10\ntau = 20\ntuner = 'off'", "x", 1e6).field;
  ck_assert_double_gt(train(WALK, UNSHARED, "x", cost).field, 0.6 * best_gain);
  ck_assert_double_gt(train(WALK, UNSHARED "mu = 100\ntau = 1000", "x", cost).field,
                      0.6 * best_gain);
  ck_assert_double_gt(train(WALK, UNSHARED "mu = 1\ntau = 300", "x", cost).field, 0.6 * best_gain);
}

START_TEST(max_tau_is_a_limit) {
  const char *tuners[] = {"auto", "rdsa"};
  for (size_t i = 0; i < COUNT_OF(tuners); i++) {
    test_job *run = test_job_open("[system]\n" WALK "\n[dsml]\n" UNSHARED
                                  "mu = 1\ntau = 2\nmax_tau = 5\ntuner = '%s'",
                                  tuners[i]);
    double most = 0;
    while (run->cost < 1000000)
      most = fmax(most, test_job_generation(run).columns[COLUMN_TAU]);
    ck_assert_double_eq_tol(most, 5, 1e-9);
    test_job_close(run);
  }
}

RUN_TESTS(tuning_mends_poor_timescales_on_ou, the_papers_tuner_mends_them_too,
          without_a_lag_it_becomes_the_evolution_strategy,
          it_finds_the_best_gain_under_unshared_noise_from_any_start, max_tau_is_a_limit)
