#include "algo/dsml/arm.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static const double most_returned_bytes = 8e6;

size_t futures_count(int64_t mu, int64_t tau) {
  return (size_t)(tau / (mu + 1));
}

static size_t mutant_count(const dsml_settings *settings) {
  return settings->selection == SELECT_NONE ? 1 : settings->mutants;
}

static bool remakes_winner(const dsml_settings *settings) {
  size_t count = mutant_count(settings);
  return count > 1 && (double)count * (double)settings->system->state_bytes > most_returned_bytes;
}

static size_t columns_for(const dsml_settings *settings, int64_t mu, int64_t tau) {
  if (settings->selection == SELECT_FUTURE)
    return futures_count(mu, tau);
  return settings->selection == SELECT_FIXED ? (size_t)settings->fixed_futures : 1;
}

static size_t mutants_held(const dsml_settings *settings) {
  return remakes_winner(settings) ? 1 : mutant_count(settings);
}

double arm_bytes(const dsml_settings *settings, int64_t mu, int64_t tau) {
  return (double)(1 + mutants_held(settings)) * (double)settings->system->state_bytes +
         8.0 * (double)(mutant_count(settings) + 1) * (double)(columns_for(settings, mu, tau) + 1);
}

void arm_create(arm *self, const dsml_settings *settings, const void *start) {
  const simulator *system = settings->system;
  *self = (arm){.settings = settings,
                .parent = memcpy(state_create(system), start, system->state_bytes),
                .mu = settings->mu,
                .tau = settings->tau,
                .remakes_winner = remakes_winner(settings),
                .winner = -1,
                .mutants = allocate_aligned(mutants_held(settings), system->state_bytes),
                .means = allocate(mutant_count(settings), sizeof(double))};
}

void arm_destroy(arm *self) {
  free(self->parent);
  free(self->mutants);
  free(self->lengths);
  free(self->sums);
  free(self->means);
}

void arm_bind(arm *self, archive *store, const char *group) {
  const struct {
    const char *name;
    dsml_type type;
    void *data;
  } items[] = {{"mu", DSML_I64, &self->mu},
               {"tau", DSML_I64, &self->tau},
               {"winner", DSML_I64, &self->winner},
               {"winner_key", DSML_I64, &self->winner_key},
               {"mean", DSML_F64, &self->scores.mean},
               {"best", DSML_F64, &self->scores.best},
               {"spread", DSML_F64, &self->scores.spread},
               {"non_finite", DSML_I64, &self->scores.non_finite}};
  for (size_t i = 0; i < COUNT_OF(items); i++) {
    char *name = text_format("%s/%s", group, items[i].name);
    archive_bind(store, name, items[i].type, 0, NULL, items[i].data);
    free(name);
  }
  const dsml_settings *settings = self->settings;
  bool tuned_out_of_range = self->mu < 1 || self->tau <= self->mu || self->tau > settings->max_tau;
  if (tuned_out_of_range && (self->mu != settings->mu || self->tau != settings->tau))
    archive_reject(store, group);
}

static void plan_futures(arm *self) {
  const dsml_settings *settings = self->settings;
  self->futures = columns_for(settings, self->mu, self->tau);
  if (self->futures > self->capacity) {
    self->capacity = self->futures;
    self->lengths = reallocate(self->lengths, self->capacity, sizeof *self->lengths);
    self->sums = reallocate(self->sums, self->capacity * mutant_count(settings), sizeof(double));
  }
  int64_t samples = 0;
  for (size_t j = 0; j < self->futures; j++)
    if (settings->selection == SELECT_FUTURE) {
      self->lengths[j] = self->tau / (int64_t)(j + 1) - self->mu;
      samples += self->lengths[j];
    } else {
      bool fixed = settings->selection == SELECT_FIXED;
      self->lengths[j] = fixed ? settings->fixed_length : 0;
      samples += fixed ? settings->fixed_samples : 1;
    }
  self->samples = (double)samples;
  self->planned_mu = self->mu;
  self->planned_tau = self->tau;
}

void arm_ask(arm *self, uint64_t key, trial *work) {
  const dsml_settings *settings = self->settings;
  if (self->mu != self->planned_mu || self->tau != self->planned_tau)
    plan_futures(self);
  int64_t scores = settings->selection == SELECT_FIXED ? settings->fixed_samples
                                                       : settings->selection != SELECT_FUTURE;
  *work = (trial){.rule = {key, self->mu, scores, settings->shared_futures, ROW_NO_VALUES, 0, 0},
                  .rows = mutant_count(settings),
                  .columns = self->futures,
                  .start = self->parent,
                  .lengths = self->lengths,
                  .sums = self->sums,
                  .sums_stride = mutant_count(settings),
                  .candidates = self->remakes_winner ? NULL : self->mutants,
                  .row_noun = "mutant",
                  .column_noun = "future"};
  if (self->winner >= 0) {
    work->rule.key = self->winner_key;
    work->rule.first_row = self->winner;
    work->rows = 1;
    work->columns = 0;
    work->candidates = self->mutants;
  }
}

/* Each mutant's samples pooled, summed in the order of its futures. */
DSML_SIMD static void pool(const trial *work, double samples, double *restrict means) {
  const size_t rows = work->rows;
  const double *restrict sums = work->sums;
  for (size_t i = 0; i < rows; i++)
    means[i] = sums[i];
  for (size_t j = 1; j < work->columns; j++)
    for (size_t i = 0; i < rows; i++)
      means[i] += sums[j * rows + i];
  for (size_t i = 0; i < rows; i++)
    means[i] /= samples;
}

/* The first of the best finite mutants, or -1. */
static int64_t judge(arm *self, const trial *work) {
  pool(work, self->samples, self->means);
  double sign = simulator_sign(self->settings->system), best = -INFINITY, sum = 0, squares = 0;
  int64_t winner = -1, finite = 0;
  for (size_t i = 0; i < work->rows; i++) {
    if (!isfinite(self->means[i]))
      continue;
    finite++;
    sum += self->means[i];
    winner = sign * self->means[i] > best ? (int64_t)i : winner;
    best = sign * self->means[i] > best ? sign * self->means[i] : best;
  }
  double mean = sum / (double)finite;
  for (size_t i = 0; i < work->rows; i++)
    if (isfinite(self->means[i]))
      squares += (self->means[i] - mean) * (self->means[i] - mean);
  self->scores = (generation_scores){finite ? mean : NAN, finite ? sign * best : NAN,
                                     finite > 1 ? sqrt(squares / (double)(finite - 1)) : NAN,
                                     (int64_t)work->rows - finite};
  return winner;
}

bool arm_tell(arm *self, const trial *work) {
  size_t bytes = self->settings->system->state_bytes;
  if (self->winner >= 0) {
    void *old = self->parent;
    self->parent = self->mutants;
    self->mutants = old;
    self->winner = -1;
    return true;
  }
  int64_t winner = judge(self, work);
  if (self->remakes_winner) {
    self->winner = winner;
    self->winner_key = work->rule.key;
    return winner < 0;
  }
  if (winner >= 0)
    memcpy(self->parent, (const char *)self->mutants + (size_t)winner * bytes, bytes);
  return true;
}
