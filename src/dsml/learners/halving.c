/* The default for a learner with parameters. It plans by the budget, in three parts:
 *
 *   a quarter   successive halving (Jamieson and Talwalkar, 2016) of 16 lines with constant values
 *   45%         the last line alone
 *   the rest    generations of a mirrored pair, each a quarter of what is left
 *
 * Selection among mutants favours whatever pays at once, such as a learning rate that removes noise
 * and with it progress. So it waits until the horizon is short in truth, and then anneals. Lines
 * that have never changed their values have no such bias. With `parallel`, copies fill the width.
 * Without a budget the plan is begun again and again, each time with four times the cost. */
#include "base/pcg.h"
#include "dsml/tuner.h"
#include "numerics/ranking.h"

#include <stdlib.h>
#include <string.h>

/* The stages. The survey is the first of the four rungs of halving. */
enum { SURVEY, LAST_RUNG = 3, ALONE, CLOSING };
enum { KEY_LINES, KEY_MUTATION };
/* The constants are our own, and tools/benchmarks/learners.py measures what they achieve. */
enum { MOST_SURVEYS = 3, RETRYING_LINES = 4, LEAST_PLAN = 1000, PLAN_GROWTH = 4 };
enum { LEAST_COST_IN_RUNG = 4, LEAST_SCORES_IN_CLOSING = 3, STEPS_PER_SCORE = 20 }; /* per line */

/* As fractions of the plan. */
static const double rung_share = 1.0 / 16, closing_from = 0.7;
static const double longest_leg = 1.0 / 26, shortest_closing = 0.01;
static const double closing_share = 0.25; /* of what is left, for each generation */

typedef struct {
  const dsml_settings *settings;
  mutation mutation;
  void *leader;
  char *lines, *advanced;
  int64_t count, stage, surveys;
  double from, end, stage_end; /* costs */
  double budget;               /* the job's, when the plan was made */
  /* The survey's centre, and then the values that won the halving. */
  double *values;

  offspring offspring;
  trial trial;
  double leader_mark;
} halving;

static size_t room_for(const dsml_settings *settings) {
  return larger(larger(settings->mutants, settings->parallel), RETRYING_LINES);
}

static double bytes(const dsml_settings *settings) {
  return (3.0 * (double)room_for(settings) + 1) * (double)settings->system->state_bytes;
}

static char *line_at(const halving *self, char *lines, size_t index) {
  return lines + index * self->settings->system->state_bytes;
}

static double *values_of(const halving *self, const void *state) {
  return state_parameters(self->settings->system, state);
}

static void copy_values(const halving *self, double *to, const double *from) {
  memcpy(to, from, self->mutation.count * sizeof *to);
}

static void set_count(halving *self, size_t count) {
  self->count = (int64_t)count;
  offspring_destroy(&self->offspring);
  offspring_create(&self->offspring, self->settings, count);
}

static void fill_with(halving *self, const void *state, size_t wanted) {
  set_count(self, larger(wanted, self->settings->parallel));
  for (size_t i = 0; i < (size_t)self->count; i++)
    memcpy(line_at(self, self->lines, i), state, self->settings->system->state_bytes);
}

static double spent(const halving *self) {
  return self->settings->run->spent;
}

static double closing_cost(const halving *self) {
  return self->from + closing_from * (self->end - self->from);
}

static void begin_stage(halving *self, int64_t stage) {
  double whole = self->end - self->from, left = self->end - spent(self);
  double least = fmax(shortest_closing * whole, LEAST_SCORES_IN_CLOSING * (double)self->count *
                                                    self->settings->run->score_cost);
  double part = fmax(closing_share * left, least);
  self->stage = stage;
  self->stage_end = stage <= LAST_RUNG    ? spent(self) + rung_share * whole
                    : stage == ALONE      ? closing_cost(self)
                    : left - part < least ? self->end
                                          : spent(self) + part;
}

static double survey_width(const halving *self) {
  return ldexp(1, (int)self->surveys - 1);
}

static void begin_survey(halving *self, uint64_t key) {
  const dsml_settings *settings = self->settings;
  /* A small budget has fewer lines, so that each gets some steps. */
  size_t afforded = (size_t)fmin(
      fmax(rung_share * (self->end - self->from) / LEAST_COST_IN_RUNG, RETRYING_LINES), 1e9);
  fill_with(self, settings->run->start, smaller(settings->mutants, afforded));
  self->surveys++;
  mutation_spread(&self->mutation, key, self->values, survey_width(self), (size_t)self->count,
                  values_of(self, self->lines), settings->system->state_bytes);
  begin_stage(self, SURVEY);
}

