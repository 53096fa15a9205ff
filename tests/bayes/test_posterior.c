/* The posterior's parts against closed forms, and the whole by simulation-based calibration. */
#include "base/noise.h"
#include "base/pcg.h"
#include "bayes/posterior/sampler.h"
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

static const prior two_unknowns = {.dimension = 2,
                                   .unknowns =
                                       (unknown[]){{.marginal = {-INFINITY, INFINITY, 0, 1}},
                                                   {.marginal = {-1.7, 1.7, 0, 1, true}}}};

/* Its draws, weighed by its density, must integrate the prior to 1. */
START_TEST(a_proposals_density_is_that_of_its_draws) {
  enum { COUNT = 40000 };
  proposal mixture = {2, 2,
                      (double[]){0.3, 0, -1, 0, 1, 0.5, 0.5, 2, 0.7, 0, 1, 0.5, 2, -0.3, -0.3, 1}};
  for (size_t k = 0; k < 2; k++)
    ck_assert(component_factorise(proposal_component(&mixture, k), 2));
  double sum = 0, point[2];
  for (uint64_t key = 0; key < COUNT; key++) {
    proposal_draw(&mixture, key, point);
    sum += exp(prior_log_density(&two_unknowns, point) - proposal_log_density(&mixture, point));
  }
  ck_assert_double_eq_tol(sum / COUNT, 1, 0.02);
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

static void sample(sampler *course, uint64_t key, const double *seen) {
  sampler_create(course, &(sampler_settings){0.1, 1, 20000, {60, true}}, &two_unknowns);
  while (!course->ending) {
    size_t count = sampler_wanted(course);
    double *points = allocate(3 * count, sizeof *points), *losses = points + 2 * count;
    int64_t tried = 0;
    for (size_t i = 0; i < count; i += draws_propose(&course->draws, key, tried++, points + 2 * i))
      ;
    for (size_t i = 0; i < count; i++)
      losses[i] = loss_at(points + 2 * i, seen);
    sampler_take(course, points, losses, count, tried);
    free(points);
  }
}

enum { DATA_SETS = 200, BINS = 10, QUANTITIES = 3 };

/* The truth's rank among the samples, in each coordinate and in the loss. */
static void count_ranks(const sampler *course, uint64_t key, const double *truth,
                        const double *seen, double bins[][BINS]) {
  size_t ranks[QUANTITIES] = {0}, all[1000];
  weighing_resample(&course->weighing, &course->draws, key, all, COUNT_OF(all));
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
    sampler course;
    sample(&course, key_child(key, 2), seen);
    count_ranks(&course, key_child(key, 3), truth, seen, sound);
    for (size_t i = 0; i < course.draws.count; i++)
      course.draws.items[i].log_own = 0;
    weighing_destroy(&course.weighing);
    weighing_create(&course.weighing, &course.draws);
    count_ranks(&course, key_child(key, 3), truth, seen, broken);
    sampler_destroy(&course);
  }
  ck_assert_double_lt(largest_chi_square(sound), 27.9);
  ck_assert_double_gt(largest_chi_square(broken), 27.9);
}
END_TEST

RUN_TESTS(the_shape_of_a_pareto_tail_is_found, a_proposals_density_is_that_of_its_draws,
          calibration_passes_and_fails_for_a_broken_sampler)
