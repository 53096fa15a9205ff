/* The default for a learner with parameters. It plans by the budget, in three parts:
 *
 *   a quarter   successive halving (Jamieson and Talwalkar, 2016) of 16 lines with constant values
 *   45%         the last line alone
 *   the rest    generations of a mirrored pair, each a quarter of what is left
 *
 * Selection among mutants favours whatever pays at once, such as a learning rate that removes noise
 * and with it progress. So it waits until the horizon is short in truth, and then anneals. Lines
 * that have never changed their values have no such bias. With `parallel`, generations of replicas
 * (replicas.h) take the place of the last two parts.
 * Values that are fixed for a line cannot be annealed or mended: with no others there is no third
 * part, and when the last line fails, the best of those that were dropped takes over.
 * Without a budget the plan is begun again and again, each time with four times the cost. */
#include "base/pcg.h"
#include "dsml/learners/plan.h"
#include "dsml/learners/replicas.h"
#include "dsml/learners/reserves.h"
#include "dsml/tuner.h"

#include <stdlib.h>
#include <string.h>

enum { KEY_LINES, KEY_MUTATION };
/* The constants are our own, and tools/benchmarks/learners.py measures what they achieve. */
enum { MOST_SURVEYS = 3, RETRYING_LINES = 4, LEAST_COST_IN_RUNG = 4 }; /* the last for each line */
enum { RUNGS_FOR_STALL = 4 };
static const double stalled_change = 1e-3; /* of the score, in a generation */

typedef struct {
  const dsml_settings *settings;
  mutation mutation;
  void *leader;
  char *lines, *advanced;
  int64_t count, stage, surveys;
  plan plan;
  double stage_end; /* a cost */
  /* The survey's centre, and then the last line's values until it is annealed. */
  double *values;
  reserves reserves;
  replicas replicas;
  int64_t has_blends; /* whether the lines are blends, which are only to be scored */
  int64_t steps;      /* of the latest leg */
  double leader_loss;

  offspring offspring;
  trial trial;
  double leader_mark;
  error failure;
} halving;

