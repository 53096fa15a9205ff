/* The parts of a descent, and the low-rank family, against closed forms. */
#include "base/memory.h"
#include "base/noise.h"
#include "numerics/algebra.h"
#include "numerics/qp.h"
#include "optimise/cns/family.h"
#include "optimise/local/descent.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Karush, Kuhn and Tucker's conditions single out the nearest point. The origin is always inside.
 */
START_TEST(a_projection_is_feasible_stationary_and_complementary) {
  enum { N = 5, M = 12 };
  for (uint64_t seed = 0; seed < 200; seed++) {
    double normals[M * N], limits[M], start[N], point[N], multipliers[M];
    normals_fill(3 * seed, normals, COUNT_OF(normals));
    normals_fill(3 * seed + 1, limits, M);
    normals_fill(3 * seed + 2, start, N);
    scale(start, 3, N);
    memcpy(normals + N, normals, N * sizeof *normals);
    for (size_t i = 0; i < M; i++)
      limits[i] = fabs(limits[i]);
    ck_assert(qp_nearest_point((half_spaces){M, N, normals, limits},
                               memcpy(point, start, sizeof point), multipliers));
    double worst = 0;
    for (size_t i = 0; i < M; i++) {
      double excess = dot(normals + i * N, point, N) - limits[i];
      worst = fmax(fmax(worst, fmax(excess, -multipliers[i])), fabs(excess * multipliers[i]));
      add_multiple(start, -multipliers[i], normals + i * N, N);
    }
    add_multiple(start, -1, point, N);
    ck_assert_double_lt(worst + sqrt(dot(start, start, N)), 1e-9);
  }
}
END_TEST

START_TEST(limits_that_contradict_each_other_have_no_projection) {
  double multipliers[2];
  half_spaces none = {2, 2, (double[]){1, 1, -1, -1}, (double[]){-1, -1}};
  ck_assert(!qp_nearest_point(none, (double[]){0, 0}, multipliers));
}
END_TEST

/* Rosenbrock's function from its usual start, as a loss or as two residuals, and within the unit
 * disc or not. Probes are told last first. Returns their number. */
static int descend(bool is_fit, size_t constraints, double *answer) {
  descent search;
  descent_create(&search, 2, constraints, is_fit, 1, 0x1p-52);
  for (int j = 0; j < 2; j++)
    search.model.low[j] = -(search.model.high[j] = INFINITY);
  descent_begin(&search, (double[]){-1.2, 1}, (double[]){0.1, 0.1});
  int spent = 0;
  while (search.stage != DESCENT_IDLE) {
    size_t first = (size_t)search.told;
    for (size_t probe = search.batch.count; probe-- > first; spent++) {
      const double *x = probe_point(&search.batch, probe);
      double residuals[] = {10 * (x[1] - x[0] * x[0]), 1 - x[0]};
      double values[] = {dot(residuals, residuals, 2), dot(x, x, 2) - 1};
      descent_tell(&search, probe, values, is_fit ? residuals : NULL, is_fit ? 2 : 0);
    }
  }
  memcpy(answer, search.model.point, 2 * sizeof *answer);
  descent_destroy(&search);
  return spent;
}

START_TEST(a_descent_finds_the_minimum_with_and_without_residuals_and_a_constraint) {
  const double expected[][2] = {{1, 1}, {0.7864151542, 0.6176983125}};
  for (size_t constraints = 0; constraints < 2; constraints++)
    for (int is_fit = 0; is_fit < 2; is_fit++) {
      double x[2];
      ck_assert_int_lt(descend(is_fit, constraints, x), is_fit ? 120 : 250);
      ck_assert_double_lt(hypot(x[0] - expected[constraints][0], x[1] - expected[constraints][1]),
                          1e-5);
    }
}
END_TEST

enum { WIDE = 100, SAMPLES = 18 };

/* A cigar of condition 1e6 along the diagonal. Returns the least loss of the last generation. */
static double search_cigar(const family *kind, void *state, const sample_set *samples) {
  double start[WIDE], spread[WIDE], losses[SAMPLES];
  for (size_t j = 0; j < WIDE; j++)
    start[j] = 1 + (spread[j] = 1);
  kind->reset(state, 0, start, spread);
  selection chosen = {UPDATE_RANK};
  for (uint64_t generation = 0; generation < 1200; generation++) {
    kind->draw(state, generation, samples);
    for (size_t i = 0; i < SAMPLES; i++) {
      double *x = samples->points + i * WIDE, along = dot(x, spread, WIDE) / WIDE;
      losses[i] = WIDE * along * along;
      for (size_t j = 0; j < WIDE; j++)
        losses[i] += 1e6 * (x[j] - along) * (x[j] - along);
    }
    selection_weigh(&chosen, losses, SAMPLES);
    kind->learn(state, samples, &chosen);
  }
  double least = chosen.order[0].loss;
  selection_destroy(&chosen);
  return least;
}

START_TEST(the_low_rank_family_learns_a_slanted_axis_that_the_diagonal_cannot) {
  static double points[SAMPLES * WIDE], noise_drawn[SAMPLES * WIDE], noise_found[SAMPLES * WIDE];
  family_request request = {WIDE};
  sample_set samples = {SAMPLES, points, noise_drawn};
  void *diagonal = diagonal_family.create(&request), *low_rank = low_rank_family.create(&request);
  ck_assert_double_gt(search_cigar(&diagonal_family, diagonal, &samples), 1);
  ck_assert_double_lt(search_cigar(&low_rank_family, low_rank, &samples), 1e-8);

  low_rank_family.draw(low_rank, 1, &samples);
  low_rank_family.standardise(low_rank, &(sample_set){SAMPLES, points, noise_found});
  add_multiple(noise_found, -1, noise_drawn, COUNT_OF(points));
  ck_assert_double_lt(dot(noise_found, noise_found, COUNT_OF(points)), 1e-9);
  diagonal_family.destroy(diagonal);
  low_rank_family.destroy(low_rank);
}
END_TEST

RUN_TESTS(a_projection_is_feasible_stationary_and_complementary,
          limits_that_contradict_each_other_have_no_projection,
          a_descent_finds_the_minimum_with_and_without_residuals_and_a_constraint,
          the_low_rank_family_learns_a_slanted_axis_that_the_diagonal_cannot)
