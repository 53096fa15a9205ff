#include "base/noise.h"
#include "numerics/algebra.h"
#include "numerics/taylor.h"
#include "support/suite.h"

enum { D = 2, COUNT = 24 };

static double quadratic(const double *z) {
  return 3 + 2 * z[0] - z[1] + 2 * z[0] * z[0] + z[0] * z[1] - 0.5 * z[1] * z[1];
}

static void fit_points(taylor_fit *fit, double *points, size_t count, double length,
                       double variance) {
  double variances[COUNT];
  normals_fill(1, points, count * D);
  for (size_t i = 0; i < count; i++)
    variances[i] = variance;
  taylor_create(fit, points, count, D);
  ck_assert(taylor_weigh(fit, length, variances));
}

START_TEST(a_quadratic_is_found_whole) {
  double points[COUNT * D], values[COUNT], weights[(1 + D) * COUNT], hessian[D * D];
  const double trend[] = {3, 2, -1}, expected[] = {4, 1, 1, -1}, far[] = {5, -4};
  taylor_fit fit;
  fit_points(&fit, points, COUNT, 1e6, 1e-9);
  for (size_t i = 0; i < COUNT; i++)
    values[i] = quadratic(points + i * D);
  taylor_slope_weights(&fit, weights);
  for (size_t j = 0; j <= D; j++)
    ck_assert_double_eq_tol(dot(weights + j * COUNT, values, COUNT), trend[j], 1e-5);
  taylor_value_weights(&fit, far, weights);
  ck_assert_double_eq_tol(dot(weights, values, COUNT), quadratic(far), 1e-3);
  taylor_hessian(&fit, values, hessian);
  for (size_t cell = 0; cell < (size_t)D * D; cell++)
    ck_assert_double_eq_tol(hessian[cell], expected[cell], 1e-5);
  taylor_destroy(&fit);
}
END_TEST

START_TEST(without_noise_it_interpolates) {
  double points[COUNT * D], weights[COUNT];
  const size_t count = 5;
  taylor_fit fit;
  fit_points(&fit, points, count, 1e6, 0);
  for (size_t at = 0; at < count; at++) {
    taylor_value_weights(&fit, points + at * D, weights);
    for (size_t i = 0; i < count; i++)
      ck_assert_double_eq_tol(weights[i], i == at, 1e-7);
  }
  taylor_destroy(&fit);
}
END_TEST

/* The slopes' covariance is then that of a straight line's least squares. */
START_TEST(in_much_noise_it_is_a_linear_regression) {
  const double variance = 1e10;
  double points[COUNT * D], covariance[D * D], sums[D] = {0}, scatter[D * D] = {0};
  taylor_fit fit;
  fit_points(&fit, points, COUNT, 1e6, variance);
  taylor_slope_covariance(&fit, covariance);
  for (size_t i = 0; i < COUNT; i++)
    add_multiple(sums, 1, points + i * D, D);
  for (size_t j = 0; j < D; j++)
    for (size_t i = 0; i < COUNT; i++)
      for (size_t k = 0; k < D; k++)
        scatter[j * D + k] +=
            (points[i * D + j] - sums[j] / COUNT) * (points[i * D + k] - sums[k] / COUNT);
  for (size_t j = 0; j < D; j++)
    for (size_t k = 0; k < D; k++)
      ck_assert_double_eq_tol(dot(covariance + j * D, scatter + k * D, D) / variance, j == k, 1e-6);
  taylor_destroy(&fit);
}
END_TEST

RUN_TESTS(a_quadratic_is_found_whole, without_noise_it_interpolates,
          in_much_noise_it_is_a_linear_regression)
