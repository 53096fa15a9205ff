/* The emulator's Gaussian process and its check, against closed forms. */
#include "base/noise.h"
#include "bayes/emulation/verdict.h"
#include "support/suite.h"

#include <stdlib.h>

enum { POINTS = 40, FRESH = 50 };

static double bowl(const double *x) {
  return (x[0] * x[0] + x[0] * x[1] + 2 * x[1] * x[1] + x[1]) / 8;
}

static double wave(const double *x) {
  return bowl(x) + sin(x[0]) * cos(x[1]) / 10;
}

static double *scatter(uint64_t key, size_t count) {
  double *places = allocate(4 * count, sizeof *places);
  normals_fill(key, places, 4 * count);
  for (double *x = places; x < places + 4 * count; x += 4) {
    x[2] = x[0];
    x[3] = x[1];
  }
  return places;
}

/* Adds the squared errors at fresh points, and what the process expects them to be. */
static void measure(double (*loss)(const double *), uint64_t key, double *found, double *expected) {
  kriging_data data = {2,
                       POINTS,
                       1,
                       0,
                       true,
                       scatter(key, POINTS),
                       allocate(POINTS, sizeof(double)),
                       allocate(POINTS, sizeof(double)),
                       allocate(POINTS, sizeof(double))};
  double tuning[KRIGING_SHARED + 2], means[FRESH], variances[FRESH], roots[FRESH * POINTS], slope;
  for (size_t i = 0; i < POINTS; i++)
    data.values[i] = loss(data.points + 4 * i);
  kriging process;
  kriging_usual_tuning(tuning, 2);
  kriging_create(&process, data, tuning, 6);
  double *fresh = scatter(key + 100, FRESH);
  kriging_predict(&process, fresh, FRESH, means, variances, roots);
  for (size_t i = 0; i < FRESH; i++) {
    *found += pow(kriging_unbend(&process, means[i], &slope) - loss(fresh + 4 * i), 2) / FRESH;
    *expected += slope * slope * *process.variances * variances[i] / FRESH;
  }
  free(fresh);
  kriging_destroy(&process);
}

START_TEST(a_quadratic_is_met_and_the_doubt_about_a_wave_is_of_the_right_size) {
  double of_bowl = 0, of_wave = 0, expected = 0, unused = 0;
  for (uint64_t key = 1; key <= 10; key++) {
    measure(bowl, key, &of_bowl, &unused);
    measure(wave, key, &of_wave, &expected);
  }
  ck_assert_double_lt(sqrt(of_bowl / 10), 1e-4);
  ck_assert_double_lt(sqrt(of_wave / 10), 0.01);
  ck_assert_double_eq_tol(log(of_wave / expected) / 2, 0, log(3));
}
END_TEST

/* The model is a standard normal, and the truth is shifted from it. */
START_TEST(the_stated_error_is_the_shift_of_a_mean) {
  enum { CHECKS = 4000 };
  static scored_point points[CHECKS];
  static double x[CHECKS];
  const double shifts[] = {0, 0.05, 0.3};
  normals_fill(1, x, CHECKS);
  for (size_t k = 0; k < COUNT_OF(shifts); k++) {
    verdict own;
    verdict_create(&own, 1);
    for (size_t i = 0; i < CHECKS; i++) {
      rows_add(&own.checks, 1)[2] = x[i] * x[i] / 2;
      points[i].loss = pow(x[i] - shifts[k], 2) / 2;
    }
    verdict_judge(&own, points);
    ck_assert_double_eq_tol(own.error, shifts[k], 1e-9 + shifts[k] / 20);
    ck_assert_double_eq_tol(own.log_ratio, 0, 0.02);
    verdict_destroy(&own);
  }
}
END_TEST

RUN_TESTS(a_quadratic_is_met_and_the_doubt_about_a_wave_is_of_the_right_size,
          the_stated_error_is_the_shift_of_a_mean)