static void begin_plan(halving *self, uint64_t key) {
  self->budget = self->settings->run->budget;
  self->from = spent(self);
  self->end = self->budget ? self->budget
                           : fmax(PLAN_GROWTH * self->from,
                                  LEAST_PLAN * fmax((double)self->settings->parallel, 1));
  self->surveys = 0;
  mutation_reset(&self->mutation);
  copy_values(self, self->values, values_of(self, self->settings->run->start));
  begin_survey(self, key);
}

static void begin_mutants(halving *self, uint64_t key, size_t wanted, int64_t stage) {
  fill_with(self, self->leader, wanted);
  for (size_t i = 0; i < (size_t)self->count; i++)
    mutation_move(&self->mutation, key, i, (size_t)self->count,
                  values_of(self, line_at(self, self->lines, i)));
  begin_stage(self, stage);
}

static void begin_alone(halving *self) {
  fill_with(self, self->leader, 1);
  for (size_t i = 0; i < (size_t)self->count; i++)
    copy_values(self, values_of(self, line_at(self, self->lines, i)), self->values);
  begin_stage(self, ALONE);
}

/* The leader's values have led to no good, so others get a rung's time. */
static void retry(halving *self, uint64_t key) {
  mutation_widen(&self->mutation);
  begin_mutants(self, key, RETRYING_LINES, spent(self) < closing_cost(self) ? LAST_RUNG : CLOSING);
}

static void *create(const dsml_settings *settings, const void *start) {
  const simulator *system = settings->system;
  halving *self = allocate(1, sizeof *self);
  *self = (halving){settings, .leader = memcpy(state_create(system), start, system->state_bytes),
                    .lines = allocate_aligned(room_for(settings), system->state_bytes),
                    .advanced = allocate_aligned(room_for(settings), system->state_bytes),
                    .values = allocate(system->parameters.count, sizeof(double))};
  mutation_create(&self->mutation, system, start);
  begin_plan(self, settings->run->seed);
  return self;
}

static void destroy(void *state) {
  halving *self = state;
  mutation_destroy(&self->mutation);
  offspring_destroy(&self->offspring);
  free(self->leader);
  free(self->lines);
  free(self->advanced);
  free(self->values);
  free(self);
}

static void bind(void *state, archive *store, const void *answer) {
  halving *self = state;
  bind_within(store, "tuner/stage", &self->stage, SURVEY, CLOSING);
  bind_within(store, "tuner/surveys", &self->surveys, 1, MOST_SURVEYS);
  archive_real(store, "tuner/from", &self->from);
  archive_real(store, "tuner/end", &self->end);
  archive_real(store, "tuner/stage_end", &self->stage_end);
  archive_real(store, "tuner/budget", &self->budget);
  archive_reals(store, "tuner/values", self->values, self->mutation.count);
  mutation_bind(&self->mutation, store, "tuner");
  if (!bind_within(store, "tuner/count", &self->count, 1, (int64_t)room_for(self->settings)))
    return;
  states_bind(self->settings->system, store, "tuner/lines", self->lines, (size_t)self->count);
  if (answer) {
    set_count(self, (size_t)self->count);
    memcpy(self->leader, answer, self->settings->system->state_bytes);
  }
}

/* A stage has legs, so that a kill or a failure loses little, but scores stay under a twentieth of
 * the cost. Without a budget, a run of n generations is to cost about n squared. */
static int64_t leg_steps(const halving *self) {
  const dsml_settings *settings = self->settings;
  double price = settings->run->score_cost;
  double left = (self->stage_end - spent(self)) / (double)self->count;
  double longest = self->budget ? longest_leg * self->budget : 2 * sqrt(spent(self));
  longest = fmax(longest / fmax((double)settings->parallel, 1), STEPS_PER_SCORE * price);
  double steps = ceil(left / fmax(round(left / longest), 1) - price);
  return (int64_t)fmin(fmax(steps, 1), (double)settings->max_tau);
}

static void ask(void *state, uint64_t key, trial_round *round) {
  halving *self = state;
  int64_t steps = leg_steps(self);
  offspring_ask(&self->offspring, (timescales){steps, steps}, key_child(key, KEY_LINES),
                &self->trial);
  self->trial.rule.row_field = ROW_WHOLE_STATE;
  self->trial.row_values = self->lines;
  self->trial.candidates = self->advanced;
  *round = (trial_round){&self->trial, 1};
}

