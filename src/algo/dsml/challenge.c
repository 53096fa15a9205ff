/* The default tuner. The timescales in use are raced against one challenger at a time, and give way
 * if it gains more for the same cost. A move that won is tried again at once. While the holder
 * keeps gaining, races grow rarer; while it does not, challengers come from further afield. Scores
 * enter only as ratios of differences, so the reward's scale and origin do not matter. */
#include "algo/dsml/race.h"
#include "algo/dsml/verdict.h"
#include "base/pcg.h"

#include <stdlib.h>

enum { KEY_CHALLENGER = RACE_KEYS };

/* The powers of a random factor that multiply mu and tau. */
static const int moves[][2] = {{0, -1}, {-1, -1}, {1, 1}, {-1, 0}, {0, 1}, {1, 0}};
enum { MOVES = COUNT_OF(moves) };

typedef struct {
  race race;
  int64_t move;      /* the latest, or the next between races */
  int64_t from_afar; /* whether the challenger was drawn from anywhere, and not by a move */
  int64_t stalled;   /* whether the holder gained nothing in the last race that it won */
  int64_t losses;    /* by challengers, lately */
  int64_t next_race; /* the run's cost at which it starts */
  double last_start; /* the mark at which the last race began */
  race_terms terms;
} challenge;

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
  if (self->move < 0 || self->move >= MOVES)
    archive_reject(store, "tuner/move");
  if (self->losses < 0 || self->losses > INT32_MAX)
    archive_reject(store, "tuner/losses");
}

/* Even in log mu and log tau, with a share for the evolution strategy at tau = mu. */
static timescales draw_anywhere(const race *track, double dearest, pcg32 *stream) {
  double longest = dearest / (double)track->settings->mutants;
  double mu = pow(longest, pcg_uniform(stream));
  bool looks_ahead = pcg_uniform(stream) > 0.25;
  return race_round(track, mu, looks_ahead ? 1.5 * mu * pow(longest, pcg_uniform(stream)) : mu);
}

/* By a factor from 1.5 to 8, and most often about 2. */
static timescales draw_nearby(const race *track, const int *move, pcg32 *stream) {
  double first = pcg_uniform(stream), factor = pow(2, 0.6 + 2.4 * first * pcg_uniform(stream));
  timescales held = track->arms[HOLDER].times;
  return race_round(track, (double)held.mu * pow(factor, move[0]),
                    (double)held.tau * pow(factor, move[1]));
}

static void begin_race(challenge *self, uint64_t key) {
  race *track = &self->race;
  pcg32 stream = pcg_from_key(key_child(key, KEY_CHALLENGER));
  timescales held = track->arms[HOLDER].times;
  double dearest = fmax((double)track->cost / 100, 2 * (double)track->generation_costs[HOLDER]);
  self->from_afar = pcg_uniform(&stream) < (self->stalled ? 0.5 : 0.15);
  self->terms.grace = pow(8, -pcg_uniform(&stream));
  for (int tries = 0; tries < 20; tries++) {
    timescales rival = self->from_afar ? draw_anywhere(track, dearest, &stream)
                                       : draw_nearby(track, moves[self->move], &stream);
    if ((rival.mu != held.mu || rival.tau != held.tau) &&
        (double)arm_cost(track->settings, rival) <= dearest) {
      race_begin(track, (timescales[]){held, rival});
      return;
    }
    self->move = (self->move + !self->from_afar) % MOVES;
  }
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
  self->move = (self->move + (held && !self->from_afar)) % MOVES;
  double rest = held && !self->stalled ? fmin((double)self->losses / 4, 4) : 0;
  self->next_race = track->cost + (int64_t)(rest * (double)track->now.spent[CHALLENGER]);
  race_end(track, winner, track->arms[winner].times);
}

static void ask(void *state, uint64_t key, trial_round *round) {
  race_ask(&((challenge *)state)->race, key, round);
}

static void tell(void *state, uint64_t key, outcome *result) {
  challenge *self = state;
  race *track = &self->race;
  if (race_tell(track, result)) {
    int winner = race_verdict(track, &self->terms);
    if (winner != UNDECIDED)
      end_race(self, (size_t)winner);
  } else if (result->generation && !race_is_on(track) && track->cost >= self->next_race) {
    begin_race(self, key);
  }
}

static const void *answer(void *state) {
  return ((challenge *)state)->race.arms[HOLDER].parent;
}

const tuner challenge_tuner = {bytes, create, destroy, bind, ask, tell, answer};
