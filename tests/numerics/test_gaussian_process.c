#include "base/noise.h"
#include "base/pcg.h"
#include "numerics/gaussian_process.h"
#include "support/suite.h"

enum { D = 3, MOST = 150 };

/* A line, a circle and labels. */
static const gp_domain mixed = {D, {false, true, false}, {0.5, 0.4, 2}};

static double matern(double distance) {
  double s = sqrt(5) * distance;
  return (1 + s + s * s / 3) * exp(-s);
}

static void draw_points(double *points, size_t count) {
  pcg32 stream = pcg_from_key(1);
  for (size_t i = 0; i < count * D; i++)
    points[i] = i % D == 2 ? pcg_next(&stream) % 3 : pcg_uniform(&stream);
}

START_TEST(two_points_give_the_closed_form) {
  double points[] = {0.2, 0.9, 0, 0.6, 0.1, 2}, at[] = {0.3, 0.9, 0};
  gaussian_process process;
  gp_create(&process, &mixed, 3);
  process.noise = 0.1;
  gp_condition(&process, (gp_data){points, (double[]){5, 8}, 2, 5});
  double arc = 0.2 * 0.8 / 0.4, rest = hypot(arc, 1 / 2.0), half = warp_apply(&process.warp, 8) / 2;
  double between = matern(hypot(0.4 / 0.5, rest));
  double first = matern(0.1 / 0.5), second = matern(hypot(0.3 / 0.5, rest));
  /* The eigenvectors are the sum and the difference. */
  double even = 1.1 + between, odd = 1.1 - between, variance = half * half / odd;
  double left = 1 - pow(first + second, 2) / (2 * even) - pow(first - second, 2) / (2 * odd);
  gp_forecast before, after;
  gp_predict(&process, at, 1, &before);
  ck_assert_double_eq_tol(before.means[0] / half, 1 + (second - first) / odd, 1e-10);
  ck_assert_double_eq_tol(before.variances[0] / variance, left, 1e-10);

  gp_believe(&process, at);
  gp_predict(&process, at, 1, &after);
  ck_assert_double_eq(after.means[0], before.means[0]);
  ck_assert_double_eq_tol(after.variances[0] / variance, 1 / (1 / left + 1 / 0.1), 1e-10);
  gp_destroy(&process);
}
END_TEST

START_TEST(the_gradient_is_that_of_the_misfit) {
  enum { COUNT = 25 };
  double points[COUNT * D], values[COUNT], gradient[D + 1], unused[D + 1];
  draw_points(points, COUNT);
  for (size_t i = 0; i < COUNT; i++)
    values[i] = exp(3 * points[i * D] + sin(2 * M_PI * points[i * D + 1])) + points[i * D + 2];
  gp_data data = {points, values, COUNT, 0};
  gaussian_process process;
  gp_create(&process, &mixed, COUNT);
  process.noise = 0.01;
  gp_misfit(&process, data, gradient);
  for (size_t j = 0; j <= D; j++) {
    double *own = j < D ? &process.lengths[j] : &process.noise, kept = *own;
    *own = kept * exp(1e-4);
    double above = gp_misfit(&process, data, unused);
    *own = kept * exp(-1e-4);
    ck_assert_double_eq_tol((above - gp_misfit(&process, data, unused)) / 2e-4, gradient[j], 1e-5);
    *own = kept;
  }
  gp_destroy(&process);
}
END_TEST

START_TEST(a_fit_finds_the_noise_and_what_does_not_matter) {
  double points[MOST * D], values[MOST], least = INFINITY;
  draw_points(points, MOST);
  normals_fill(2, values, MOST);
  for (size_t i = 0; i < MOST; i++)
    least = fmin(least, values[i] = 1e9 + 1e-3 * (0.1 * values[i] + sin(9 * points[i * D])));
  gp_data data = {points, values, MOST, least};
  gaussian_process process;
  gp_create(&process, &mixed, MOST);
  gp_fit(&process, data, true);
  gp_condition(&process, data);
  ck_assert_int_eq(process.bend, 0);
  ck_assert_double_eq_tol(process.warp.knee * sqrt(process.noise * process.variance), 1e-4, 2e-5);
  ck_assert_double_gt(process.lengths[1], 4 * process.lengths[0]);
  gp_destroy(&process);
}
END_TEST

START_TEST(a_fit_bends_for_many_decades_and_for_a_plateau) {
  for (int sign = -1; sign <= 1; sign += 2) {
    double points[MOST * D], values[MOST], least = INFINITY;
    draw_points(points, 40);
    for (size_t i = 0; i < 40; i++) {
      double height = 2 * sin(5 * points[i * D]) + cos(2 * M_PI * points[i * D + 1]);
      least = fmin(least, values[i] = sign * exp(height));
    }
    gaussian_process process;
    gp_create(&process, &mixed, 40);
    gp_fit(&process, (gp_data){points, values, 40, least}, false);
    ck_assert(sign < 0 ? process.bend == 1 : process.bend > 1);
    gp_destroy(&process);
  }
}
END_TEST

START_TEST(warps_clip_stand_ins_and_invert) {
  double values[] = {3, 4, 5, 7, 11, 1e20, 1e20, 1e20, 1e20, 1e20, 1e20, INFINITY};
  warp all[WARPS];
  warps_create(all, values, sizeof values / sizeof *values, 3);
  for (const warp *each = all; each < all + WARPS; each++) {
    ck_assert_double_eq(warp_apply(each, 1e20), warp_apply(each, 11));
    ck_assert_double_eq_tol(warp_mean(each, warp_apply(each, 6), 0), 6, 1e-12);
    double rise = warp_apply(each, 6 + 1e-5) - warp_apply(each, 6 - 1e-5);
    ck_assert_double_eq_tol(8 * rise / 2e-5 / warp_slope(each, 6), 1, 1e-8);
  }
  ck_assert_double_eq_tol(warp_mean(&(warp){1, 9, 1}, 0.5, 3), exp(2), 1e-12);
}
END_TEST

START_TEST(the_normal_s_tails_are_right) {
  ck_assert_double_eq_tol(log_normal_below(0), log(0.5), 1e-15);
  ck_assert_double_eq_tol(log_normal_below(-40), -804.608442, 1e-5);
  ck_assert_double_eq_tol(log_normal_improvement(0), -log(2 * M_PI) / 2, 1e-15);
  ck_assert_double_eq_tol(exp(log_normal_improvement(-1)), 0.0833154706, 1e-9);
  ck_assert_double_eq_tol(log_normal_improvement(50), log(50), 1e-15);
  ck_assert_double_eq_tol(log_normal_improvement(-25 + 1e-9), log_normal_improvement(-25), 1e-4);
}
END_TEST

RUN_TESTS(two_points_give_the_closed_form, the_gradient_is_that_of_the_misfit,
          a_fit_finds_the_noise_and_what_does_not_matter,
          a_fit_bends_for_many_decades_and_for_a_plateau, warps_clip_stand_ins_and_invert,
          the_normal_s_tails_are_right)
