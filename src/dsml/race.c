#include "dsml/race.h"

#include "base/pcg.h"
#include "base/text.h"
#include "dsml/width.h"

#include <stdlib.h>
#include <string.h>

enum { KEY_SCORING = RACE_KEYS - 1 };
enum { FEWEST_USUAL_LEGS = 4, MOST_USUAL_LEGS = 32 };
/* Noisy parents are scored for this fraction of a leg's cost. */
enum { LEG_COST_PER_SCORE = 16 };

double race_bytes(const dsml_settings *settings, size_t size) {
  return (double)size * arm_bytes(settings, (timescales){1, settings->max_tau});
}

static void price_arms(race *self) {
  for (size_t i = 0; i < self->size; i++)
    self->generation_costs[i] =
        arm_cost(self->settings, self->arms[i].times, arm_mutants(&self->arms[i]));
}

void race_create(race *self, const dsml_settings *settings, size_t size, const void *start) {
  *self = (race){.settings = settings, .size = size, .noisy = true};
  for (size_t i = 0; i < size; i++)
    arm_create(&self->arms[i], settings, start);
  price_arms(self);
}

void race_destroy(race *self) {
  for (size_t i = 0; i < self->size; i++)
    arm_destroy(&self->arms[i]);
}

static bool is_possible(const race *self) {
  const race_progress *now = &self->now;
  bool possible = now->leg_cost > 0 && now->legs >= -1 && now->legs_per_lap > 0 &&
                  now->legs / RACE_LAPS <= now->legs_per_lap && race_laps(self) <= RACE_LAPS &&
                  ((double)now->legs + 2) * (double)now->leg_cost < 1e18 &&
                  now->legs_per_lap < INT32_MAX && now->usual_legs > 0 &&
                  now->usual_legs < INT32_MAX && now->look_ahead >= 0;
  if (possible && race_laps(self) == RACE_LAPS)
    possible = now->legs % now->legs_per_lap == 0;
  for (size_t i = 0; possible && i < self->size; i++)
    possible = fabs((double)now->spent[i] / (double)now->leg_cost - (double)now->legs) <= 2;
  return possible;
}

static void bind_rivals(race *self, archive *store) {
  race_progress *now = &self->now;
  archive_integer(store, "tuner/race/usual_legs", &now->usual_legs);
  archive_integer(store, "tuner/race/legs", &now->legs);
  archive_integer(store, "tuner/race/legs_per_lap", &now->legs_per_lap);
  archive_bind(store, "tuner/race/spent", DSML_I64, 1, &self->size, now->spent);
  archive_real(store, "tuner/race/start_mark", &now->start_mark);
  archive_bind(store, "tuner/race/laps", DSML_F64, 2, (size_t[]){RACE_LAPS, RACE_MOST_ARMS},
               now->laps);
  if (self->settings->seeks_speed || self->settings->probes_lag)
    archive_integer(store, "tuner/race/look_ahead", &now->look_ahead);
  if (!is_possible(self))
    archive_reject(store, "tuner/race");
  for (size_t i = 1; i < self->size; i++) {
    char *group = text_format("tuner/race/arm_%zu", i), *state = text_format("%s/state", group);
    arm_bind(&self->arms[i], store, group);
    state_bind(self->settings->system, store, state, self->arms[i].parent);
    free(group);
    free(state);
  }
}

void race_bind(race *self, archive *store, const void *answer) {
  arm_bind(&self->arms[0], store, "dsml/arm");
  for (size_t i = 0; i < self->size; i++) {
    char *group = i ? text_format("tuner/arm_%zu", i) : text_copy("dsml/arm");
    mutation_bind(&self->arms[i].mutation, store, group);
    free(group);
  }
  archive_integer(store, "tuner/cost", &self->cost);
  archive_integer(store, "tuner/noisy", &self->noisy);
  archive_integer(store, "tuner/leg_cost", &self->now.leg_cost);
  if (self->cost < 0 || self->cost > INT64_MAX / 2)
    archive_reject(store, "tuner/cost");
  if (race_is_on(self))
    bind_rivals(self, store);
  if (answer) {
    arm_set_parent(&self->arms[0], answer);
    price_arms(self);
  }
}

