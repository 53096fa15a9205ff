/* One generation of DSML, against closed forms. */
#include "dsml/tuner.h"
#include "support/jobs.h"
#include "support/suite.h"

#define UNTUNED(system) "[system]\n" system "\n[dsml]\ntuner = 'off'\n"

static const double largest_of_ten_normals = 1.538753;

static trial first_trial(test_job *run) {
  trial_round round;
  error err;
  ck_assert(run->job->algorithm->ask(run->job->search, 1, &round, &err));
  ck_assert_uint_eq(round.count, 1);
  return round.trials[0];
}

/* Over generations, after the first tenth. */
static double mean_of_field(test_job *run, const char *name, int generations) {
  double sum = 0;
  for (int i = -generations / 10; i < generations; i++) {
    test_job_generation(run);
    sum += i < 0 ? 0 : *test_job_field(run, name);
  }
  test_job_close(run);
  return sum / generations;
}

static double gain_per_generation(test_job *run, int generations) {
  for (int i = 0; i < generations; i++)
    test_job_generation(run);
  double gain = *test_job_field(run, "x") / generations;
  test_job_close(run);
  return gain;
}

static double mean_of_column(test_job *run, size_t column, int generations) {
  double sum = 0;
  for (int i = 0; i < generations; i++)
    sum += test_job_generation(run).columns[column];
  test_job_close(run);
  return sum / generations;
}

START_TEST(futures_samples_and_costs_are_exact) {
  const int cases[][4] = {{5, 20, 3, 21},          {10, 100, 9, 191}, {5, 400, 66, 1555},
                          {10, 10000, 909, 64380}, {1, 2, 1, 1},      {5, 11, 1, 6}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    int mu = cases[i][0], tau = cases[i][1], samples = 0;
    test_job *run = test_job_open(UNTUNED("name = 'walk'") "mu = %d\ntau = %d", mu, tau);
    trial work = first_trial(run);
    for (size_t j = 0; j < work.columns; j++)
      samples += (int)trial_scores_in(&work, j);
    ck_assert_int_eq((int)work.columns, cases[i][2]);
    ck_assert_int_eq(samples, cases[i][3]);
    test_job_generation(run);
    ck_assert_int_eq(run->cost, 10 * (mu + 2 * (int64_t)samples));
    test_job_close(run);
  }
}

START_TEST(baselines_cost_what_they_run) {
  const struct {
    const char *keys;
    int cost;
  } cases[] = {{"selection = 'present'", 10 * (5 + 1)},
               {"selection = 'none'", 5 + 1},
               {"selection = 'fixed'\nfixed_futures = 3\nfixed_length = 20\nfixed_samples = 4",
                10 * (5 + 3 * (20 + 4))}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    test_job *run = test_job_open(UNTUNED("name = 'walk'") "mu = 5\n%s", cases[i].keys);
    test_job_generation(run);
    ck_assert_int_eq(run->cost, cases[i].cost);
    test_job_close(run);
  }
}

START_TEST(ou_settles_where_the_largest_z_wins) {
  const struct {
    int mu;
    double z, tolerance; /* with a long mu, differences in y decide some generations */
  } cases[] = {{1, 15.39, 0.15}, {5, 6.88, 0.06}, {25, 3.09, 0.12}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    test_job *run =
        test_job_open(UNTUNED("name = 'ou'\nreward_noise = 1") "mu = %d\ntau = 400", cases[i].mu);
    ck_assert_double_eq_tol(mean_of_field(run, "z", 5000), cases[i].z, cases[i].tolerance);
  }
}

START_TEST(independent_futures_select_less_well) {
  test_job *run = test_job_open(
      UNTUNED("name = 'ou'\nreward_noise = 1") "mu = 5\ntau = 400\nfutures = 'independent'");
  ck_assert_double_eq_tol(mean_of_field(run, "z", 3000), 5.8, 0.25);
}

