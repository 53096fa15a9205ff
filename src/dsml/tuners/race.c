/* The default tuner: the timescales in use, the holder, race one challenger at a time.
 *
 *   ALONE          the holder runs a generation
 *                  if all mutants tie before any race, the reward lags: double tau, and stay
 *                  if its rest is over, draw a challenger, and give it the holder's parent
 *   SCORING_START  score that parent
 *   RUNNING_LEG    both arms run generations, until each has spent a leg's cost
 *   SCORING_LEG    score both parents on the same noise
 *                  without a verdict, run another leg
 *                  if the leader may only have collected a lagging reward sooner, look ahead
 *   LOOKING_AHEAD  run both parents on without selection, and compare them there
 *                  on a lag, a challenger that leads there must also win a rematch
 *   then           the winner's timescales and parent go on ALONE
 *                  a holder that won, and is gaining, rests for some times the race's length
 *
 * On a known lag each race follows a lag test, whose challenger is the (1, lambda) evolution
 * strategy. If its mutants tie, the lag is still there and the test ends; if not, the race goes on.
 *
 * Scores enter only as ratios of differences, so the reward's scale and origin do not matter. */
#include "dsml/tuners/race.h"

#include "dsml/critical_path.h"

#include <stdlib.h>

/* Children of a round's key, beyond the arms' own. */
enum { KEY_SCORING = 5, KEY_CHALLENGER };
enum { FEWEST_USUAL_LEGS = 4, MOST_USUAL_LEGS = 32 };
enum { LEG_COST_PER_SCORE = 16 }; /* noisy parents are scored for this fraction of a leg's cost */
enum { FALL_MEMORY = 10 };        /* the races over which usual_fall is a mean */
/* The tau at which a reward that has told no mutants apart is taken to be constant. */
enum { LONGEST_LAG = 64, LONGEST_LAG_FOR_SPEED = 1000 };

static void price_arms(race *self) {
  for (size_t i = 0; i < RACE_ARMS; i++)
    self->generation_costs[i] =
        arm_cost(self->settings, self->arms[i].times, arm_mutants(&self->arms[i]));
}

/* Arms keep abreast in cost, side by side where they can, so that a run may stop soon anywhere in
 * a race. Each ends a leg after the generation that is nearest to the leg's end. */
static race_phase plan_leg(race *self) {
  const race_progress *now = &self->now;
  int64_t leg_end = (now->legs + 1) * now->leg_cost, soonest = INT64_MAX;
  for (size_t i = 0; i < RACE_ARMS; i++) {
    int64_t cost = self->generation_costs[i];
    self->runs[i] = now->spent[i] + cost / 2 < leg_end;
    if (self->runs[i] && now->spent[i] + cost < soonest)
      soonest = now->spent[i] + cost;
  }
  for (size_t i = 0; i < RACE_ARMS; i++)
    self->runs[i] &= now->spent[i] < soonest;
  return soonest < INT64_MAX ? RUNNING_LEG : SCORING_LEG;
}

/* After N of its costliest generations, a run affords a race of N^(2/3) / 2 of them: races grow
 * longer, to resolve small and slow differences, and more frequent, to follow change. */
static race_phase begin_race(race *self, timescales rival) {
  arm_set_parent(&self->arms[CHALLENGER], self->arms[HOLDER].parent);
  self->arms[CHALLENGER].times = rival;
  for (arm *line = self->arms; line < self->arms + RACE_ARMS; line++) {
    line->scores = (generation_scores){0};
    line->winner = -1;
    line->winner_key = 0;
  }
  price_arms(self);
  const int64_t *costs = self->generation_costs;
  int64_t costliest = costs[costs[CHALLENGER] > costs[HOLDER] ? CHALLENGER : HOLDER];
  double generations = pow((double)self->cost / (double)costliest, 2.0 / 3) / 2;
  double per_leg = ceil(generations / MOST_USUAL_LEGS);
  self->now = (race_progress){.leg_cost = costliest * (int64_t)per_leg,
                              .usual_legs = (int64_t)fmax(generations / per_leg, FEWEST_USUAL_LEGS),
                              .legs_per_lap = 1};
  return SCORING_START;
}

static race_phase go_on_with(race *self, entrant chosen) {
  self->arms[HOLDER].times = chosen.times;
  arm_set_mutants(&self->arms[HOLDER], chosen.mutants);
  self->generation_costs[HOLDER] = arm_cost(self->settings, chosen.times, chosen.mutants);
  return ALONE;
}

/* The cost for which a holder that is gaining runs alone: longer, the more challengers have lost.
 */
