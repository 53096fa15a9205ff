/* The default for a learner with parameters. It plans by the budget, in three parts:
 *
 *   a quarter   successive halving (Jamieson and Talwalkar, 2016) of 16 lines with constant values
 *   45%         the last line alone
 *   the rest    generations of a mirrored pair, each a quarter of what is left
 *
 * Selection among mutants favours whatever pays at once, such as a learning rate that removes noise
 * and with it progress. So it waits until the horizon is short in truth, and then anneals. Lines
 * that have never changed their values have no such bias. With `parallel`, copies fill the width.
 * Values that are fixed for a line cannot be annealed or mended: with no others there is no third
 * part, and when the last line fails, the best of those that were dropped takes over.
 * Without a budget the plan is begun again and again, each time with four times the cost. */
#include "base/pcg.h"
#include "dsml/learners/reserves.h"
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
  reserves reserves;

  offspring offspring;
  trial trial;
  double leader_mark;
} halving;

static size_t room_for(const dsml_settings *settings) {
  return larger(larger(settings->mutants, settings->parallel), RETRYING_LINES);
}

static double bytes(const dsml_settings *settings) {
  return (3.0 * (double)room_for(settings) + 1 + MOST_RESERVES) *
         (double)settings->system->state_bytes;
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
  return mutation_has_free(&self->mutation) ? self->from + closing_from * (self->end - self->from)
                                            : self->end;
}

/* The cost at which a stage of so many lines ends, if it begins at `begun`. */
static double end_of(const halving *self, int64_t stage, double count, double begun) {
  double whole = self->end - self->from, left = self->end - begun;
  double least = fmax(shortest_closing * whole,
                      LEAST_SCORES_IN_CLOSING * count * self->settings->run->score_cost);
  double part = fmax(closing_share * left, least);
  return stage <= LAST_RUNG    ? begun + fmin(rung_share * whole, self->budget ? left : INFINITY)
         : stage == ALONE      ? closing_cost(self)
         : left - part < least ? self->end
                               : begun + part;
}

static void begin_stage(halving *self, int64_t stage) {
  self->stage = stage;
  self->stage_end = end_of(self, stage, (double)self->count, spent(self));
}

/* How many of a rung's lines go on. Three rungs bring any number to two. */
static size_t survivors(const halving *self, int64_t rung, double count) {
  const dsml_settings *settings = self->settings;
  double rungs_left = (double)(LAST_RUNG - rung);
  double wanted = settings->parallel > 1
                      ? pow((double)settings->mutants, rungs_left / (LAST_RUNG + 1))
                      : pow(count, rungs_left / (rungs_left + 1));
  return (size_t)ceil(wanted - 1e-9);
}

typedef struct {
  double count, steps; /* the latter in each */
} legs;

/* A stage has legs, so that a kill or a failure loses little, but scores stay under a twentieth of
 * the cost. Without a budget, a run of n generations is to cost about n squared. */
static legs legs_of(const halving *self, double lines, double begun, double end) {
  const dsml_settings *settings = self->settings;
  double price = settings->run->score_cost, left = (end - begun) / lines;
  double longest = self->budget ? longest_leg * self->budget : 2 * sqrt(begun);
  longest = fmax(longest / fmax((double)settings->parallel, 1), STEPS_PER_SCORE * price);
  double count = fmax(round(left / longest), 1);
  double steps = fmax(ceil(left / count - price), 1), most = (double)settings->max_tau;
  return steps > most ? (legs){ceil(left / (most + price)), most} : (legs){count, steps};
}

/* Those of a line that wins from now until the plan ends. */
static double steps_left(const halving *self) {
  double steps = 0, begun = spent(self), end = self->stage_end, count = (double)self->count;
  for (int64_t stage = self->stage; begun < self->end;) {
    legs each = legs_of(self, count, begun, end);
    steps += each.count * each.steps;
    begun += each.count * count * (each.steps + self->settings->run->score_cost);
    count = (double)larger(stage <= LAST_RUNG ? survivors(self, stage, count) : 2,
                           self->settings->parallel);
    stage += stage < CLOSING;
    end = end_of(self, stage, count, begun);
  }
  return steps;
}

static void pace(halving *self) {
  const simulator *system = self->settings->system;
  double steps = system->lineage.has_progress ? steps_left(self) : 0;
  for (size_t i = 0; i < (size_t)self->count; i++)
    lineage_pace(system, line_at(self, self->lines, i), steps, self->end);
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
  self->surveys = self->reserves.count = self->reserves.is_playing = 0;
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
    mutation_impose(&self->mutation, values_of(self, line_at(self, self->lines, i)), self->values);
  begin_stage(self, ALONE);
}

/* The leader's values have led to no good, so others get a rung's time. A reserve is among them
 * once that has not helped. */