START_TEST(walk_gains_the_largest_of_ten_steps) {
  const char *selections[] = {"future", "present", "fixed", "none"};
  for (size_t i = 0; i < COUNT_OF(selections); i++)
    for (int mu = 1; mu <= 16; mu *= 4) {
      test_job *run =
          test_job_open(UNTUNED("name = 'walk'\nreward_noise = 10") "mu = %d\nselection = '%s'", mu,
                        selections[i]);
      double selected = i == 3 ? 0 : largest_of_ten_normals * sqrt(mu);
      ck_assert_double_eq_tol(gain_per_generation(run, 20000), selected - 0.1 * mu,
                              0.025 * sqrt(mu));
    }
}

START_TEST(unshared_noise_dilutes_selection) {
  test_job *run = test_job_open(
      UNTUNED("name = 'walk'\nreward_noise = 10") "mu = 25\n"
                                                  "selection = 'present'\nfutures = 'independent'");
  double gain = largest_of_ten_normals * 25 / sqrt(25 + 100) - 2.5;
  ck_assert_double_eq_tol(gain_per_generation(run, 40000), gain, 0.08);
}

START_TEST(taffy_has_its_long_run_mean) {
  const double cases[][2] = {{0.6, 0.3}, {0.5, 0.5}, {0.2, 0.7}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    double p = cases[i][0], q = cases[i][1];
    test_job *run =
        test_job_open(UNTUNED("name = 'taffy'\np = %g\nq = %g") "mu = 7\nselection = 'none'", p, q);
    ck_assert_double_eq_tol(mean_of_field(run, "x", 100000), (p - q) / (2 * p + 2 * q), 0.008);
  }
}

START_TEST(a_score_that_is_not_finite_never_wins) {
  const double poisons[] = {NAN, INFINITY, -INFINITY};
  for (size_t i = 0; i < COUNT_OF(poisons); i++)
    for (size_t spared = 0; spared <= 10; spared++) {
      test_job *run = test_job_open(UNTUNED("name = 'walk'") "mu = 2\ntau = 12");
      const job *task = run->job;
      trial_round round;
      error err;
      ck_assert(task->algorithm->ask(task->search, 1, &round, &err));
      trial *work = round.trials;
      ck_assert(trial_run(work, task->system, &err));
      for (size_t row = 0; row < 10; row++)
        if (row != spared)
          work->sums[row % work->columns * work->sums_stride + row] = poisons[i];
      const char *mutant = (char *)work->candidates + spared * task->system->state_bytes;
      double expected = spared < 10 ? *(const double *)mutant : 0;
      outcome result = {0};
      task->algorithm->tell(task->search, 1, &round, &result);
      ck_assert_double_eq(*test_job_field(run, "x"), expected);
      ck_assert_int_eq(result.non_finite, spared < 10 ? 9 : 10);
      ck_assert(spared < 10 ? isfinite(result.best) : isnan(result.best));
      test_job_close(run);
    }
}

START_TEST(agreement_tells_signal_from_luck) {
#define NOISY_WALK UNTUNED("name = 'walk'\nreward_noise = 1000") "mu = 2\ntau = 20\nfutures = '%s'"
  ck_assert_double_eq_tol(
      mean_of_column(test_job_open(NOISY_WALK, "shared"), COLUMN_AGREEMENT, 100), 1, 1e-6);
  ck_assert_double_eq_tol(
      mean_of_column(test_job_open(NOISY_WALK, "independent"), COLUMN_AGREEMENT, 3000), 0, 0.02);
}

START_TEST(the_horizon_finds_the_lag) {
  /* From z = 0, a change in z shows in y about one time unit later, however long the futures. */
#define LAGGING UNTUNED("name = 'ou'\ndt = %g") "mu = 1\ntau = 400"
  double fast = mean_of_column(test_job_open(LAGGING, 0.1), COLUMN_HORIZON, 300);
  double slow = mean_of_column(test_job_open(LAGGING, 0.01), COLUMN_HORIZON, 300);
  ck_assert_double_eq_tol(fast, 10, 5);
  ck_assert_double_eq_tol(slow, 100, 50);
}

RUN_TESTS(futures_samples_and_costs_are_exact, baselines_cost_what_they_run,
          ou_settles_where_the_largest_z_wins, independent_futures_select_less_well,
          walk_gains_the_largest_of_ten_steps, unshared_noise_dilutes_selection,
          taffy_has_its_long_run_mean, a_score_that_is_not_finite_never_wins,
          agreement_tells_signal_from_luck, the_horizon_finds_the_lag)