timescales race_round(const race *self, double mu, double tau) {
  double most = (double)self->settings->max_tau;
  mu = fmin(fmax(round(mu), (double)self->settings->least_mu), most);
  return (timescales){(int64_t)mu, (int64_t)fmin(fmax(round(tau), mu), most)};
}

/* After N of its costliest generations, a run affords a race of N^(2/3) / 2 of them: races grow
 * longer, to resolve small and slow differences, and more frequent, to follow change. */
void race_begin(race *self, const timescales *entrants) {
  for (size_t i = 0; i < self->size; i++) {
    arm_set_parent(&self->arms[i], self->arms[0].parent);
    self->arms[i].times = entrants[i];
    self->arms[i].scores = (generation_scores){0};
    self->arms[i].winner = -1;
    self->arms[i].winner_key = 0;
  }
  price_arms(self);
  int64_t costliest = 0;
  for (size_t i = 0; i < self->size; i++)
    costliest = self->generation_costs[i] > costliest ? self->generation_costs[i] : costliest;
  double generations = pow((double)self->cost / (double)costliest, 2.0 / 3) / 2;
  double per_leg = ceil(generations / MOST_USUAL_LEGS);
  self->now = (race_progress){.leg_cost = costliest * (int64_t)per_leg,
                              .usual_legs = (int64_t)fmax(generations / per_leg, FEWEST_USUAL_LEGS),
                              .legs = -1,
                              .legs_per_lap = 1};
}

void race_end(race *self, size_t leader, timescales times) {
  arm_set_parent(&self->arms[0], self->arms[leader].parent);
  self->arms[0].times = times;
  arm_set_mutants(&self->arms[0], arm_mutants(&self->arms[leader]));
  self->generation_costs[0] = arm_cost(self->settings, times, arm_mutants(&self->arms[0]));
  self->now.leg_cost = 0;
}

static trial score_parent(race *self, size_t index, uint64_t key) {
  const dsml_settings *settings = self->settings;
  double price = settings->seeks_speed ? PATH_PER_STEP * settings->score_time : 1;
  size_t scores = larger((size_t)((double)self->now.leg_cost / LEG_COST_PER_SCORE / price), 1);
  size_t columns = smaller(scores, RACE_SAMPLE_COLUMNS);
  if (settings->seeks_speed) { /* further columns take no more time */
    columns = smaller(larger(settings->parallel / self->size, 1), RACE_SAMPLE_COLUMNS);
    scores *= columns;
  }
  if (!self->noisy)
    scores = columns = 1;
  trial_rule rule = {.key = key_child(key, KEY_SCORING),
                     .scores = (int64_t)(scores / columns),
                     .shared_noise = true,
                     .first_row = (int64_t)index};
  return arm_parent_trial(&self->arms[index], rule, columns, self->sums[index]);
}

static trial score_ahead(race *self, size_t index, uint64_t key) {
  trial_rule rule = {.key = key_child(key, KEY_SCORING),
                     .scores = 1,
                     .shared_noise = true,
                     .first_row = (int64_t)index};
  size_t columns = smaller(larger(self->settings->parallel / self->size, 2), RACE_SAMPLE_COLUMNS);
  trial ahead = arm_parent_trial(&self->arms[index], rule, columns, self->sums[index]);
  for (size_t column = 0; column < columns; column++)
    self->lengths[column] = self->now.look_ahead;
  ahead.lengths = self->lengths;
  return ahead;
}

/* Arms keep abreast in cost, side by side where they can, so that a run may stop soon anywhere in
 * a race. Each ends a leg after the generation that is nearest to the leg's end. */