static void retry(halving *self, uint64_t key, bool has_gone_back) {
  mutation_widen(&self->mutation);
  begin_mutants(self, key, RETRYING_LINES, spent(self) < closing_cost(self) ? LAST_RUNG : CLOSING);
  if (self->stage == LAST_RUNG && has_gone_back)
    reserves_take(&self->reserves, line_at(self, self->lines, (size_t)self->count - 1));
}

/* With no value to change, the leader has one more chance on other noise, and then gives way. */
static bool call_on_reserve(halving *self) {
  reserves *bench = &self->reserves;
  if (mutation_has_free(&self->mutation) || !bench->count)
    return false;
  if (++bench->strikes > 1) {
    reserves_take(bench, self->leader);
    bench->strikes = 0;
    bench->is_playing = true;
  }
  begin_alone(self);
  return true;
}

static void *create(const dsml_settings *settings, const void *start) {
  const simulator *system = settings->system;
  halving *self = allocate(1, sizeof *self);
  *self = (halving){settings, .leader = memcpy(state_create(system), start, system->state_bytes),
                    .lines = allocate_aligned(room_for(settings), system->state_bytes),
                    .advanced = allocate_aligned(room_for(settings), system->state_bytes),
                    .values = allocate(system->parameters.count, sizeof(double))};
  mutation_create(&self->mutation, system, start);
  reserves_create(&self->reserves, &self->mutation);
  begin_plan(self, settings->run->seed);
  pace(self);
  return self;
}

static void destroy(void *state) {
  halving *self = state;
  mutation_destroy(&self->mutation);
  offspring_destroy(&self->offspring);
  reserves_destroy(&self->reserves);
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
  reserves_bind(&self->reserves, store);
  if (!bind_within(store, "tuner/count", &self->count, 1, (int64_t)room_for(self->settings)))
    return;
  states_bind(self->settings->system, store, "tuner/lines", self->lines, (size_t)self->count);
  if (answer) {
    set_count(self, (size_t)self->count);
    memcpy(self->leader, answer, self->settings->system->state_bytes);
  }
}

static void ask(void *state, uint64_t key, trial_round *round) {
  halving *self = state;
  int64_t steps = (int64_t)legs_of(self, (double)self->count, spent(self), self->stage_end).steps;
  offspring_ask(&self->offspring, (timescales){steps, steps}, key_child(key, KEY_LINES),
                &self->trial);
  self->trial.rule.row_field = ROW_WHOLE_STATE;
  self->trial.row_values = self->lines;
  self->trial.candidates = self->advanced;
  *round = (trial_round){&self->trial, 1};
}

/* The best first, for the caller to free. *kept becomes at most the number that are finite, and the
 * best of the others may become a reserve. */
static ranked *rank_lines(halving *self, size_t *kept) {
  size_t count = (size_t)self->count, finite = 0;
  double *losses = self->offspring.means, sign = simulator_sign(self->settings->system);
  for (size_t i = 0; i < count; i++) {
    finite += isfinite(losses[i]) != 0;
    losses[i] = isfinite(losses[i]) ? -sign * losses[i] : INFINITY;
  }
  ranked *order = allocate(count, sizeof *order);
  rank_losses(losses, count, order);
  *kept = larger(smaller(*kept, finite), 1);
  reserves_offer(&self->reserves, self->advanced, order, *kept, finite);
  return order;
}

/* Keeps the best lines, and repeats them to fill the width. */
static void halve(halving *self) {
  const dsml_settings *settings = self->settings;
  size_t kept = survivors(self, self->stage, (double)self->count);
  size_t bytes = settings->system->state_bytes;
  ranked *order = rank_lines(self, &kept);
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
    free(rank_lines(self, &(size_t){1}));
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

static void judge(halving *self, uint64_t key, outcome *result) {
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
    if (!call_on_reserve(self))
      retry(self, key, false);
    return;
  }
  self->reserves.strikes = 0;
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

static void tell(void *state, uint64_t key, outcome *result) {
  judge(state, key, result);
  pace(state);
}

static const void *answer(void *state) {
  return ((halving *)state)->leader;
}

static void go_back(void *state, uint64_t key, const void *ancestor) {
  halving *self = state;
  /* The early rungs have just left the start, so being behind an older plan's best is no fall.
   * Nor is a reserve's being behind the line that it has replaced. */
  if (self->stage < LAST_RUNG || (self->reserves.is_playing && self->stage == ALONE))
    return;
  memcpy(self->leader, ancestor, self->settings->system->state_bytes);
  retry(self, key_child(key, KEY_MUTATION), true);
  pace(self);
}

static double known_mark(void *state) {
  return ((halving *)state)->leader_mark;
}

const tuner halving_tuner = {bytes, create, destroy, bind, ask, tell, answer, go_back, known_mark};
