/* The default tuner. The timescales in use are raced against one challenger at a time, and give way
 * if it gains more for the same cost. A move that won is tried again at once. While the holder
 * keeps gaining, races grow rarer; while it does not, challengers come from further afield. Scores
 * enter only as ratios of differences, so the reward's scale and origin do not matter. With the
 * job's `parallel` the cost is the critical path, and the mutants are tuned too. */
#include "base/pcg.h"
#include "dsml/race.h"
#include "dsml/verdict.h"
#include "dsml/width.h"

#include <stdlib.h>

enum { KEY_CHALLENGER = RACE_KEYS };

/* The powers of a random factor that multiply mu, tau and the mutants. */
static const int moves[][3] = {{0, -1, 0}, {-1, -1, 0}, {1, 1, 0},  {-1, 0, 0},
                               {0, 1, 0},  {1, 0, 0},   {0, 0, -1}, {0, 0, 1}};
enum { TIMESCALE_MOVES = 6 };

/* On a lag, each race follows a probe of whether the lag is still there, which lasts a generation
 * if it is. */
enum { USUAL_RACE, REMATCH, PROBE };

typedef struct {
  timescales times;
  size_t mutants;
} entrant;

typedef struct {
  race race;
  int64_t move;      /* the latest, or the next between races */
  int64_t from_afar; /* whether the challenger was drawn from anywhere, and not by a move */
  int64_t stalled;   /* whether the holder gained nothing in the last race that it won */
  int64_t losses;    /* by challengers, lately */
  int64_t next_race; /* the run's cost at which it starts, or if it seeks speed started */
  double last_start; /* the mark at which the last race began */
  int64_t kind;      /* of the race that is on, or was last */
  race_terms terms;
} challenge;

static int64_t move_count(const challenge *self) {
  return self->race.settings->tunes_mutants ? (int64_t)COUNT_OF(moves) : TIMESCALE_MOVES;
}

static double bytes(const dsml_settings *settings) {
  return race_bytes(settings, CHALLENGE_ARMS);
}

static void *create(const dsml_settings *settings, const void *start) {
  challenge *self = allocate(1, sizeof *self);
  race_create(&self->race, settings, CHALLENGE_ARMS, start);
  self->last_start = -INFINITY;
  return self;
}

static void destroy(void *state) {
  race_destroy(&((challenge *)state)->race);
  free(state);
}

static void bind(void *state, archive *store, const void *answer) {
  challenge *self = state;
  race_bind(&self->race, store, answer);
  archive_integer(store, "tuner/move", &self->move);
  archive_integer(store, "tuner/from_afar", &self->from_afar);
  archive_integer(store, "tuner/stalled", &self->stalled);
  archive_integer(store, "tuner/losses", &self->losses);
  archive_integer(store, "tuner/next_race", &self->next_race);
  archive_real(store, "tuner/last_start", &self->last_start);
  archive_real(store, "tuner/grace", &self->terms.grace);
  archive_real(store, "tuner/usual_fall", &self->terms.usual_fall);
  if (self->race.settings->probes_lag) {
    archive_integer(store, "tuner/lag", &self->terms.lag);
    archive_integer(store, "tuner/kind", &self->kind);
  }
  if (self->move < 0 || self->move >= move_count(self))
    archive_reject(store, "tuner/move");
  if (self->losses < 0 || self->losses > INT32_MAX)
    archive_reject(store, "tuner/losses");
}

/* Even in log mu and log tau, with a share for the evolution strategy at tau = mu. */
static timescales draw_anywhere(const race *track, double dearest, pcg32 *stream) {
  const dsml_settings *settings = track->settings;
  double longest = dearest / (double)(settings->seeks_speed ? PATH_PER_STEP : settings->mutants);
  double mu = pow(longest, pcg_uniform(stream));
  bool looks_ahead = pcg_uniform(stream) > 0.25;
  return race_round(track, mu, looks_ahead ? 1.5 * mu * pow(longest, pcg_uniform(stream)) : mu);
}

