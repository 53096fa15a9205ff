/* The tuner that joins the two papers: conjugate natural selection on (log mu, log tau). Samples of
 * a Gaussian race its mean at equal cost, and their ranks give a natural-gradient step:
 *
 *   mean += rate sum w d        covariance += rate / 4 sum w (d d' - covariance)
 *
 * where d is a sample less the mean. */
#include "base/noise.h"
#include "base/pcg.h"
#include "dsml/race.h"

#include <stdlib.h>

enum { SAMPLES = RACE_MOST_ARMS - 1 };
enum { MU, TAU };
enum { KEY_SAMPLES = RACE_KEYS };
static const double rank_weights[SAMPLES] = {0.75, 0.25, 0, 0};
/* The floor keeps it able to follow a change, and the ceiling bounds a sample's cost. */
static const double least_variance = 0.4, most_variance = 2;

typedef struct {
  race race;
  double mean[2], covariance[2][2];
  double offsets[SAMPLES][2]; /* of this race's samples from the mean */
  int64_t next_race;          /* the run's cost at which it starts */
} gaussian;

static double bytes(const dsml_settings *settings) {
  return race_bytes(settings, 1 + SAMPLES);
}

static void *create(const dsml_settings *settings, const void *start) {
  gaussian *self = allocate(1, sizeof *self);
  race_create(&self->race, settings, 1 + SAMPLES, start);
  self->mean[MU] = log((double)settings->start.mu);
  self->mean[TAU] = log((double)settings->start.tau);
  self->covariance[MU][MU] = self->covariance[TAU][TAU] = 1;
  return self;
}

static void destroy(void *state) {
  race_destroy(&((gaussian *)state)->race);
  free(state);
}

static void bind(void *state, archive *store, const void *answer) {
  gaussian *self = state;
  race_bind(&self->race, store, answer);
  archive_reals(store, "cns/mean", self->mean, 2);
  archive_bind(store, "cns/covariance", DSML_F64, 2, (size_t[]){2, 2}, self->covariance);
  archive_bind(store, "tuner/offsets", DSML_F64, 2, (size_t[]){SAMPLES, 2}, self->offsets);
  archive_integer(store, "tuner/next_race", &self->next_race);
}

static timescales timescales_at(const gaussian *self, const double *offset) {
  return race_round(&self->race, exp(self->mean[MU] + offset[MU]),
                    exp(self->mean[TAU] + offset[TAU]));
}

static void begin_race(gaussian *self, uint64_t key) {
  double normals[2 * SAMPLES];
  normals_fill(key_child(key, KEY_SAMPLES), normals, COUNT_OF(normals));
  double first = sqrt(self->covariance[MU][MU]), cross = self->covariance[MU][TAU] / first;
  double second = sqrt(self->covariance[TAU][TAU] - cross * cross);
  timescales entrants[1 + SAMPLES] = {self->race.arms[0].times};
  for (size_t i = 0; i < SAMPLES; i++) {
    self->offsets[i][MU] = first * normals[2 * i];
    self->offsets[i][TAU] = cross * normals[2 * i] + second * normals[2 * i + 1];
    entrants[1 + i] = timescales_at(self, self->offsets[i]);
  }
  race_begin(&self->race, entrants);
}

/* By the sum of its marks; of two that tie, the cheaper is ahead. */
static size_t rank_of(const race *track, size_t sample) {
  size_t rank = 0, own = 1 + sample;
  for (size_t other = 1; other <= SAMPLES; other++) {
    double lead = 0;
    for (size_t lap = 0; lap < race_laps(track); lap++)
      lead += track->now.laps[lap][other] - track->now.laps[lap][own];
    int64_t saving = track->generation_costs[own] - track->generation_costs[other];
    rank += lead > 0 || (!(lead < 0) && (saving > 0 || (saving == 0 && other < own)));
  }
  return rank;
}

/* The mean may pass a little below mu = 1, so that most samples can lie on it. */
static void keep_in_bounds(gaussian *self) {
  const double margin = 0.5, most_correlation = 0.5;
  double top = log((double)self->race.settings->max_tau), (*c)[2] = self->covariance;
  self->mean[MU] = fmin(fmax(self->mean[MU], -margin), top);
  self->mean[TAU] = fmin(fmax(self->mean[TAU], fmax(self->mean[MU], 0)), top);
  for (int i = MU; i <= TAU; i++)
    c[i][i] = fmin(fmax(c[i][i], least_variance), most_variance);
  double most = most_correlation * sqrt(c[MU][MU] * c[TAU][TAU]);
  c[MU][TAU] = c[TAU][MU] = fmin(fmax(c[MU][TAU], -most), most);
}

static void end_race(gaussian *self) {
  race *track = &self->race;
  double rate = track->settings->tuner_rate, scatter[2][2] = {{0}};
  for (size_t sample = 0; sample < SAMPLES; sample++) {
    double weight = rank_weights[rank_of(track, sample)];
    const double *offset = self->offsets[sample];
    for (int i = MU; i <= TAU; i++) {
      self->mean[i] += rate * weight * offset[i];
      for (int j = MU; j <= TAU; j++)
        scatter[i][j] += weight * offset[i] * offset[j];
    }
  }
  for (int i = MU; i <= TAU; i++)
    for (int j = MU; j <= TAU; j++)
      self->covariance[i][j] += rate / 4 * (scatter[i][j] - self->covariance[i][j]);
  keep_in_bounds(self);
  /* The run goes on alone for half of what the race cost. */
  self->next_race = track->cost + (1 + SAMPLES) * track->now.spent[0] / 2;
  size_t leader = 0;
  for (size_t i = 1; i <= SAMPLES; i++)
    leader = track->now.latest_marks[i] > track->now.latest_marks[leader] ? i : leader;
  race_end(track, leader, timescales_at(self, (double[]){0, 0}));
}

static void ask(void *state, uint64_t key, trial_round *round) {
  race_ask(&((gaussian *)state)->race, key, round);
}

static void tell(void *state, uint64_t key, outcome *result) {
  gaussian *self = state;
  race *track = &self->race;
  if (race_tell(track, result) && 4 * track->now.legs >= track->now.usual_legs)
    end_race(self);
  else if (result->generation && !race_is_on(track) && track->cost >= self->next_race)
    begin_race(self, key);
}

static const void *answer(void *state) {
  return ((gaussian *)state)->race.arms[0].parent;
}

static void go_back(void *state, uint64_t key, const void *ancestor) {
  arm_set_parent(&((gaussian *)state)->race.arms[0], ancestor);
}

const tuner gaussian_tuner = {bytes, create, destroy, bind, ask, tell, answer, go_back};