static double rest_after(const race *self) {
  const double per_loss = 0.25, longest = 4, shortest_if_testing = 3, longest_if_testing = 5;
  const double on_a_lag = 32, generations_on_a_lag = 1000, for_speed = 16;
  double races = per_loss * (double)self->losses, spent = (double)self->now.spent[CHALLENGER];
  /* What counts for speed is the delay, so a challenger that fits on idle ranks earns no rest. */
  if (self->settings->seeks_speed)
    return for_speed * fmin(races, 1) *
           fmax((double)(self->cost - self->next_race - self->now.spent[HOLDER]), 0);
  if (!self->settings->tests_lag)
    return fmin(races, longest) * spent;
  double rest = fmin(fmax(races, shortest_if_testing), longest_if_testing) * spent;
  /* On a lag a short race shows little, so those are rare. */
  double most = generations_on_a_lag * (double)self->generation_costs[HOLDER];
  return self->lag ? fmax(rest, fmin(on_a_lag * spent, most)) : rest;
}

/* A move that won is tried again at once. */
static race_phase end_race(race *self, int winner) {
  const arm *won = &self->arms[winner];
  double fall = self->last_start - self->now.start_mark;
  if (isfinite(fall))
    self->usual_fall += (fmax(fall, 0) - self->usual_fall) / FALL_MEMORY;
  self->last_start = self->now.start_mark;
  bool held = winner == HOLDER;
  self->stalled = held && !holder_rose(self);
  self->losses = held ? self->losses + 1 : self->losses / 2;
  self->move = (self->move + (held && !self->from_afar)) % challenger_moves(self->settings);
  self->next_race = self->cost + (held && !self->stalled ? (int64_t)rest_after(self) : 0);
  self->purpose = FIRST_MATCH;
  if (!held && won->times.tau - won->times.mu < self->lag)
    self->lag = won->times.tau - won->times.mu;
  arm_set_parent(&self->arms[HOLDER], won->parent);
  return go_on_with(self, (entrant){won->times, arm_mutants(won)});
}

/* Doubles the timescales while the reward has yet to see what the mutants did. */
static bool reach_for_lag(race *self) {
  const dsml_settings *settings = self->settings;
  timescales held = self->arms[HOLDER].times;
  bool all_tie = self->arms[HOLDER].scores.spread == 0;
  if (!all_tie || self->next_race || !(settings->seeks_speed || settings->tests_lag))
    return false;
  bool may = 2 * held.tau <= (settings->seeks_speed ? LONGEST_LAG_FOR_SPEED : LONGEST_LAG) &&
             2 * held.tau <= settings->max_tau;
  self->lag = may && settings->tests_lag ? held.tau : 0;
  timescales longer = {held.tau > held.mu ? 2 * held.mu : held.mu, 2 * held.tau};
  if (may)
    go_on_with(self, entrant_at(self, longer, 1));
  return may;
}

static race_phase after_generation_alone(race *self, uint64_t key) {
  const dsml_settings *settings = self->settings;
  if (reach_for_lag(self) || self->cost < self->next_race)
    return ALONE;
  self->purpose = self->lag && self->purpose != LAG_TEST ? LAG_TEST : FIRST_MATCH;
  if (self->purpose == LAG_TEST)
    return begin_race(self, (timescales){settings->least_mu, settings->least_mu});
  entrant rival;
  if (!challenger_draw(self, pcg_from_key(key_child(key, KEY_CHALLENGER)), &rival))
    return ALONE;
  arm_set_mutants(&self->arms[CHALLENGER], rival.mutants);
  if (settings->seeks_speed)
    self->next_race = self->cost;
  return begin_race(self, rival.times);
}

static race_phase after_round_of_leg(race *self) {
  if (self->purpose == LAG_TEST && self->now.spent[CHALLENGER]) {
    if (!(self->arms[CHALLENGER].scores.spread > 0))
      return ALONE;
    self->lag = 0;
    self->purpose = FIRST_MATCH;
  }
  return plan_leg(self);
}

static void merge_laps(race_progress *now) {
  for (size_t lap = 0; lap < RACE_LAPS; lap++)
    for (size_t i = 0; i < RACE_ARMS; i++)
      now->laps[lap][i] =
          lap < RACE_LAPS / 2 ? (now->laps[2 * lap][i] + now->laps[2 * lap + 1][i]) / 2 : 0;
  now->legs_per_lap *= 2;
}

static race_phase after_leg(race *self) {
  race_progress *now = &self->now;
  if (race_laps(self) == RACE_LAPS)
    merge_laps(now);
  for (size_t i = 0; i < RACE_ARMS; i++)
    now->laps[race_laps(self)][i] +=
        trial_mark(&self->trials[i], self->settings->system) / (double)now->legs_per_lap;
  int leader = ++now->legs % now->legs_per_lap ? UNDECIDED : verdict_after_lap(self);
  if (leader == UNDECIDED)
    return plan_leg(self);
  now->look_ahead = verdict_look_ahead(self, leader);
  return now->look_ahead ? LOOKING_AHEAD : end_race(self, leader);
}

