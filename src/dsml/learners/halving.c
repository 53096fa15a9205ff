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

enum { KEY_LINES, KEY_MUTATION };
/* The constants are our own, and tools/benchmarks/learners.py measures what they achieve. */
enum { MOST_SURVEYS = 3, RETRYING_LINES = 4, LEAST_COST_IN_RUNG = 4 }; /* the last for each line */
enum { RUNGS_FOR_STALL = 4 };

typedef struct {
  const dsml_settings *settings;
  mutation mutation;
  line_set lines;
  int64_t stage, surveys;
  plan plan;
  double stage_end; /* a cost */
  /* The survey's centre, and then the last line's values until it is annealed. */
  double *values;
  reserves reserves;
  replicas replicas;
  int64_t steps; /* of the latest leg */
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

static double *values_of(const halving *self, const void *state) {
  return state_parameters(self->settings->system, state);
}

static void copy_values(const halving *self, double *to, const double *from) {
  memcpy(to, from, self->mutation.count * sizeof *to);
}

static double spent(const halving *self) {
  return self->settings->run->spent;
}

static bool is_closing(const halving *self) {
  return spent(self) >= plan_closing(&self->plan);
}

static void begin_stage(halving *self, int64_t stage) {
  self->stage = stage;
  self->stage_end = plan_stage_end(&self->plan, stage, (double)self->lines.count, spent(self));
}

static void pace(halving *self) {
  const simulator *system = self->settings->system;
  if (!system->lineage.has_progress || self->replicas.has_blends)
    return;
  double steps =
      plan_steps_left(&self->plan, self->stage, (double)self->lines.count, self->stage_end);
  for (size_t i = 0; i < (size_t)self->lines.count; i++)
    lineage_pace(system, line_at(&self->lines, i), steps, self->plan.end);
}

static double survey_width(const halving *self) {
  return ldexp(1, (int)self->surveys - 1);
}

static void begin_survey(halving *self, uint64_t key) {
  const dsml_settings *settings = self->settings;
  /* A small budget has fewer lines, so that each gets some steps. */
  size_t afforded =
      (size_t)fmin(fmax(plan_rung_cost(&self->plan) / LEAST_COST_IN_RUNG, RETRYING_LINES), 1e9);
  lines_fill(&self->lines, settings->run->start, smaller(settings->mutants, afforded));
  self->surveys++;
  mutation_spread(&self->mutation, key, self->values, survey_width(self), (size_t)self->lines.count,
                  values_of(self, self->lines.states), settings->system->state_bytes);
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
  lines_fill(&self->lines, self->lines.leader, wanted);
  for (size_t i = 0; i < (size_t)self->lines.count; i++)
    mutation_move(&self->mutation, key, i, (size_t)self->lines.count,
                  values_of(self, line_at(&self->lines, i)));
  begin_stage(self, stage);
}

/* With these of the values that can change. */
static void go_on_from(halving *self, uint64_t key, const void *parent, const double *values) {
  lines_fill(&self->lines, parent, 1);
  mutation_impose(&self->mutation, values_of(self, self->lines.states), values);
  if (has_replicas(self->settings))
    replicas_vary(&self->replicas, key);
  begin_stage(self, ALONE);
}

static void begin_alone(halving *self, uint64_t key) {
  go_on_from(self, key, self->lines.leader, self->values);
}

/* The leader's values have led to no good, so others get a rung's time. A reserve is among them
 * once that has not helped. */
static void retry(halving *self, uint64_t key, bool has_gone_back) {
  mutation_widen(&self->mutation);
  bool is_rung = !is_closing(self) || has_replicas(self->settings);
  begin_mutants(self, key, RETRYING_LINES, is_rung ? LAST_RUNG : CLOSING);
  if (!is_closing(self) && has_gone_back)
    reserves_take(&self->reserves, line_at(&self->lines, (size_t)self->lines.count - 1));
}

/* On a plateau, doing nothing scores best, and the values drift to where nothing happens. So they
 * are spread out again, for long enough to leave it. */
static void survey_from_leader(halving *self, uint64_t key) {
  lines_fill(&self->lines, self->lines.leader, 1);
  size_t bytes = self->settings->system->state_bytes, count = (size_t)self->lines.count;
  self->surveys++;
  mutation_spread(&self->mutation, key, self->values, survey_width(self), count,
                  values_of(self, self->lines.advanced), bytes);
  for (size_t i = 0; i < count; i++)
    mutation_impose(&self->mutation, values_of(self, line_at(&self->lines, i)),
                    values_of(self, line_advanced(&self->lines, i)));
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
    reserves_take(bench, self->lines.leader);
    bench->strikes = 0;
    bench->is_playing = true;
  }
  begin_alone(self, key);
  return true;
}

