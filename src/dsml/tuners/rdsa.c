/* The paper's tuner: random-direction stochastic approximation on (log mu, log tau), climbing the
 * gain per generation over tau. In a cycle, two arms leave one parent with opposite perturbations
 * and run side by side; their gains give the gradient, and the better arm is the next parent.
 *
 *   d ~ N(0, v I)     the arms run T = ceil(tau / mu) generations at (log mu, log tau) + d and - d
 *   S+, S-            their gains per step: (score at the end - score at the start) / (T mu)
 *   S = (S+ + S-) / 2        D = (S+ - S-) / (2 v)
 *   log mu += rate (D d_mu + S)        log tau += rate (D d_tau - S) */
#include "base/noise.h"
#include "base/pcg.h"
#include "dsml/tuner.h"

#include <stdlib.h>
#include <string.h>

enum { PLUS, MINUS, ARMS };
enum { MU, TAU };
enum { KEY_SCORING = ARMS, KEY_CYCLE = KEY_SCORING + ARMS, KEY_ROUNDING };
static const double variance = 0.1; /* v, as in the paper */

typedef struct {
  const dsml_settings *settings;
  arm arms[ARMS];
  double logs[2], direction[2];
  double start_score;              /* a mark */
  int64_t generations, generation; /* of this cycle: how many, and how many are over */
  int64_t has_start_score, noisy;

  trial trials[ARMS + 1];
  bool asked[ARMS];
  double sums[ARMS][MOST_STATE_SAMPLES];
} rdsa;

static double bytes(const dsml_settings *settings) {
  return ARMS * arm_bytes(settings, (timescales){1, settings->max_tau});
}

/* Rounds up or down at random, with the right mean: otherwise small values would never move. */
static int64_t round_at_random(double value, pcg32 *stream) {
  return (int64_t)floor(value + pcg_uniform(stream));
}

static int64_t clamp(int64_t value, int64_t least, int64_t most) {
  return value < least ? least : value > most ? most : value;
}

static void begin_cycle(rdsa *self, uint64_t key) {
  int64_t max_tau = self->settings->max_tau;
  normals_fill(key_child(key, KEY_CYCLE), self->direction, 2);
  pcg32 stream = pcg_from_key(key_child(key, KEY_ROUNDING));
  for (int i = MU; i <= TAU; i++)
    self->direction[i] *= sqrt(variance);
  for (int side = PLUS; side < ARMS; side++) {
    arm *line = &self->arms[side];
    double sign = side == PLUS ? 1 : -1;
    line->times.mu = clamp(
        round_at_random(exp(self->logs[MU] + sign * self->direction[MU]), &stream), 1, max_tau - 1);
    line->times.tau =
        clamp(round_at_random(exp(self->logs[TAU] + sign * self->direction[TAU]), &stream),
              line->times.mu + 1, max_tau);
  }
  self->generations = (int64_t)ceil(exp(self->logs[TAU] - self->logs[MU]) - 1e-9);
}

static void *create(const dsml_settings *settings, const void *start) {
  rdsa *self = allocate(1, sizeof *self);
  self->settings = settings;
  self->logs[MU] = log((double)settings->start.mu);
  self->logs[TAU] = log((double)settings->start.tau);
  self->noisy = true;
  for (int side = PLUS; side < ARMS; side++)
    arm_create(&self->arms[side], settings, start);
  return self;
}

static void destroy(void *state) {
  rdsa *self = state;
  for (int side = PLUS; side < ARMS; side++)
    arm_destroy(&self->arms[side]);
  free(self);
}

static void bind(void *state, archive *store, const void *answer) {
  rdsa *self = state;
  const simulator *system = self->settings->system;
  archive_reals(store, "tuner/log_mu_tau", self->logs, 2);
  archive_integer(store, "tuner/noisy", &self->noisy);
  archive_integer(store, "tuner/has_start_score", &self->has_start_score);
  mutation_bind(&self->arms[PLUS].mutation, store, "tuner/plus");
  mutation_bind(&self->arms[MINUS].mutation, store, "tuner/minus");
  /* Between cycles the rest is drawn by ask, and must not show in a checkpoint. */
  if (answer)
    memcpy(self->arms[PLUS].parent, answer, system->state_bytes);
  if (answer && !self->has_start_score)
    memcpy(self->arms[MINUS].parent, answer, system->state_bytes);
  if (!self->has_start_score)
    return;
  archive_reals(store, "tuner/direction", self->direction, 2);
  archive_real(store, "tuner/start_score", &self->start_score);
  bind_within(store, "tuner/generations", &self->generations, 1, INT64_MAX);
  archive_integer(store, "tuner/generation", &self->generation);
  arm_bind(&self->arms[PLUS], store, "tuner/plus");
  arm_bind(&self->arms[MINUS], store, "tuner/minus");
  state_bind(system, store, "tuner/minus/state", self->arms[MINUS].parent);
}