/* A look compares only two states, so on a lag a challenger must show twice that it was no luck. */
static race_phase after_look(race *self) {
  int winner = verdict_after_look(self);
  if (winner == HOLDER || !self->lag || self->purpose == REMATCH)
    return end_race(self, winner);
  self->purpose = REMATCH;
  arm_set_parent(&self->arms[HOLDER], self->arms[CHALLENGER].parent);
  return begin_race(self, self->arms[CHALLENGER].times);
}

/* The history follows the holder. */
static void tell_arm(race *self, size_t index, const trial *work, outcome *result) {
  if (!arm_tell(&self->arms[index], work))
    return;
  self->cost += self->settings->seeks_speed ? 0 : self->generation_costs[index];
  self->now.spent[index] += self->generation_costs[index];
  if (index != HOLDER)
    return;
  report_arm(&self->arms[HOLDER], result);
  result->columns[COLUMN_MUTANTS] = (double)arm_mutants(&self->arms[HOLDER]);
  result->columns[COLUMN_PATH] = (double)self->cost / PATH_PER_STEP;
}

static race_phase next_phase(race *self, uint64_t key, outcome *result) {
  const trial *work = self->trials;
  switch ((race_phase)self->phase) {
  case ALONE:
    tell_arm(self, HOLDER, work, result);
    return result->generation ? after_generation_alone(self, key) : ALONE;
  case SCORING_START:
    self->noisy = work[HOLDER].drew;
    self->now.start_mark = trial_mark(work, self->settings->system);
    return plan_leg(self);
  case RUNNING_LEG:
    for (size_t i = 0; i < RACE_ARMS; i++)
      if (self->runs[i])
        tell_arm(self, i, work++, result);
    return after_round_of_leg(self);
  case SCORING_LEG:
    self->noisy = work[HOLDER].drew || work[CHALLENGER].drew;
    return after_leg(self);
  case LOOKING_AHEAD:
    break;
  }
  return after_look(self);
}

static void tell(void *state, uint64_t key, outcome *result) {
  race *self = state;
  /* Arms share a round, so what one runs on ranks that the other leaves idle takes no time. */
  if (self->settings->seeks_speed)
    self->cost += round_path(self->settings, &self->round);
  else if (self->phase != ALONE && self->phase != RUNNING_LEG)
    self->cost += round_cost(&self->round);
  self->phase = next_phase(self, key, result);
}

/* Scores an arm's parent, where it stands or some steps ahead. Columns run side by side. */
static trial score_parent(race *self, size_t index, uint64_t key) {
  const dsml_settings *settings = self->settings;
  size_t columns = 1, scores = 1,
         ranks = smaller(settings->parallel / RACE_ARMS, RACE_SAMPLE_COLUMNS);
  double afforded = (double)self->now.leg_cost / LEG_COST_PER_SCORE;
  if (self->phase == LOOKING_AHEAD) {
    columns = larger(ranks, 2); /* for a standard error */
  } else if (self->noisy && settings->seeks_speed) {
    columns = larger(ranks, 1);
    scores = larger((size_t)(afforded / (PATH_PER_STEP * settings->score_time)), 1);
  } else if (self->noisy) {
    columns = smaller(larger((size_t)afforded, 1), RACE_SAMPLE_COLUMNS);
    scores = larger((size_t)afforded / columns, 1);
  }
  trial_rule rule = {.key = key_child(key, KEY_SCORING),
                     .scores = (int64_t)scores,
                     .shared_noise = true,
                     .first_row = (int64_t)index};
  trial work =
      trial_of_state(self->arms[index].parent, "tuner arm", rule, columns, self->sums[index]);
  for (size_t column = 0; column < columns; column++)
    self->lengths[column] = self->now.look_ahead;
  work.lengths = self->lengths;
  return work;
}

static void ask(void *state, uint64_t key, trial_round *round) {
  race *self = state;
  size_t count = 0, arms = self->phase == ALONE || self->phase == SCORING_START ? 1 : RACE_ARMS;
  for (size_t i = 0; i < arms; i++)
    if (self->phase == ALONE)
      arm_ask(&self->arms[i], key, &self->trials[count++]);
    else if (self->phase != RUNNING_LEG)
      self->trials[count++] = score_parent(self, i, key);
    else if (self->runs[i])
      arm_ask(&self->arms[i], key_child(key, i), &self->trials[count++]);
  *round = self->round = (trial_round){self->trials, count};
}