/* Keeps the best lines, and repeats them to fill the width. Three rungs bring any number to two. */
static void halve(halving *self) {
  const dsml_settings *settings = self->settings;
  size_t count = (size_t)self->count, bytes = settings->system->state_bytes, finite = 0;
  double *losses = self->offspring.means, rungs_left = (double)(LAST_RUNG - self->stage);
  double wanted = settings->parallel > 1
                      ? pow((double)settings->mutants, rungs_left / (LAST_RUNG + 1))
                      : pow((double)count, rungs_left / (rungs_left + 1));
  for (size_t i = 0; i < count; i++) {
    finite += isfinite(losses[i]) != 0;
    losses[i] = isfinite(losses[i]) ? -simulator_sign(settings->system) * losses[i] : INFINITY;
  }
  ranked *order = allocate(count, sizeof *order);
  rank_losses(losses, count, order);
  size_t kept = larger(smaller((size_t)ceil(wanted - 1e-9), finite), 1);
  set_count(self, larger(kept, settings->parallel));
  for (size_t i = 0; i < (size_t)self->count; i++)
    memcpy(line_at(self, self->lines, i), line_at(self, self->advanced, order[i % kept].sample),
           bytes);
  free(order);
  begin_stage(self, self->stage + 1);
}

static void end_stage(halving *self, uint64_t key) {
  const double *won = values_of(self, self->leader);
  if (self->stage == SURVEY && self->surveys < MOST_SURVEYS &&
      mutation_is_at_edge(&self->mutation, self->values, survey_width(self), won)) {
    copy_values(self, self->values, won);
    begin_survey(self, key);
  } else if (self->stage < LAST_RUNG) {
    halve(self);
  } else if (self->stage == LAST_RUNG) {
    copy_values(self, self->values, won);
    mutation_reset(&self->mutation);
    begin_alone(self);
  } else if (self->budget || spent(self) < self->end) {
    begin_mutants(self, key, 2, CLOSING);
  } else {
    begin_plan(self, key);
  }
}

/* A run that is given another budget makes that its plan's end. */
static void follow_budget(halving *self) {
  self->budget = self->settings->run->budget;
  if (self->budget)
    self->end = self->budget;
  if (self->stage >= ALONE && spent(self) < closing_cost(self)) {
    mutation_reset(&self->mutation);
    begin_alone(self);
  }
}

static void tell(void *state, uint64_t key, outcome *result) {
  halving *self = state;
  const dsml_settings *settings = self->settings;
  size_t bytes = settings->system->state_bytes;
  generation_scores scores;
  int64_t winner = offspring_judge(&self->offspring, &scores);
  double steps = (double)self->trial.rule.lead_steps;
  report_generation(&scores, steps, steps, result);
  result->columns[COLUMN_MUTANTS] = (double)self->count;
  key = key_child(key, KEY_MUTATION);
  self->leader_mark = self->trial.drew ? NAN : simulator_sign(settings->system) * scores.best;
  if (winner < 0 && self->stage == SURVEY) {
    self->surveys -= self->surveys == MOST_SURVEYS;
    begin_survey(self, key);
    return;
  }
  if (winner < 0) {
    retry(self, key);
    return;
  }
  const char *best = line_at(self, self->advanced, (size_t)winner);
  bool is_over = self->stage_end - spent(self) < (double)self->count * settings->run->score_cost;
  if (self->stage == CLOSING)
    mutation_adapt(&self->mutation, values_of(self, self->leader), values_of(self, best));
  memcpy(self->leader, best, bytes);
  if (is_over)
    end_stage(self, key);
  else if (self->stage == ALONE)
    begin_alone(self);
  else
    memcpy(self->lines, self->advanced, (size_t)self->count * bytes);
  if (self->budget != settings->run->budget)
    follow_budget(self);
}

static const void *answer(void *state) {
  return ((halving *)state)->leader;
}

static void go_back(void *state, uint64_t key, const void *ancestor) {
  halving *self = state;
  /* The early rungs have just left the start, so being behind an older plan's best is no fall. */
  if (self->stage < LAST_RUNG)
    return;
  memcpy(self->leader, ancestor, self->settings->system->state_bytes);
  retry(self, key_child(key, KEY_MUTATION));
}

static double known_mark(void *state) {
  return ((halving *)state)->leader_mark;
}

const tuner halving_tuner = {bytes, create, destroy, bind, ask, tell, answer, go_back, known_mark};
