#include "base/noise.h"
#include "numerics/algebra.h"
#include "numerics/regression.h"
#include "support/suite.h"

#include <math.h>

enum { D = 2, POINTS = 12 };

/* Lowest at (1, -2). */
static double bowl(const double *z, double coupling) {
  double x = z[0] - 1, y = z[1] + 2;
  return 1e6 + 2 * x * x + coupling * x * y + 3 * y * y;
}

START_TEST(a_bowl_is_found_and_a_point_without_weight_is_ignored) {
  for (regression_form form = FIT_SQUARES; form <= FIT_FULL; form++) {
    double points[POINTS * D], values[POINTS], weights[POINTS], lowest[D], far[] = {7, 5};
    double coupling = form == FIT_FULL;
    normals_fill(1, points, POINTS * D);
    for (size_t i = 0; i < POINTS; i++) {
      weights[i] = (double)(POINTS - 1 - i);
      values[i] = weights[i] > 0 ? bowl(points + i * D, coupling) : -50;
    }
    regression fit;
    regression_create(&fit, form, D, POINTS);
    regression_place(&fit, points, weights, POINTS);
    ck_assert(fit.is_well_posed && regression_fit(&fit, values));
    ck_assert(regression_minimum(&fit, lowest));
    ck_assert_double_eq_tol(lowest[0], 1, 1e-8);
    ck_assert_double_eq_tol(lowest[1], -2, 1e-8);
    ck_assert_double_eq_tol(regression_hessian(&fit, 0, 1), coupling, 1e-8);
    ck_assert_double_eq_tol(regression_predict(&fit, far), bowl(far, coupling), 1e-6);
    ck_assert_double_lt(regression_misfit(&fit), 1e-8);
    regression_destroy(&fit);
  }
}
END_TEST

START_TEST(points_on_a_line_give_the_least_slope_and_no_minimum) {
  double points[] = {0, 0, 1, 1, 2, 2, 3, 3}, values[] = {5, 7, 9, 11}, lowest[D];
  regression fit;
  regression_create(&fit, FIT_LINEAR, D, 4);
  regression_place(&fit, points, NULL, 4);
  ck_assert(!fit.is_well_posed && regression_fit(&fit, values));
  ck_assert_double_eq_tol(regression_predict(&fit, (double[]){1, 0}), 6, 1e-12);
  ck_assert(!regression_minimum(&fit, lowest));
  values[2] = NAN;
  ck_assert(!regression_fit(&fit, values));
  regression_destroy(&fit);
}
END_TEST

START_TEST(a_factor_reads_the_lower_triangle_alone) {
  double matrix[] = {4, NAN, 2, 10};
  ck_assert(cholesky(matrix, 2));
  ck_assert_double_eq(matrix[3], 3);
}
END_TEST

RUN_TESTS(a_factor_reads_the_lower_triangle_alone,
          a_bowl_is_found_and_a_point_without_weight_is_ignored,
          points_on_a_line_give_the_least_slope_and_no_minimum)