/* The mean of about m tau T fresh scores of an arm's parent; of one, if scores have no noise. */
static trial score_parent(rdsa *self, int side, uint64_t key) {
  double wanted =
      (double)self->settings->mutants * exp(self->logs[TAU]) * (double)self->generations;
  size_t scores = self->noisy ? (size_t)fmax(1, fmin(wanted, 1e9)) : 1;
  size_t each = (scores + MOST_STATE_SAMPLES - 1) / MOST_STATE_SAMPLES;
  trial_rule rule = {.key = key_child(key, KEY_SCORING + (uint64_t)side),
                     .scores = (int64_t)each,
                     .first_row = side};
  return trial_of_state(self->arms[side].parent, "tuner arm", rule, scores / each,
                        self->sums[side]);
}

static double take_score(rdsa *self, const trial *scored) {
  self->noisy = scored->drew;
  return trial_mark(scored, self->settings->system);
}

static bool cycle_is_over(const rdsa *self) {
  return self->has_start_score && self->generation >= self->generations;
}

static void ask(void *state, uint64_t key, trial_round *round) {
  rdsa *self = state;
  *round = (trial_round){self->trials, 0};
  if (!self->has_start_score)
    begin_cycle(self, key);
  bool remaking = self->arms[PLUS].winner >= 0 || self->arms[MINUS].winner >= 0;
  for (int side = PLUS; side < ARMS; side++) {
    self->asked[side] = !remaking || self->arms[side].winner >= 0;
    if (cycle_is_over(self))
      self->trials[round->count++] = score_parent(self, side, key);
    else if (self->asked[side])
      arm_ask(&self->arms[side], key_child(key, (uint64_t)side), &self->trials[round->count++]);
  }
  /* Measured afresh: the score that won the last cycle is biased upward. */
  if (!self->has_start_score)
    self->trials[round->count++] = score_parent(self, PLUS, key);
}

/* Keeps tau at least twice mu by moving both, so that tau's push downward still acts on mu. */
static void project(rdsa *self) {
  double *logs = self->logs, gap = log(2), top = log((double)self->settings->max_tau);
  double short_by = fmax(gap - (logs[TAU] - logs[MU]), 0);
  logs[MU] = fmin(fmax(logs[MU] - short_by / 2, 0), top - gap);
  logs[TAU] = fmin(fmax(logs[TAU] + short_by / 2, logs[MU] + gap), top);
}

/* No step changes a timescale by more than a factor of e, whatever the reward's units. */
static void update(rdsa *self, const double *end_scores) {
  double gains[ARMS];
  for (int side = PLUS; side < ARMS; side++)
    gains[side] = (end_scores[side] - self->start_score) /
                  ((double)self->generations * (double)self->arms[side].times.mu);
  double mean = (gains[PLUS] + gains[MINUS]) / 2;
  double slope = (gains[PLUS] - gains[MINUS]) / (2 * variance);
  double gradient[] = {slope * self->direction[MU] + mean, slope * self->direction[TAU] - mean};
  double square = (gradient[MU] * gradient[MU] + gradient[TAU] * gradient[TAU]) / 2;
  if (!isfinite(square) || square == 0)
    return;
  for (int i = MU; i <= TAU; i++)
    self->logs[i] += fmax(-1, fmin(self->settings->tuner_rate * gradient[i], 1));
  project(self);
}

static void end_cycle(rdsa *self) {
  double scores[] = {take_score(self, &self->trials[PLUS]), take_score(self, &self->trials[MINUS])};
  update(self, scores);
  bool minus_wins = scores[MINUS] > scores[PLUS];
  memcpy(self->arms[!minus_wins].parent, self->arms[minus_wins].parent,
         self->settings->system->state_bytes);
  self->generation = 0;
  self->has_start_score = false;
}

static generation_scores scores_of_both(const rdsa *self) {
  const generation_scores *plus = &self->arms[PLUS].scores, *minus = &self->arms[MINUS].scores;
  generation_scores both = isnan(plus->best) ? *minus : *plus;
  both.non_finite = plus->non_finite + minus->non_finite;
  return both;
}

static void tell(void *state, uint64_t key, outcome *result) {
  rdsa *self = state;
  double mu = exp(self->logs[MU]), tau = exp(self->logs[TAU]);
  if (cycle_is_over(self)) {
    end_cycle(self);
  } else {
    const trial *next = self->trials;
    bool over = true;
    for (int side = PLUS; side < ARMS; side++)
      if (self->asked[side])
        over &= arm_tell(&self->arms[side], next++);
    if (!self->has_start_score)
      self->start_score = take_score(self, next);
    self->has_start_score = true;
    /* A cycle's last generation ends only once the better arm is known. */
    if (!over || ++self->generation == self->generations)
      return;
  }
  generation_scores scores = scores_of_both(self);
  report_generation(&scores, mu, tau, result);
}

static const void *answer(void *state) {
  return ((rdsa *)state)->arms[PLUS].parent;
}

static void go_back(void *state, uint64_t key, const void *ancestor) {
  rdsa *self = state;
  for (int side = PLUS; side < ARMS; side++)
    arm_set_parent(&self->arms[side], ancestor);
  self->generation = 0;
  self->has_start_score = false;
}

const tuner rdsa_tuner = {bytes, create, destroy, bind, ask, tell, answer, go_back};
