/* The posterior's parts against closed forms, and the whole by simulation-based calibration. */
#include "base/noise.h"
#include "base/pcg.h"
#include "bayes/posterior/sampler.h"
#include "bayes/posterior/shear_fit.h"
#include "numerics/algebra.h"
#include "support/suite.h"

#include <stdlib.h>

START_TEST(the_shape_of_a_pareto_tail_is_found) {
  enum { COUNT = 400 };
  const double shapes[] = {-0.5, 0.2, 0.7, 1.5};
  for (size_t k = 0; k < COUNT_OF(shapes); k++) {
    double values[COUNT];
    for (int i = 0; i < COUNT; i++)
      values[i] = (pow(1 - (i + 0.5) / COUNT, -shapes[k]) - 1) / shapes[k];
    ck_assert_double_eq_tol(pareto_shape(values, COUNT), shapes[k], 0.03);
  }
}
END_TEST

static const field pair = {.type = DSML_F64, .count = 2, .bytes = 2 * sizeof(double)};
static const simulator two_numbers = {.sense = DSML_LOSS, .state_bytes = 2 * sizeof(double)};
static double origin[2];
static const prior two_unknowns = {
    &two_numbers, &pair, 2,
    (unknown[]){{"a", {0, .lower = -INFINITY, .upper = INFINITY}, 1, {-INFINITY, INFINITY, 0, 1}},
                {"b", {1, .lower = -1.7, .upper = 1.7}, 1, {-1.7, 1.7, 0, 1, PRIOR_UNIFORM}}},
    origin};

/* Its draws, weighed by its density, must integrate the prior to 1. */
START_TEST(a_proposals_density_is_that_of_its_draws) {
  enum { COUNT = 40000 };
  proposal mixture = {2, 2,
                      (double[]){0.3, 0, -1, 0, 1, 0.5, 0.5, 2, 0.7, 0, 1, 0.5, 2, -0.3, -0.3, 1}};
  chart bent = {&two_unknowns, (bend[]){{0}, {-2, 1.5, 1.7, 0.5}}};
  shear map = {
      (shear_term[]){{1, false, false, 0.1, 0, 0.5, 0, 0}, {1, true, true, 0.2, 0, 0, -1, 1}}, 2};
  for (size_t k = 0; k < 2; k++)
    ck_assert(component_factorise(proposal_component(&mixture, k), 2));
  double sum = 0, place[2], point[2];
  for (uint64_t key = 0; key < COUNT; key++) {
    proposal_draw(&mixture, key, place);
    shear_undo(map, place);
    chart_point(bent, place, point);
    if (isnan(point[1]))
      continue;
    double density = chart_place(bent, point, place);
    density += shear_apply(map, 2, place);
    sum += exp(prior_log_density(&two_unknowns, point) - density -
               proposal_log_density(&mixture, place));
  }
  ck_assert_double_eq_tol(sum / COUNT, 1, 0.02);
}
END_TEST

/* The last coordinate bends the first and narrows the second. The fit must hold beyond its points.
 */
START_TEST(a_shear_straightens_a_bend_and_a_funnel_and_leaves_a_gaussian) {
  enum { COUNT = 2000 };
  static double points[3 * COUNT], weights[COUNT];
  cloud places = {3, COUNT, points, weights};
  row_table terms = {TERM_NUMBERS};
  normals_fill(1, points, COUNT_OF(points));
  for (size_t i = 0; i < COUNT; i++)
    weights[i] = 1;
  shear_fit(&places, &terms);
  ck_assert_uint_eq(terms.count, 0);
  for (double *x = points; x < points + COUNT_OF(points); x += 3) {
    x[0] = 0.1 * x[0] + x[2] * x[2];
    x[1] *= exp(x[2]);
  }
  shear_fit(&places, &terms);
  double far[] = {25.1, 2 * exp(5), 5};
  ck_assert_double_eq_tol(shear_apply(shear_in(&terms), 3, far), -log(0.1) - 5, 0.3);
  ck_assert_double_eq_tol(far[0], 1, 1);
  ck_assert_double_eq_tol(far[1], 2, 0.5);
  free(terms.values);
}
END_TEST

/* From axes that are a thousand times too long, and too short. */
START_TEST(the_curvature_of_a_quadratic_gives_its_minimum_and_its_covariance) {
  double centre[] = {1, 1}, axes[] = {1e3, 0, 0, 1e-3}, x[2], covariance[4];
  curvature own;
  curvature_create(&own, 2, centre, axes);
  for (curvature_begin(&own); curvature_lacking(&own);) {
    curvature_place(&own, 0, x);
    curvature_tell(&own, 2 * x[0] * x[0] + x[0] * x[1] + x[1] * x[1] / 2);
  }
  multiply(AT_B, 2, 2, 2, 1, axes, axes, 0, covariance);
  const double inverse[] = {1.0 / 3, -1.0 / 3, -1.0 / 3, 4.0 / 3};
  for (size_t k = 0; k < 4; k++)
    ck_assert_double_eq_tol(covariance[k], inverse[k], 1e-9);
  ck_assert_double_eq_tol(own.step[0], -1, 1e-9);
  ck_assert_double_eq_tol(own.step[1], -1, 1e-9);
  ck_assert_double_eq_tol(own.gain, 3.5, 1e-9);
  curvature_destroy(&own);
}
END_TEST

