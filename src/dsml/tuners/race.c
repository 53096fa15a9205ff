/* The default tuner: the timescales in use, the holder, race one challenger at a time.
 *
 *   ALONE          the holder runs a generation
 *                  if all mutants tie before any race, the reward lags: double tau, and stay
 *                  if its rest is over, draw a challenger, and give it the holder's parent
 *                  on a plateau, give that parent to a far challenger instead
 *   IN_STINT       both arms run a generation, until plateau.h has a verdict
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
enum { KEY_SCORING = 5, KEY_CHALLENGER, KEY_STINT };
enum { FEWEST_USUAL_LEGS = 4, MOST_USUAL_LEGS = 32 };
enum { LEG_COST_PER_SCORE = 16 }; /* noisy parents are scored for this fraction of a leg's cost */
enum { FALL_MEMORY = 10 };        /* the races over which usual_fall is a mean */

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

static race_phase crown(race *self, int winner) {
  const arm *won = &self->arms[winner];
  if (winner != HOLDER && won->times.tau - won->times.mu < self->lag)
    self->lag = won->times.tau - won->times.mu;
  arm_set_parent(&self->arms[HOLDER], won->parent);
  return go_on_with(self, (entrant){won->times, arm_mutants(won)});
}

/* A move that won is tried again at once. */
static race_phase end_race(race *self, int winner) {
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
  return crown(self, winner);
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

static bool begin_stint(race *self, uint64_t key) {
  entrant rival;
  if (!plateau_is_reached(&self->plateau, self->cost) ||
      !challenger_for_stint(self, pcg_from_key(key_child(key, KEY_STINT)), &rival))
    return false;
  arm_set_mutants(&self->arms[CHALLENGER], rival.mutants);
  begin_race(self, rival.times);
  if (plateau_next_stint(&self->plateau) == LONG_FUTURES_FROM_START)
    arm_set_parent(&self->arms[CHALLENGER], self->settings->run->start);
  plateau_begin_stint(&self->plateau, self->cost);
  return true;
}

static bool is_remaking(const race *self) {
  return self->arms[HOLDER].winner >= 0 || self->arms[CHALLENGER].winner >= 0;
}

/* In a stint, an arm that has ended its generation waits for the other. */
static void plan_stint(race *self) {
  for (size_t i = 0; i < RACE_ARMS; i++)
    self->runs[i] = self->arms[i].winner >= 0 || !is_remaking(self);
}

/* A winner has the rest of its stint without a race. */
static race_phase after_round_of_stint(race *self) {
  if (is_remaking(self))
    return IN_STINT;
  stint_fate fate = plateau_judge_stint(&self->plateau, self->cost);
  if (fate != STINT_WON)
    return fate == STINT_LOST ? ALONE : IN_STINT;
  self->next_race = self->plateau.stint_end;
  return crown(self, CHALLENGER);
}

static race_phase after_generation_alone(race *self, uint64_t key) {
  const dsml_settings *settings = self->settings;
  if (reach_for_lag(self))
    return ALONE;
  if (begin_stint(self, key))
    return IN_STINT;
  if (self->cost < self->next_race)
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
  bool in_stint = self->phase == IN_STINT;
  self->now.spent[index] += in_stint ? 0 : self->generation_costs[index];
  if (index == (in_stint ? CHALLENGER : HOLDER))
    plateau_add(&self->plateau,
                simulator_sign(self->settings->system) * self->arms[index].scores.mean);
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
  case IN_STINT:
    for (size_t i = 0; i < RACE_ARMS; i++)
      if (self->runs[i])
        tell_arm(self, i, work++, result);
    return self->phase == IN_STINT ? after_round_of_stint(self) : after_round_of_leg(self);
  case SCORING_LEG:
    self->noisy = work[HOLDER].drew || work[CHALLENGER].drew;
    return after_leg(self);
  case LOOKING_AHEAD:
    break;
  }
  return after_look(self);
}

static bool runs_both(const race *self) {
  return self->phase == RUNNING_LEG || self->phase == IN_STINT;
}

static void tell(void *state, uint64_t key, outcome *result) {
  race *self = state;
  /* Arms share a round, so what one runs on ranks that the other leaves idle takes no time. */
  if (self->settings->seeks_speed)
    self->cost += round_path(self->settings, &self->round);
  else if (self->phase != ALONE && !runs_both(self))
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
  if (self->phase == IN_STINT)
    plan_stint(self);
  size_t count = 0, arms = self->phase == ALONE || self->phase == SCORING_START ? 1 : RACE_ARMS;
  for (size_t i = 0; i < arms; i++)
    if (self->phase == ALONE)
      arm_ask(&self->arms[i], key, &self->trials[count++]);
    else if (!runs_both(self))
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

static void bind(void *state, archive *store, const void *answer) {
  race *self = state;
  race_bind(self, store);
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