static void choose_arms(race *self) {
  const race_progress *now = &self->now;
  int64_t leg_end = (now->legs + 1) * now->leg_cost, soonest = INT64_MAX;
  for (size_t i = 0; i < self->size; i++) {
    int64_t cost = self->generation_costs[i];
    self->asked[i] = now->spent[i] + cost / 2 < leg_end;
    if (self->asked[i] && now->spent[i] + cost < soonest)
      soonest = now->spent[i] + cost;
  }
  for (size_t i = 0; i < self->size; i++)
    self->asked[i] &= now->spent[i] < soonest;
  self->scored = soonest < INT64_MAX ? 0 : now->legs < 0 ? 1 : self->size;
}

static void fill_round(race *self, uint64_t key, trial_round *round) {
  if (!race_is_on(self)) {
    arm_ask(&self->arms[0], key, &self->trials[round->count++]);
    return;
  }
  choose_arms(self);
  for (size_t i = 0; i < self->size; i++)
    if (self->now.look_ahead)
      self->trials[round->count++] = score_ahead(self, i, key);
    else if (i < self->scored)
      self->trials[round->count++] = score_parent(self, i, key);
    else if (self->asked[i])
      arm_ask(&self->arms[i], key_child(key, i), &self->trials[round->count++]);
}

void race_ask(race *self, uint64_t key, trial_round *round) {
  self->round = (trial_round){self->trials, 0};
  fill_round(self, key, &self->round);
  *round = self->round;
}

static void take_marks(race *self) {
  self->noisy = false;
  for (size_t i = 0; i < self->scored; i++) {
    const trial *scored = &self->trials[i];
    double mean = arm_parent_score(&self->arms[i], scored);
    self->now.latest_marks[i] = isfinite(mean) ? mean : -INFINITY;
    self->noisy |= scored->drew;
    self->cost += self->settings->seeks_speed ? 0 : trial_cost(scored);
  }
}

static void merge_laps(race_progress *now) {
  for (size_t lap = 0; lap < RACE_LAPS; lap++)
    for (size_t i = 0; i < RACE_MOST_ARMS; i++)
      now->laps[lap][i] =
          lap < RACE_LAPS / 2 ? (now->laps[2 * lap][i] + now->laps[2 * lap + 1][i]) / 2 : 0;
  now->legs_per_lap *= 2;
}

/* True if that ends a lap. */
static bool end_leg(race *self) {
  race_progress *now = &self->now;
  take_marks(self);
  if (now->legs < 0) {
    now->start_mark = now->latest_marks[0];
    now->legs = 0;
    return false;
  }
  if (race_laps(self) == RACE_LAPS)
    merge_laps(now);
  for (size_t i = 0; i < self->size; i++)
    now->laps[race_laps(self)][i] += now->latest_marks[i] / (double)now->legs_per_lap;
  return ++now->legs % now->legs_per_lap == 0;
}

static void tell_arm(race *self, size_t index, const trial *work, outcome *result) {
  if (!arm_tell(&self->arms[index], work))
    return;
  self->cost += self->settings->seeks_speed ? 0 : self->generation_costs[index];
  self->now.spent[index] += self->generation_costs[index];
  if (index)
    return;
  report_arm(&self->arms[0], result);
  result->columns[COLUMN_MUTANTS] = (double)arm_mutants(&self->arms[0]);
  result->columns[COLUMN_PATH] = (double)self->cost / PATH_PER_STEP;
}

bool race_tell(race *self, outcome *result) {
  const trial *next = self->trials;
  /* Arms share a round, so what one runs on ranks that the other leaves idle takes no time. */
  if (self->settings->seeks_speed)
    self->cost += round_path(self->settings, &self->round);
  if (!race_is_on(self)) {
    tell_arm(self, 0, next, result);
    return false;
  }
  if (self->now.look_ahead && !self->settings->seeks_speed)
    self->cost += round_cost(&self->round);
  if (self->now.look_ahead)
    return true;
  if (self->scored)
    return end_leg(self);
  for (size_t i = 0; i < self->size; i++)
    if (self->asked[i])
      tell_arm(self, i, next++, result);
  return false;
}
