#include "bayes/posterior/scorer.h"

#include "base/noise.h"
#include "base/pcg.h"

#include <stdlib.h>
#include <string.h>

void scorer_create(scorer *self, const algorithm_setup *setup, const prior *before,
                   double deviation) {
  *self = (scorer){setup,
                   before,
                   deviation,
                   .height = -INFINITY,
                   .best_score = NAN,
                   .worst_score = -INFINITY,
                   .points = {before->dimension + 1}};
  self->best = memcpy(state_create(setup->system), setup->start, setup->system->state_bytes);
}

void scorer_destroy(scorer *self) {
  free(self->best);
  free(self->points.values);
  free(self->values);
  free(self->scores);
}

void scorer_bind(scorer *self, archive *store, const void *answer) {
  ARCHIVE_MEMBERS(store, "posterior/scorer", MEMBER(self, scored), MEMBER(self, drew),
                  MEMBER(self, residual_count), MEMBER(self, height), MEMBER(self, best_score),
                  MEMBER(self, worst_score), MEMBER(self, worst_count));
  if (store->loading)
    self->observations = self->residual_count;
  if (store->loading ? archive_find(store, "posterior/scorer/observations") != NULL
                     : self->observations != self->residual_count)
    archive_integer(store, "posterior/scorer/observations", &self->observations);
  if (store->loading)
    memcpy(self->best, answer, self->setup->system->state_bytes);
}

uint64_t scorer_key(const scorer *self, uint64_t purpose) {
  return key_child(key_child(self->setup->seed, 0), purpose);
}

void scorer_begin(scorer *self) {
  static const int64_t no_steps = 0;
  const algorithm_setup *setup = self->setup;
  double left = setup->budget ? ceil((setup->budget - setup->spent) / setup->score_cost) : INFINITY;
  self->room = (size_t)fmin(fmax(left, 1), 1e15);
  self->points.count = 0;
  /* A point's stream is named by its number, so a round that is cut in two gives the same. */
  self->trial =
      (trial){.rule = {.key = scorer_key(self, KEY_SCORES), .scores = 1, .first_row = self->scored},
              .columns = 1,
              .start = setup->start,
              .lengths = &no_steps,
              .row_noun = "sample",
              .column_noun = "score"};
}

bool scorer_add(scorer *self, const double *points, size_t count, size_t most, error *err) {
  size_t d = self->prior->dimension, bytes = self->prior->field->bytes, taken = 0;
  double *factors = allocate(count, sizeof *factors), *row = rows_add(&self->points, count);
  bool ok = prior_log_factors(self->prior, points, count, factors, err);
  self->values = reallocate(self->values, self->trial.rows + count + 1, bytes);
  for (; ok && taken < count && !scorer_is_full(self, most); taken++, row += d + 1) {
    memcpy(row, points + taken * d, d * sizeof *row);
    row[d] = prior_log_density(self->prior, row) + factors[taken];
    if (isfinite(row[d]))
      prior_decode(self->prior, row, self->values + self->trial.rows++ * bytes);
    else
      row[d] = -INFINITY;
  }
  self->points.count -= count - taken;
  free(factors);
  return ok;
}

trial_round scorer_round(scorer *self) {
  self->trial.sums = self->scores = reallocate(self->scores, self->trial.rows + 1, sizeof(double));
  self->trial.sums_stride = self->trial.rows;
  self->trial.row_values = self->values;
  return (trial_round){&self->trial, self->trial.rows > 0};
}

/* The loss is this plus a term in the sum of squares. A noise that is inferred is integrated out,
 * under the prior 1 / noise. */
static double constant_of(const scorer *self) {
  double half = (double)self->observations / 2;
  int sign;
  return self->noise > 0 ? half * log(2 * M_PI * self->noise * self->noise)
                         : half * log(M_PI) + M_LN2 - lgamma_r(half, &sign);
}

double scorer_loss(const scorer *self, double value) {
  if (self->noise > 0)
    value = constant_of(self) + value / (2 * self->noise * self->noise);
  else if (scorer_infers_noise(self) && isfinite(value))
    value = constant_of(self) + (double)self->observations / 2 * log(fmax(value, 1e-300));
  return value == -INFINITY ? NAN : value;
}

double scorer_squares(const scorer *self, double loss) {
  double rest = 2 * (loss - constant_of(self));
  return self->noise > 0 ? rest * self->noise * self->noise
                         : exp(rest / (double)self->observations);
}

static void note(scorer *self, const scored_point *own, size_t row) {
  const field *part = self->prior->field;
  double value = -simulator_sign(self->setup->system) * self->scores[row];
  if (isfinite(value) && value >= self->worst_score) {
    self->worst_count = value == self->worst_score ? self->worst_count + 1 : 1;
    self->worst_score = value;
  }
  if (own->log_prior - own->loss > self->height) {
    self->height = own->log_prior - own->loss;
    self->best_score = self->scores[row];
    memcpy((char *)self->best + part->offset, self->values + row * part->bytes, part->bytes);
  }
}

bool scorer_recount(scorer *self) {
  const algorithm_setup *setup = self->setup;
  int64_t earlier = self->observations;
  double best = scorer_loss(self, self->best_score);
  self->residual_count = (int64_t)setup->residual_count;
  /* An exact fit does not show which they are. */
  self->observations = (int64_t)(setup->observations ? setup->observations : setup->residual_count);
  if (!earlier || earlier == self->observations)
    return false;
  if (isfinite(self->height))
    self->height += best - scorer_loss(self, self->best_score);
  return true;
}

scored_point *scorer_take(scorer *self, outcome *result) {
  const trial *done = &self->trial;
  scored_point *all = allocate(self->points.count, sizeof *all);
  double least = INFINITY;
  self->drew |= done->drew;
  self->scored += (int64_t)done->rows;
  result->best = NAN;
  for (size_t i = 0, row = 0; i < self->points.count; i++) {
    const double *point = rows_at(&self->points, i);
    all[i] = (scored_point){point, point[self->prior->dimension], INFINITY};
    if (all[i].log_prior == -INFINITY)
      continue;
    double loss = all[i].loss =
        scorer_loss(self, -simulator_sign(self->setup->system) * self->scores[row]);
    if (done->residuals && isfinite(loss))
      all[i].residuals = done->residuals + row * done->residual_count;
    result->non_finite += isnan(loss) != 0;
    result->best = loss < least ? self->scores[row] : result->best;
    least = fmin(least, loss);
    note(self, &all[i], row++);
  }
  result->exact = !self->drew;
  result->score = self->best_score;
  return all;
}

/* The sum of squares over the variance is chi-square, which is twice a gamma variate (Marsaglia and
 * Tsang, "A simple method for generating gamma variables", 2000). */
double scorer_draw_noise(const scorer *self, double loss, uint64_t key) {
  double shape = fmax((double)self->observations / 2, 1) - 1.0 / 3, z;
  pcg32 stream = pcg_from_key(key);
  for (uint64_t turn = 0;; turn++) {
    normals_fill(key_child(key, turn), &z, 1);
    double cube = pow(1 + z / sqrt(9 * shape), 3);
    if (cube > 0 && log(pcg_uniform(&stream)) < z * z / 2 + shape * (1 - cube + log(cube)))
      return sqrt(scorer_squares(self, loss) / (2 * shape * cube));
  }
}

double scorer_stand_in(const scorer *self) {
  const double large = 999; /* our own, as is the count */
  bool is_shared = self->worst_count >= 3 && self->worst_score >= large;
  return is_shared ? scorer_loss(self, self->worst_score) : INFINITY;
}
