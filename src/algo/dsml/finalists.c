/* Drops losing mutants early. In a heat, all mutants run the shorter futures. The best few are then
 * made again from their noise for a final, and only they run the longest futures. */
#include "algo/dsml/tuner.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  const dsml_settings *settings;
  void *parent, *mutants;
  brood brood;
  trial trial;

  /* What the heat left, while the final is due. */
  int64_t in_final, count, non_finite;
  uint64_t key;
  double mean;
  int64_t *ids; /* best first */
  double *sums;
} contest;

static double bytes(const dsml_settings *settings) {
  return (double)(1 + settings->finalists) * (double)(settings->system->state_bytes + 16) +
         brood_bytes(settings, settings->start);
}

static void *create(const dsml_settings *settings, const void *start) {
  const simulator *system = settings->system;
  contest *self = allocate(1, sizeof *self);
  *self = (contest){.settings = settings,
                    .parent = memcpy(state_create(system), start, system->state_bytes),
                    .mutants = allocate_aligned(settings->finalists, system->state_bytes),
                    .ids = allocate(settings->finalists, sizeof(int64_t)),
                    .sums = allocate(settings->finalists, sizeof(double))};
  brood_create(&self->brood, settings);
  return self;
}

static void destroy(void *state) {
  contest *self = state;
  brood_destroy(&self->brood);
  free(self->parent);
  free(self->mutants);
  free(self->ids);
  free(self->sums);
  free(self);
}

static void bind(void *state, archive *store, const void *answer) {
  contest *self = state;
  size_t most = self->settings->finalists;
  if (answer)
    memcpy(self->parent, answer, self->settings->system->state_bytes);
  archive_integer(store, "dsml/final/due", &self->in_final);
  if (!self->in_final)
    return;
  archive_integer(store, "dsml/final/count", &self->count);
  archive_integer(store, "dsml/final/non_finite", &self->non_finite);
  archive_bind(store, "dsml/final/key", DSML_I64, 0, NULL, &self->key);
  archive_real(store, "dsml/final/mean", &self->mean);
  archive_bind(store, "dsml/final/mutants", DSML_I64, 1, &most, self->ids);
  archive_reals(store, "dsml/final/sums", self->sums, most);
  if (self->count < 1 || (size_t)self->count > most)
    archive_reject(store, "dsml/final/count");
}

static void ask(void *state, uint64_t key, trial_round *round) {
  contest *self = state;
  const dsml_settings *settings = self->settings;
  trial whole;
  brood_ask(&self->brood, settings->start, self->in_final ? self->key : key, &whole);
  whole.start = self->parent;
  size_t longest = settings->final_futures;
  rectangle heat = {0, whole.rows, longest, whole.columns - longest};
  rectangle final = {0, (size_t)self->count, 0, longest};
  if (self->in_final) {
    whole.row_ids = self->ids;
    whole.candidates = self->mutants;
  }
  self->trial = trial_part(&whole, settings->system, self->in_final ? final : heat);
  *round = (trial_round){&self->trial, 1};
}

/* Signed so that higher is better. */
static double row_sum(const contest *self, size_t row) {
  double sum = 0;
  for (size_t column = 0; column < self->trial.columns; column++)
    sum += self->trial.sums[column * self->trial.sums_stride + row];
  return simulator_sign(self->settings->system) * sum;
}

/* Keeps the best in order; a tie goes to the lower number. */
static void admit(contest *self, size_t mutant, double sum) {
  size_t most = self->settings->finalists, at = (size_t)self->count;
  self->count += at < most;
  for (; at && self->sums[at - 1] < sum; at--)
    if (at < most) {
      self->ids[at] = self->ids[at - 1];
      self->sums[at] = self->sums[at - 1];
    }
  if (at < most) {
    self->ids[at] = (int64_t)mutant;
    self->sums[at] = sum;
  }
}

static void judge_heat(contest *self) {
  double total = 0, samples = 0;
  self->count = self->non_finite = 0;
  for (size_t column = 0; column < self->trial.columns; column++)
    samples += (double)self->trial.lengths[column];
  for (size_t mutant = 0; mutant < self->trial.rows; mutant++) {
    double sum = row_sum(self, mutant);
    self->non_finite += !isfinite(sum);
    if (isfinite(sum)) {
      total += sum;
      admit(self, mutant, sum);
    }
  }
  double finite = (double)self->trial.rows - (double)self->non_finite;
  self->mean = finite > 0 ? total / (finite * samples) : NAN;
  self->key = self->trial.rule.key;
}

/* The winner's sum over all its futures, or NAN if there is none. */
static double judge_final(contest *self) {
  size_t state_bytes = self->settings->system->state_bytes, winner = 0;
  double best = NAN;
  for (size_t i = 0; i < (size_t)self->count; i++) {
    double sum = self->sums[i] + row_sum(self, i);
    self->non_finite += !isfinite(sum);
    if (isfinite(sum) && !(sum <= best)) {
      best = sum;
      winner = i;
    }
  }
  if (!isnan(best))
    memcpy(self->parent, (const char *)self->mutants + winner * state_bytes, state_bytes);
  return best;
}

static void tell(void *state, uint64_t key, outcome *result) {
  contest *self = state;
  const dsml_settings *settings = self->settings;
  double sign = simulator_sign(settings->system), best = NAN;
  if (self->in_final)
    best = judge_final(self) / self->brood.samples;
  else
    judge_heat(self);
  self->in_final = !self->in_final && self->count;
  if (self->in_final)
    return;
  generation_scores scores = {sign * self->mean, sign * best, NAN, NAN, NAN, self->non_finite};
  report_generation(&scores, (double)settings->start.mu, (double)settings->start.tau, result);
}

static const void *answer(void *state) {
  return ((contest *)state)->parent;
}

const tuner finalists = {bytes, create, destroy, bind, ask, tell, answer};