static size_t room_for(const dsml_settings *settings) {
  size_t width = larger(settings->parallel, RETRYING_LINES);
  return larger(larger(settings->mutants, width),
                has_replicas(settings) ? replicas_most_blends(width) : 0);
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

static bool is_closing(const halving *self) {
  return spent(self) >= plan_closing(&self->plan);
}

static void begin_stage(halving *self, int64_t stage) {
  self->stage = stage;
  self->stage_end = plan_stage_end(&self->plan, stage, (double)self->count, spent(self));
}

static void pace(halving *self) {
  const simulator *system = self->settings->system;
  if (!system->lineage.has_progress || self->has_blends)
    return;
  double steps = plan_steps_left(&self->plan, self->stage, (double)self->count, self->stage_end);
  for (size_t i = 0; i < (size_t)self->count; i++)
    lineage_pace(system, line_at(self, self->lines, i), steps, self->plan.end);
}

static double survey_width(const halving *self) {
  return ldexp(1, (int)self->surveys - 1);
}

static void begin_survey(halving *self, uint64_t key) {
  const dsml_settings *settings = self->settings;
  /* A small budget has fewer lines, so that each gets some steps. */
  size_t afforded =
      (size_t)fmin(fmax(plan_rung_cost(&self->plan) / LEAST_COST_IN_RUNG, RETRYING_LINES), 1e9);
  fill_with(self, settings->run->start, smaller(settings->mutants, afforded));
  self->surveys++;
  mutation_spread(&self->mutation, key, self->values, survey_width(self), (size_t)self->count,
                  values_of(self, self->lines), settings->system->state_bytes);
  begin_stage(self, SURVEY);
}

static void begin_plan(halving *self, uint64_t key) {
  plan_begin(&self->plan);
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

/* With these of the values that can change. */
static void go_on_from(halving *self, uint64_t key, const void *parent, const double *values) {
  fill_with(self, parent, 1);
  double *own = values_of(self, self->lines);
  mutation_impose(&self->mutation, own, values);
  if (has_replicas(self->settings)) {
    copy_values(self, self->replicas.centre, own);
    replicas_vary(&self->replicas, key, self->lines, (size_t)self->count);
  }
  begin_stage(self, ALONE);
}

static void begin_alone(halving *self, uint64_t key) {
  go_on_from(self, key, self->leader, self->values);
}

/* The leader's values have led to no good, so others get a rung's time. A reserve is among them
 * once that has not helped. */
static void retry(halving *self, uint64_t key, bool has_gone_back) {
  mutation_widen(&self->mutation);
  bool is_rung = !is_closing(self) || has_replicas(self->settings);
  begin_mutants(self, key, RETRYING_LINES, is_rung ? LAST_RUNG : CLOSING);
  if (!is_closing(self) && has_gone_back)
    reserves_take(&self->reserves, line_at(self, self->lines, (size_t)self->count - 1));
}

/* On a plateau, doing nothing scores best, and the values drift to where nothing happens. So they
 * are spread out again, for long enough to leave it. */
static void survey_from_leader(halving *self, uint64_t key) {
  fill_with(self, self->leader, 1);
  size_t bytes = self->settings->system->state_bytes, count = (size_t)self->count;
  self->surveys++;
  mutation_spread(&self->mutation, key, self->values, survey_width(self), count,
                  values_of(self, self->advanced), bytes);
  for (size_t i = 0; i < count; i++)
    mutation_impose(&self->mutation, values_of(self, line_at(self, self->lines, i)),
                    values_of(self, line_at(self, self->advanced, i)));
  self->stage = LAST_RUNG;
  self->stage_end =
      fmin(spent(self) + RUNGS_FOR_STALL * plan_rung_cost(&self->plan), self->plan.end);
}

/* With no value to change, the leader has one more chance on other noise, and then gives way. */
static bool call_on_reserve(halving *self, uint64_t key) {
  reserves *bench = &self->reserves;
  if (mutation_has_free(&self->mutation) || !bench->count)
    return false;
  if (++bench->strikes > 1) {
    reserves_take(bench, self->leader);
    bench->strikes = 0;
    bench->is_playing = true;
  }
  begin_alone(self, key);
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
  self->plan =
      (plan){settings, mutation_has_free(&self->mutation), mutation_has_fixed(&self->mutation)};
  reserves_create(&self->reserves, &self->mutation);
  replicas_create(&self->replicas, &self->mutation);
  begin_plan(self, settings->run->seed);
  pace(self);
  return self;
}

static void destroy(void *state) {
  halving *self = state;
  mutation_destroy(&self->mutation);
  offspring_destroy(&self->offspring);
  reserves_destroy(&self->reserves);
  replicas_destroy(&self->replicas);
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
  plan *own = &self->plan;
  ARCHIVE_MEMBERS(store, "tuner", MEMBER(own, from), MEMBER(own, end), MEMBER(own, budget),
                  MEMBER(self, stage_end));
  if (has_replicas(self->settings)) {
    ARCHIVE_MEMBERS(store, "tuner", MEMBER(own, blends), MEMBER(self, has_blends),
                    MEMBER(self, steps), MEMBER(self, leader_loss));
    replicas_bind(&self->replicas, store);
  }
  archive_reals(store, "tuner/values", self->values, self->mutation.count);
  mutation_bind(&self->mutation, store, "tuner");
  reserves_bind(&self->reserves, store);
  if (!bind_within(store, "tuner/count", &self->count, self->has_blends ? 2 : 1,
                   (int64_t)room_for(self->settings)))
    return;
  states_bind(self->settings->system, store, "tuner/lines", self->lines, (size_t)self->count);
  if (answer) {
    set_count(self, (size_t)self->count);
    memcpy(self->leader, answer, self->settings->system->state_bytes);
  }
}

static void ask(void *state, uint64_t key, trial_round *round) {
  halving *self = state;
  legs ahead =
      plan_legs(&self->plan, self->stage, (double)self->count, spent(self), self->stage_end);
  int64_t steps = (int64_t)ahead.steps;
  offspring_ask(&self->offspring, (timescales){steps, steps}, key_child(key, KEY_LINES),
                &self->trial);
  self->trial.rule.lead_steps = self->has_blends ? 0 : steps;
  self->trial.rule.row_field = ROW_WHOLE_STATE;
  self->trial.row_values = self->lines;
  self->trial.candidates = self->has_blends ? NULL : self->advanced;
  *round = (trial_round){&self->trial, 1};
}

/* The best first, for the caller to free. It turns the lines' scores into losses. */
static ranked *rank_lines(halving *self, size_t *finite) {
  size_t count = (size_t)self->count;
  double *losses = self->offspring.means, sign = simulator_sign(self->settings->system);
  *finite = 0;
  for (size_t i = 0; i < count; i++) {
    *finite += isfinite(losses[i]) != 0;
    losses[i] = isfinite(losses[i]) ? -sign * losses[i] : INFINITY;
  }
  ranked *order = allocate(count, sizeof *order);
  rank_losses(losses, count, order);
  return order;
}

/* The same for a rung. *kept becomes at most the number that are finite, and the best of the others
 * may become a reserve. */
static ranked *rank_rung(halving *self, size_t *kept) {
  size_t finite;
  ranked *order = rank_lines(self, &finite);
  *kept = larger(smaller(*kept, finite), 1);
  reserves_offer(&self->reserves, self->advanced, order, *kept, finite);
  self->leader_loss = order->loss;
  return order;
}

/* Keeps the best lines, and repeats them to fill the width. */
static void halve(halving *self) {
  const dsml_settings *settings = self->settings;
  size_t kept = plan_survivors(&self->plan, self->stage, (double)self->count);
  size_t bytes = settings->system->state_bytes;
  ranked *order = rank_rung(self, &kept);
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
    free(rank_rung(self, &(size_t){1}));
    copy_values(self, self->values, won);
    mutation_reset(&self->mutation);
    begin_alone(self, key);
  } else if (self->plan.budget || spent(self) < self->plan.end) {
    begin_mutants(self, key, 2, CLOSING);
  } else {
    begin_plan(self, key);
  }
}

/* A run that is given another budget makes that its plan's end. */
static void follow_budget(halving *self, uint64_t key) {
  self->plan.budget = self->settings->run->budget;
  if (self->plan.budget)
    self->plan.end = self->plan.budget;
  if (self->stage >= ALONE && !is_closing(self)) {
    mutation_reset(&self->mutation);
    begin_alone(self, key);
  } else if (self->stage >= ALONE && has_replicas(self->settings)) {
    self->stage_end = self->plan.end;
  }
}

/* The next parent has the loss `best`. */
static void follow_replicas(halving *self, uint64_t key, const double *blend_losses,
                            const void *parent, double best) {
  double progress = (spent(self) - self->plan.from) / (self->plan.end - self->plan.from);
  double before = self->leader_loss;
  standing now = {progress, is_closing(self), self->trial.drew ? INFINITY : before,
                  blend_losses ? blend_losses[self->count - 1] : best};
  replicas_adapt(&self->replicas, blend_losses, now);
  double change = fmax(fabs(best - before), fabs(self->replicas.median - before));
  self->leader_loss = best;
  if (!is_closing(self))
    copy_values(self, self->values, self->replicas.centre);
  if (!self->plan.budget && spent(self) >= self->plan.end)
    begin_plan(self, key);
  else if (change <= stalled_change * fabs(before) && self->plan.has_free && !is_closing(self) &&
           self->surveys < MOST_SURVEYS)
    survey_from_leader(self, key);
  else
    go_on_from(self, key, parent, self->replicas.centre);
}

/* Their generation goes on with a round that scores their blends, if they have any. */
static void judge_replicas(halving *self, uint64_t key, outcome *result) {
  size_t finite, made;
  ranked *order = rank_lines(self, &finite);
  if (!replicas_blend(&self->replicas, self->advanced, order, finite, self->lines, &made,
                      &self->failure))
    result->failure = &self->failure;
  self->plan.blends = (int64_t)made;
  self->has_blends = made > 0;
  result->generation = !made;
  if (made)
    set_count(self, made);
  else
    follow_replicas(self, key, NULL, self->leader, order->loss);
  free(order);
}

/* The last is the best replica itself, which a blend must beat. If its neighbour ties with it, the
 * score may be one that the state has kept, which says nothing of blends. A leap may break a limit
 * that steps keep, so it can be a parent, but never the leader, which may become the answer. */
static void judge_blends(halving *self, uint64_t key) {
  size_t finite, last = (size_t)self->count - 1, bytes = self->settings->system->state_bytes;
  size_t parent = last, leader = last;
  free(rank_lines(self, &finite));
  const double *losses = self->offspring.means;
  for (size_t i = last; i-- > 0;) {
    parent = losses[i] < losses[parent] ? i : parent;
    leader = i >= (size_t)self->replicas.leaps ? parent : leader;
  }
  memcpy(self->leader, line_at(self, self->lines, leader), bytes);
  memcpy(self->advanced, line_at(self, self->lines, parent), bytes);
  self->leader_mark = self->trial.drew || !isfinite(losses[leader]) ? NAN : -losses[leader];
  self->has_blends = false;
  follow_replicas(self, key, losses[last] == losses[last - 1] ? NULL : losses, self->advanced,
                  losses[parent]);
}

static void judge_lines(halving *self, uint64_t key, size_t winner, outcome *result) {
  size_t bytes = self->settings->system->state_bytes;
  const char *best = line_at(self, self->advanced, winner);
  bool are_replicas = self->stage >= ALONE && has_replicas(self->settings);
  double price = (double)self->count * self->settings->run->score_cost;
  self->reserves.strikes = 0;
  if (self->stage == CLOSING)
    mutation_adapt(&self->mutation, values_of(self, self->leader), values_of(self, best));
  memcpy(self->leader, best, bytes);
  if (are_replicas)
    judge_replicas(self, key, result);
  else if (self->stage_end - spent(self) < price)
    end_stage(self, key);
  else if (self->stage == ALONE)
    begin_alone(self, key);
  else
    memcpy(self->lines, self->advanced, (size_t)self->count * bytes);
}

static void tell(void *state, uint64_t key, outcome *result) {
  halving *self = state;
  const dsml_settings *settings = self->settings;
  generation_scores scores;
  int64_t winner = offspring_judge(&self->offspring, &scores);
  if (!self->has_blends)
    self->steps = self->trial.rule.lead_steps;
  report_generation(&scores, (double)self->steps, (double)self->steps, result);
  result->columns[COLUMN_MUTANTS] =
      (double)(self->has_blends ? settings->parallel : (size_t)self->count);
  key = key_child(key, KEY_MUTATION);
  self->leader_mark = self->trial.drew ? NAN : simulator_sign(settings->system) * scores.best;
  if (self->has_blends) {
    judge_blends(self, key);
  } else if (winner >= 0) {
    judge_lines(self, key, (size_t)winner, result);
  } else if (self->stage == SURVEY) {
    self->surveys -= self->surveys == MOST_SURVEYS;
    begin_survey(self, key);
  } else if (!call_on_reserve(self, key)) {
    retry(self, key, false);
  }
  if (winner >= 0 && !self->has_blends && self->plan.budget != settings->run->budget)
    follow_budget(self, key);
  pace(self);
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