/* Two readings with noise, of which the second bends the posterior or splits it in two. */
static void predict(const double *x, double *readings) {
  readings[0] = (x[0] + x[1]) / 0.5;
  readings[1] = (x[0] * x[0] - x[1]) / 0.15;
}

static double loss_at(const double *x, const double *seen) {
  double readings[2];
  predict(x, readings);
  return (pow(readings[0] - seen[0], 2) + pow(readings[1] - seen[1], 2)) / 2;
}

static sampler *sample(const posterior_settings *settings, scorer *model, const double *seen) {
  sampler *course = importance_method.create(settings, model);
  while (importance_method.outlook(course) == METHOD_GOES_ON) {
    error err;
    scorer_begin(model);
    if (!importance_method.propose(course, &err))
      ck_abort_msg("%s", err.message);
    scorer_round(model);
    for (size_t i = 0; i < model->trial.rows; i++)
      model->scores[i] = loss_at((const double *)model->values + 2 * i, seen);
    scored_point *points = scorer_take(model, &(outcome){0});
    importance_method.take(course, points, model->points.count);
    free(points);
  }
  return course;
}

enum { DATA_SETS = 200, BINS = 10, QUANTITIES = 3 };

/* The truth's rank among the samples, in each coordinate and in the loss. */
static void count_ranks(const sampler *course, uint64_t key, const double *truth,
                        const double *seen, double bins[][BINS]) {
  size_t ranks[QUANTITIES] = {0}, all[1000];
  weighing_resample(&course->weighing, &two_unknowns, key, all, COUNT_OF(all));
  for (size_t i = 0; i < BINS - 1; i++) {
    const double *point = draws_point(&course->draws, all[i]);
    ranks[0] += point[0] < truth[0];
    ranks[1] += point[1] < truth[1];
    ranks[2] += loss_at(point, seen) < loss_at(truth, seen);
  }
  for (int q = 0; q < QUANTITIES; q++)
    bins[q][ranks[q]]++;
}

static double largest_chi_square(double bins[][BINS]) {
  double largest = 0, expected = (double)DATA_SETS / BINS;
  for (int q = 0; q < QUANTITIES; q++)
    largest = fmax(largest, dot(bins[q], bins[q], BINS) / expected - DATA_SETS);
  return largest;
}

/* Talts and others, 2018: if the truth is drawn from the prior, its rank is uniform. The broken
 * sampler forgets to divide by its proposal's density. Chance passes 27.9 once in a thousand. */
START_TEST(calibration_passes_and_fails_for_a_broken_sampler) {
  double sound[QUANTITIES][BINS] = {{0}}, broken[QUANTITIES][BINS] = {{0}};
  for (uint64_t key = 0; key < DATA_SETS; key++) {
    double truth[2], seen[2], errors[2];
    prior_draw(&two_unknowns, key_child(key, 0), truth);
    normals_fill(key_child(key, 1), errors, 2);
    predict(truth, seen);
    add_multiple(seen, 1, errors, 2);
    algorithm_setup setup = {&two_numbers, .start = origin, .seed = key};
    posterior_settings settings = {0.1, 1, 60, 20000, .leaps = key % 4 > 0, .effort = 0.5};
    scorer model;
    scorer_create(&model, &setup, &two_unknowns, NAN);
    sampler *course = sample(&settings, &model, seen);
    count_ranks(course, key_child(key, 3), truth, seen, sound);
    for (size_t i = 0; i < course->draws.count; i++)
      course->draws.items[i].log_all = 0;
    weighing_destroy(&course->weighing);
    weighing_create(&course->weighing, &course->draws, settings.precision);
    count_ranks(course, key_child(key, 3), truth, seen, broken);
    importance_method.destroy(course);
    scorer_destroy(&model);
  }
  ck_assert_double_lt(largest_chi_square(sound), 27.9);
  ck_assert_double_gt(largest_chi_square(broken), 27.9);
}
END_TEST

RUN_TESTS(the_shape_of_a_pareto_tail_is_found, a_proposals_density_is_that_of_its_draws,
          a_shear_straightens_a_bend_and_a_funnel_and_leaves_a_gaussian,
          the_curvature_of_a_quadratic_gives_its_minimum_and_its_covariance,
          calibration_passes_and_fails_for_a_broken_sampler)