static void *create(const dsml_settings *settings, const void *start) {
  const simulator *system = settings->system;
  halving *self = allocate(1, sizeof *self);
  *self = (halving){settings, .values = allocate(system->parameters.count, sizeof(double))};
  lines_create(&self->lines, settings, start, room_for(settings));
  mutation_create(&self->mutation, system, start);
  self->plan =
      (plan){settings, mutation_has_free(&self->mutation), mutation_has_fixed(&self->mutation)};
  reserves_create(&self->reserves, &self->mutation);
  replicas_create(&self->replicas, &self->mutation, &self->lines);
  begin_plan(self, settings->run->seed);
  pace(self);
  return self;
}

static void destroy(void *state) {
  halving *self = state;
  mutation_destroy(&self->mutation);
  lines_destroy(&self->lines);
  reserves_destroy(&self->reserves);
  replicas_destroy(&self->replicas);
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
    ARCHIVE_MEMBERS(store, "tuner", MEMBER(own, blends), MEMBER(self, steps));
    replicas_bind(&self->replicas, store);
  }
  archive_reals(store, "tuner/values", self->values, self->mutation.count);
  mutation_bind(&self->mutation, store, "tuner");
  reserves_bind(&self->reserves, store);
  if (!bind_within(store, "tuner/count", &self->lines.count, self->replicas.has_blends ? 2 : 1,
                   (int64_t)room_for(self->settings)))
    return;
  states_bind(self->settings->system, store, "tuner/lines", self->lines.states,
              (size_t)self->lines.count);
  if (answer) {
    lines_set_count(&self->lines, (size_t)self->lines.count);
    line_copy(&self->lines, self->lines.leader, answer);
  }
}

static void ask(void *state, uint64_t key, trial_round *round) {
  halving *self = state;
  legs ahead =
      plan_legs(&self->plan, self->stage, (double)self->lines.count, spent(self), self->stage_end);
  lines_ask(&self->lines, key_child(key, KEY_LINES), (int64_t)ahead.steps,
            !self->replicas.has_blends);
  *round = (trial_round){&self->lines.trial, 1};
}

/* The best first, for the caller to free. *kept becomes at most the number that are finite, and the
 * best of the others may become a reserve. */
static ranked *rank_rung(halving *self, size_t *kept) {
  size_t finite;
  ranked *order = lines_rank(&self->lines, &finite);
  *kept = larger(smaller(*kept, finite), 1);
  reserves_offer(&self->reserves, self->lines.advanced, order, *kept, finite);
  self->replicas.parent_loss = order->loss;
  if (self->stage == SURVEY)
    self->replicas.first_loss = order->loss;
  return order;
}

/* Keeps the best lines, and repeats them to fill the width. */
static void halve(halving *self) {
  const dsml_settings *settings = self->settings;
  size_t kept = plan_survivors(&self->plan, self->stage, (double)self->lines.count);
  ranked *order = rank_rung(self, &kept);
  lines_set_count(&self->lines, larger(kept, settings->parallel));
  for (size_t i = 0; i < (size_t)self->lines.count; i++)
    line_copy(&self->lines, line_at(&self->lines, i),
              line_advanced(&self->lines, order[i % kept].sample));
  free(order);
  begin_stage(self, self->stage + 1);
}

