#include "base/pcg.h"
#include "model/cloud.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

/* No whole number of vectors or of blocks, and no power of two. */
enum { VALUES = 3001, SAMPLES = 61, STRIDE = 3 };

typedef struct {
  simulator system;
  const field *part;
  char *cloud;
} fixture;

/* The searched field is the second, so that it has an offset. */
static fixture open_fixture(dsml_type type) {
  fixture self = {0};
  simulator_add_field(&self.system, "other", DSML_F64, 0, NULL);
  simulator_add_field(&self.system, "x", type, 1, &(size_t){VALUES});
  self.part = &self.system.fields[1];
  self.cloud = allocate_aligned(2, self.system.state_bytes);
  return self;
}

static void close_fixture(fixture *self) {
  for (size_t i = 0; i < self->system.field_count; i++) {
    free(self->system.fields[i].name);
    free(self->system.fields[i].help);
  }
  free(self->system.fields);
  free(self->cloud);
}

static void draw(const fixture *self, cloud_sample sample, double *values) {
  sample.field = 1;
  cloud_draw(&sample, &self->system, self->cloud, values, 1);
  reals_widen(self->part->type, values, VALUES);
}

static void check_step(dsml_type type) {
  fixture self = open_fixture(type);
  cloud_move *move = cloud_move_create(&self.system, self.part, SAMPLES);
  double weights[64] = {0}, wanted[VALUES] = {0}, values[VALUES], average[VALUES];
  pcg32 stream = pcg_from_key(1);
  for (uint32_t k = 0; k < SAMPLES; k++) {
    weights[k] = pcg_uniform(&stream) - 0.5;
    draw(&self, (cloud_sample){7, move->labels + k, .spread = 1}, values);
    for (size_t i = 0; i < VALUES; i++)
      wanted[i] += weights[k] * values[i];
  }
  cloud_move_plan(move, 7, weights, 0.25, false);
  cloud_move_apply(move, self.cloud);
  draw(&self, (cloud_sample){0}, values);
  draw(&self, (cloud_sample){.kind = CLOUD_FROM_AVERAGE}, average);
  double worst = 0, worst_average = 0;
  for (size_t i = 0; i < VALUES; i++) {
    worst = fmax(worst, fabs(values[i] - wanted[i]));
    worst_average = fmax(worst_average, fabs(average[i] - values[i] / 4));
  }
  ck_assert_double_le(worst, 0.501 * move->unit);
  ck_assert_double_lt(move->unit, 0.1); /* beside steps of about 2 */
  ck_assert_double_eq(worst_average, 0);

  uint64_t name = move->name;
  cloud_move_plan(move, 8, memset(weights, 0, sizeof weights), 0.25, true);
  cloud_move_apply(move, self.cloud);
  draw(&self, (cloud_sample){0}, values);
  ck_assert_mem_eq(values, average, sizeof values);
  ck_assert(move->name_before == name && move->name != name);
  free(move);
  close_fixture(&self);
}

START_TEST(a_step_is_the_weighted_sum_of_the_samples) {
  check_step(DSML_F64);
  check_step(DSML_F32);
}

START_TEST(lanes_get_the_same_values) {
  fixture self = open_fixture(DSML_F32);
  cloud_sample sample = {3, 70, 1, .spread = 0.1};
  float plain[VALUES], spaced[STRIDE * VALUES] = {0};
  cloud_draw(&sample, &self.system, self.cloud, plain, 1);
  cloud_draw(&sample, &self.system, self.cloud, spaced, STRIDE);
  size_t wrong = 0;
  for (size_t i = 0; i < COUNT_OF(spaced); i++)
    wrong += spaced[i] != (i % STRIDE ? 0 : plain[i / STRIDE]);
  ck_assert_uint_eq(wrong, 0);
  close_fixture(&self);
}

/* Each mean of products, in its standard deviations, should have a mean square of 1: between
 * neighbours, between samples, between generations, and over a square of four values. */
START_TEST(signs_are_uncorrelated) {
  enum { KEYS = 400, KINDS = 5, COUNT = VALUES - 65 };
  fixture self = open_fixture(DSML_F64);
  double squares[KINDS] = {0}, own[VALUES], next[VALUES], later[VALUES];
  for (uint32_t k = 0; k < KEYS; k++) {
    draw(&self, (cloud_sample){key_child(0, k), 32 + k % 31, .spread = 1}, own);
    draw(&self, (cloud_sample){key_child(0, k), 33 + k % 31, .spread = 1}, next);
    draw(&self, (cloud_sample){key_child(0, k + 1), 32 + k % 31, .spread = 1}, later);
    double sums[KINDS] = {0};
    for (size_t i = 0; i < COUNT; i++) {
      const double others[] = {1, own[i + 1], next[i], later[i],
                               own[i + 1] * own[i + 64] * own[i + 65]};
      for (size_t kind = 0; kind < KINDS; kind++)
        sums[kind] += own[i] * others[kind];
    }
    for (size_t kind = 0; kind < KINDS; kind++)
      squares[kind] += sums[kind] * sums[kind] / COUNT / KEYS;
  }
  for (size_t kind = 0; kind < KINDS; kind++)
    ck_assert_double_eq_tol(squares[kind], 1, 4 * sqrt(2.0 / KEYS));
  close_fixture(&self);
}

RUN_TESTS(a_step_is_the_weighted_sum_of_the_samples, lanes_get_the_same_values,
          signs_are_uncorrelated)