/* Tuned mutants fill the ranks in whole waves: as many as the holder's, times a factor. */
static entrant with_mutants(const race *track, timescales times, double factor) {
  const dsml_settings *settings = track->settings;
  const arm *holder = &track->arms[HOLDER];
  if (!settings->tunes_mutants)
    return (entrant){times, settings->mutants};
  double waves = factor * (double)waves_for(settings, holder->times, arm_mutants(holder));
  size_t most = MOST_TUNED_CELLS / offspring_futures(settings, times);
  return (entrant){
      times,
      larger(smaller(filling_mutants(settings, times, (int64_t)fmax(round(waves), 1)), most), 1)};
}

/* By a factor from 1.5 to 8, and most often about 2. */
static entrant draw_nearby(const race *track, const int *move, pcg32 *stream) {
  double first = pcg_uniform(stream), factor = pow(2, 0.6 + 2.4 * first * pcg_uniform(stream));
  timescales held = track->arms[HOLDER].times;
  timescales times = race_round(track, (double)held.mu * pow(factor, move[0]),
                                (double)held.tau * pow(factor, move[1]));
  return with_mutants(track, times, pow(factor, move[2]));
}

static double dearest_generation(const race *track) {
  double run = (double)track->cost, held = (double)track->generation_costs[HOLDER];
  return track->settings->seeks_speed ? fmax(run / 20, 3 * held) : fmax(run / 100, 2 * held);
}

static void begin_race(challenge *self, uint64_t key) {
  race *track = &self->race;
  pcg32 stream = pcg_from_key(key_child(key, KEY_CHALLENGER));
  entrant held = {track->arms[HOLDER].times, arm_mutants(&track->arms[HOLDER])};
  self->kind = self->terms.lag && self->kind != PROBE ? PROBE : USUAL_RACE;
  if (self->kind == PROBE) {
    int64_t least = track->settings->least_mu;
    race_begin(track, (timescales[]){held.times, {least, least}});
    return;
  }
  double dearest = dearest_generation(track);
  self->from_afar = pcg_uniform(&stream) < (self->stalled ? 0.5 : 0.15);
  self->terms.grace = pow(8, -pcg_uniform(&stream));
  for (int tries = 0; tries < 20; tries++) {
    entrant rival = self->from_afar ? with_mutants(track, draw_anywhere(track, dearest, &stream), 1)
                                    : draw_nearby(track, moves[self->move], &stream);
    if (!self->from_afar && rival.times.tau - rival.times.mu < self->terms.lag)
      rival.times =
          race_round(track, (double)rival.times.mu, (double)(rival.times.mu + self->terms.lag));
    if ((rival.times.mu != held.times.mu || rival.times.tau != held.times.tau ||
         rival.mutants != held.mutants) &&
        (double)arm_cost(track->settings, rival.times, rival.mutants) <= dearest) {
      arm_set_mutants(&track->arms[CHALLENGER], rival.mutants);
      if (track->settings->seeks_speed)
        self->next_race = track->cost;
      race_begin(track, (timescales[]){held.times, rival.times});
      return;
    }
    self->move = (self->move + !self->from_afar) % move_count(self);
  }
}

/* How long a holder that is gaining runs alone. One that seeks speed goes by how long the race held
 * it up, so a challenger that fits on idle ranks is followed at once by the next. */
static double rest_after(const challenge *self) {
  const race *track = &self->race;
  const double losses = (double)self->losses, spent = (double)track->now.spent[CHALLENGER];
  /* On a lag a short race shows little, so those are rare. */
  double on_a_lag = fmin(32 * spent, 1000 * (double)track->generation_costs[HOLDER]);
  if (track->settings->probes_lag)
    return fmax(fmin(fmax(losses / 4, 3), 5) * spent, self->terms.lag ? on_a_lag : 0);
  if (!track->settings->seeks_speed)
    return fmin(losses / 4, 4) * spent;
  return fmin(4 * losses, 16) *
         fmax((double)(track->cost - self->next_race - track->now.spent[HOLDER]), 0);
}