static void end_stage(halving *self, uint64_t key) {
  const double *won = values_of(self, self->lines.leader);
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

/* After either of their two rounds. */
static void follow_replicas(halving *self, uint64_t key, outcome *result) {
  replicas *own = &self->replicas;
  if (!own->has_blends) {
    result->failure = replicas_blend(own);
    self->plan.blends = own->has_blends ? self->lines.count : 0;
    result->generation = !own->has_blends;
    if (own->has_blends)
      return;
  }
  double progress = (spent(self) - self->plan.from) / (self->plan.end - self->plan.from);
  bool has_stalled;
  const void *parent = replicas_select(own, progress, is_closing(self), &has_stalled);
  if (!is_closing(self))
    copy_values(self, self->values, own->centre);
  if (!self->plan.budget && spent(self) >= self->plan.end)
    begin_plan(self, key);
  else if (has_stalled && self->plan.has_free && !is_closing(self) && self->surveys < MOST_SURVEYS)
    survey_from_leader(self, key);
  else
    go_on_from(self, key, parent, own->centre);
}

static void judge_lines(halving *self, uint64_t key, size_t winner, outcome *result) {
  const char *best = line_advanced(&self->lines, winner);
  bool are_replicas = self->stage >= ALONE && has_replicas(self->settings);
  double price = (double)self->lines.count * self->settings->run->score_cost;
  self->reserves.strikes = 0;
  if (self->stage == CLOSING)
    mutation_adapt(&self->mutation, values_of(self, self->lines.leader), values_of(self, best));
  line_copy(&self->lines, self->lines.leader, best);
  if (are_replicas)
    follow_replicas(self, key, result);
  else if (self->stage_end - spent(self) < price)
    end_stage(self, key);
  else if (self->stage == ALONE)
    begin_alone(self, key);
  else
    memcpy(self->lines.states, self->lines.advanced,
           (size_t)self->lines.count * self->settings->system->state_bytes);
}

static void tell(void *state, uint64_t key, outcome *result) {
  halving *self = state;
  const dsml_settings *settings = self->settings;
  generation_scores scores;
  int64_t winner = offspring_judge(&self->lines.offspring, &scores);
  if (!self->replicas.has_blends)
    self->steps = self->lines.trial.rule.lead_steps;
  report_generation(&scores, (double)self->steps, (double)self->steps, result);
  result->columns[COLUMN_MUTANTS] =
      (double)(self->replicas.has_blends ? settings->parallel : (size_t)self->lines.count);
  key = key_child(key, KEY_MUTATION);
  self->lines.leader_mark =
      self->lines.trial.drew ? NAN : simulator_sign(settings->system) * scores.best;
  if (self->replicas.has_blends) {
    follow_replicas(self, key, result);
  } else if (winner >= 0) {
    judge_lines(self, key, (size_t)winner, result);
  } else if (self->stage == SURVEY) {
    self->surveys -= self->surveys == MOST_SURVEYS;
    begin_survey(self, key);
  } else if (!call_on_reserve(self, key)) {
    retry(self, key, false);
  }
  if (winner >= 0 && !self->replicas.has_blends && self->plan.budget != settings->run->budget)
    follow_budget(self, key);
  pace(self);
}

static const void *answer(void *state) {
  return ((halving *)state)->lines.leader;
}

static void go_back(void *state, uint64_t key, const void *ancestor) {
  halving *self = state;
  /* The early rungs have just left the start, so being behind an older plan's best is no fall.
   * Nor is a reserve's being behind the line that it has replaced. */
  if (self->stage < LAST_RUNG || (self->reserves.is_playing && self->stage == ALONE))
    return;
  line_copy(&self->lines, self->lines.leader, ancestor);
  retry(self, key_child(key, KEY_MUTATION), true);
  pace(self);
}

static double known_mark(void *state) {
  return ((halving *)state)->lines.leader_mark;
}

const tuner halving_tuner = {bytes, create, destroy, bind, ask, tell, answer, go_back, known_mark};