static double bytes(const dsml_settings *settings) {
  return RACE_ARMS * arm_bytes(settings, (timescales){1, settings->max_tau});
}

static void *create(const dsml_settings *settings, const void *start) {
  race *self = allocate(1, sizeof *self);
  *self = (race){settings, .noisy = true, .last_start = -INFINITY};
  for (size_t i = 0; i < RACE_ARMS; i++)
    arm_create(&self->arms[i], settings, start);
  price_arms(self);
  return self;
}

static void destroy(void *state) {
  for (size_t i = 0; i < RACE_ARMS; i++)
    arm_destroy(&((race *)state)->arms[i]);
  free(state);
}

/* A damaged checkpoint must not lead to an overflow, or to an index past the table of laps. */
static bool is_possible(const race *self) {
  const race_progress *now = &self->now;
  bool possible = now->leg_cost > 0 && now->legs >= 0 && now->legs_per_lap > 0 &&
                  now->legs_per_lap < INT32_MAX && now->legs <= RACE_LAPS * now->legs_per_lap &&
                  ((double)now->legs + 2) * (double)now->leg_cost < 1e18 && now->usual_legs > 0 &&
                  now->look_ahead >= 0 && (self->phase != LOOKING_AHEAD || race_laps(self));
  for (size_t i = 0; possible && i < RACE_ARMS; i++)
    possible = fabs((double)now->spent[i] / (double)now->leg_cost - (double)now->legs) <= 2;
  return possible;
}

static void bind_race(race *self, archive *store) {
  race_progress *now = &self->now;
  archive_integer(store, "tuner/race/leg_cost", &now->leg_cost);
  archive_integer(store, "tuner/race/usual_legs", &now->usual_legs);
  archive_integer(store, "tuner/race/legs", &now->legs);
  archive_integer(store, "tuner/race/legs_per_lap", &now->legs_per_lap);
  archive_integer(store, "tuner/race/look_ahead", &now->look_ahead);
  archive_bind(store, "tuner/race/spent", DSML_I64, 1, (size_t[]){RACE_ARMS}, now->spent);
  archive_real(store, "tuner/race/start_mark", &now->start_mark);
  archive_bind(store, "tuner/race/laps", DSML_F64, 2, (size_t[]){RACE_LAPS, RACE_ARMS}, now->laps);
  arm_bind(&self->arms[CHALLENGER], store, "tuner/race/challenger");
  state_bind(self->settings->system, store, "tuner/race/challenger/state",
             self->arms[CHALLENGER].parent);
  if (!is_possible(self))
    archive_reject(store, "tuner/race");
}

static void bind(void *state, archive *store, const void *answer) {
  race *self = state;
  arm_bind(&self->arms[HOLDER], store, "dsml/arm");
  mutation_bind(&self->arms[HOLDER].mutation, store, "dsml/arm");
  mutation_bind(&self->arms[CHALLENGER].mutation, store, "tuner/arm_1");
  bind_within(store, "tuner/phase", &self->phase, ALONE, LOOKING_AHEAD);
  bind_within(store, "tuner/purpose", &self->purpose, FIRST_MATCH, LAG_TEST);
  bind_within(store, "tuner/cost", &self->cost, 0, INT64_MAX / 2);
  bind_within(store, "tuner/lag", &self->lag, 0, LONGEST_LAG);
  bind_within(store, "tuner/move", &self->move, 0, challenger_moves(self->settings) - 1);
  bind_within(store, "tuner/losses", &self->losses, 0, INT32_MAX);
  archive_integer(store, "tuner/noisy", &self->noisy);
  archive_integer(store, "tuner/next_race", &self->next_race);
  archive_integer(store, "tuner/from_afar", &self->from_afar);
  archive_integer(store, "tuner/stalled", &self->stalled);
  archive_real(store, "tuner/grace", &self->grace);
  archive_real(store, "tuner/last_start", &self->last_start);
  archive_real(store, "tuner/usual_fall", &self->usual_fall);
  if (self->phase != ALONE)
    bind_race(self, store);
  if (!answer || store->mismatch)
    return;
  arm_set_parent(&self->arms[HOLDER], answer);
  price_arms(self);
  if (self->phase == RUNNING_LEG)
    self->phase = plan_leg(self);
}

static const void *answer(void *state) {
  return ((race *)state)->arms[HOLDER].parent;
}

/* A race goes on, so that timescales which lead to such ends lose by it. */
static void go_back(void *state, uint64_t key, const void *ancestor) {
  arm_set_parent(&((race *)state)->arms[HOLDER], ancestor);
}

const tuner race_tuner = {bytes, create, destroy, bind, ask, tell, answer, go_back};