static void end_race(challenge *self, size_t winner) {
  race *track = &self->race;
  double fall = self->last_start - track->now.start_mark;
  if (isfinite(fall))
    self->terms.usual_fall += (fmax(fall, 0) - self->terms.usual_fall) / 10;
  self->last_start = track->now.start_mark;

  bool held = winner == HOLDER;
  self->stalled = held && !holder_rose(track);
  self->losses = held ? self->losses + 1 : self->losses / 2;
  self->move = (self->move + (held && !self->from_afar)) % move_count(self);
  self->next_race = track->cost + (held && !self->stalled ? (int64_t)rest_after(self) : 0);
  self->kind = USUAL_RACE;
  timescales won = track->arms[winner].times;
  self->terms.lag = held || self->terms.lag < won.tau - won.mu ? self->terms.lag : won.tau - won.mu;
  race_end(track, winner, won);
}

static void ask(void *state, uint64_t key, trial_round *round) {
  race_ask(&((challenge *)state)->race, key, round);
}

/* A look ahead compares two states, so a challenger on a lag has to show twice that it was no luck.
 */
static void judge_ahead(challenge *self) {
  race *track = &self->race;
  size_t winner = (size_t)verdict_ahead(track);
  if (winner == HOLDER || !self->terms.lag || self->kind == REMATCH) {
    end_race(self, winner);
    return;
  }
  self->kind = REMATCH;
  arm_set_parent(&track->arms[HOLDER], track->arms[CHALLENGER].parent);
  race_begin(track, (timescales[]){track->arms[HOLDER].times, track->arms[CHALLENGER].times});
}

static void judge(challenge *self) {
  race *track = &self->race;
  if (track->now.look_ahead) {
    judge_ahead(self);
    return;
  }
  int winner = race_verdict(track, &self->terms);
  if (winner != UNDECIDED &&
      !(track->now.look_ahead = steps_to_look_ahead(track, &self->terms, winner)))
    end_race(self, (size_t)winner);
}

/* Whether, before any race, all mutants score alike: the reward has yet to see what they did. */
static bool is_blind(const challenge *self) {
  const race *track = &self->race;
  const dsml_settings *settings = track->settings;
  return (settings->seeks_speed || settings->probes_lag) && !race_is_on(track) &&
         !self->next_race && track->arms[HOLDER].scores.spread == 0;
}

/* False if the reward may as well be constant. */
static bool look_further(challenge *self) {
  race *track = &self->race;
  const int64_t longest_try = track->settings->seeks_speed ? 1000 : 64;
  timescales held = track->arms[HOLDER].times;
  bool may = 2 * held.tau <= longest_try && 2 * held.tau <= track->settings->max_tau;
  self->terms.lag = may && track->settings->probes_lag ? held.tau : 0;
  if (!may)
    return false;
  entrant next = with_mutants(
      track, (timescales){held.tau > held.mu ? 2 * held.mu : held.mu, 2 * held.tau}, 1);
  arm_set_mutants(&track->arms[HOLDER], next.mutants);
  race_end(track, HOLDER, next.times);
  return true;
}

static void end_probe(challenge *self) {
  race *track = &self->race;
  if (track->arms[CHALLENGER].scores.spread > 0) {
    self->terms.lag = 0;
    self->kind = USUAL_RACE;
  } else {
    race_end(track, HOLDER, track->arms[HOLDER].times);
  }
}

static void tell(void *state, uint64_t key, outcome *result) {
  challenge *self = state;
  race *track = &self->race;
  if (race_tell(track, result))
    judge(self);
  else if (self->kind == PROBE && race_is_on(track) && track->now.spent[CHALLENGER])
    end_probe(self);
  else if (result->generation && !(is_blind(self) && look_further(self)) && !race_is_on(track) &&
           track->cost >= self->next_race)
    begin_race(self, key);
}

static const void *answer(void *state) {
  return ((challenge *)state)->race.arms[HOLDER].parent;
}

/* A race goes on, so that timescales which lead to such ends lose by it. */
static void go_back(void *state, uint64_t key, const void *ancestor) {
  arm_set_parent(&((challenge *)state)->race.arms[HOLDER], ancestor);
}

const tuner challenge_tuner = {bytes, create, destroy, bind, ask, tell, answer, go_back};
