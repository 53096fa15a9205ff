/* The parts of a simulator's posterior, against closed forms. */
#include "base/memory.h"
#include "base/noise.h"
#include "base/pcg.h"
#include "bayes/simulation/checks.h"
#include "bayes/simulation/density.h"
#include "support/suite.h"

#include <stdlib.h>

static proposal round_gaussian(size_t dimension, double mean, double deviation) {
  proposal one = gaussians_create(dimension, 1);
  component own = proposal_component(&one, 0);
  *own.share = 1;
  for (size_t j = 0; j < dimension; j++) {
    own.mean[j] = mean;
    own.factor[j * dimension + j] = deviation * deviation;
  }
  component_factorise(own, dimension);
  return one;
}

/* The truths are standard normal. The posterior is wrong for the `wrong` that are nearest. */
static int64_t verdict_on(double mean, double deviation, size_t wrong, uint64_t seed) {
  enum { COUNT = 800, DIMENSION = 3 };
  proposal right = round_gaussian(DIMENSION, 0, 1),
           other = round_gaussian(DIMENSION, mean, deviation);
  rank_table table = ranks_create(COUNT, DIMENSION);
  for (size_t i = 0; i < COUNT; i++) {
    double truth[DIMENSION];
    normals_fill(key_child(seed, 2 * i), truth, DIMENSION);
    ranks_add(&table, i < wrong ? &other : &right, truth, 1, (double)i, key_child(seed, 2 * i + 1));
  }
  verdict said = check_ranks(&table);
  ranks_destroy(&table);
  free(right.values);
  free(other.values);
  return said.fault;
}

START_TEST(calibration_passes_what_is_right_and_names_what_is_wrong) {
  for (uint64_t seed = 0; seed < 20; seed++)
    ck_assert_int_eq(verdict_on(0, 1, 0, seed), SOUND);
  for (uint64_t seed = 0; seed < 3; seed++) {
    ck_assert_int_eq(verdict_on(0.3, 1, 800, seed), BIASED);
    ck_assert_int_eq(verdict_on(0, 0.75, 800, seed), TOO_NARROW);
    ck_assert_int_eq(verdict_on(0, 1.3, 800, seed), TOO_WIDE);
    ck_assert_int_eq(verdict_on(1, 1, 50, seed), BIASED);
  }
}
END_TEST

/* The output is the point's distance from 0, with noise, which no linear model can use. Under a
 * standard normal, an output of 1 leaves two Gaussians, at 1 / 1.01 on either side. */
START_TEST(a_density_learns_two_modes_and_sees_data_that_are_unlike_the_rest) {
  enum { COUNT = 3000 };
  proposal focus = round_gaussian(1, 0, 1);
  simulations all = {1, 1};
  double *points = allocate((size_t)2 * COUNT, sizeof *points), *outputs = points + COUNT;
  normals_fill(1, points, (size_t)2 * COUNT);
  for (size_t i = 0; i < COUNT; i++)
    outputs[i] = fabs(points[i]) + 0.1 * outputs[i];
  simulations_begin_round(&all, &focus, COUNT);
  simulations_add(&all, points, outputs, COUNT, COUNT);
  examples source = examples_create(&all, focus, &(double){1}, 2);
  linear_model base = linear_fit(&source);
  density fit = density_fit(&source, &base, 1, 3);
  proposal learnt = gaussians_create(1, density_components(&fit));
  learnt.count = 0;
  density_at(&fit, source.count, 1, &learnt);
  for (int deviations = -2; deviations <= 2; deviations++) {
    double x = (1 + deviations * 0.1 * sqrt(1.01)) / 1.01;
    ck_assert_double_eq_tol(gaussians_below(&learnt, 0, x) - gaussians_below(&learnt, 0, -x),
                            erfc(-deviations * M_SQRT1_2) / 2, 0.06);
  }
  ck_assert_double_eq_tol(gaussians_below(&learnt, 0, 0), 0.5, 0.06);
  ck_assert_int_eq(check_likeness(&source).fault, SOUND);
  examples unlike = examples_create(&all, focus, &(double){-1.5}, 2);
  ck_assert_int_eq(check_likeness(&unlike).fault, UNLIKE);
  examples_destroy(&unlike);
  free(learnt.values);
  density_destroy(&fit);
  linear_destroy(&base);
  examples_destroy(&source);
  simulations_destroy(&all);
  free(points);
  free(focus.values);
}
END_TEST

RUN_TESTS(calibration_passes_what_is_right_and_names_what_is_wrong,
          a_density_learns_two_modes_and_sees_data_that_are_unlike_the_rest)
