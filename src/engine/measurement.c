#include "engine/measurement.h"

#include "base/pcg.h"

#include <stdlib.h>
#include <string.h>

static const double share_of_budget = 0.1;
/* Two scores have a standard error, and with ten a target's margin of two errors means something.
 */
enum { FEWEST_AT_END = 2, FEWEST_FOR_CHECK = 10 };

void measurement_create(measurement *self, const job *source) {
  size_t samples = (size_t)source->summary_samples;
  *self = (measurement){.job = source, .result = {NAN, NAN, 0, 0}};
  self->lengths = allocate(samples, sizeof *self->lengths);
  self->sums = allocate(samples, sizeof *self->sums);
  self->outputs = allocate(source->constraints.output_count, sizeof *self->outputs);
  self->pool = allocate(1 + source->constraints.output_count, sizeof *self->pool);
}

void measurement_destroy(measurement *self) {
  free(self->lengths);
  free(self->sums);
  free(self->outputs);
  free(self->pool);
}

static void begin_samples(measurement *self) {
  const job *source = self->job;
  self->trial.rule.key = key_child(self->key, 0);
  self->trial.columns = self->confirms ? 1 : 2;
  self->trial.start = source->algorithm->answer(source->search);
}

/* A check is part of the run, which must not depend on its budget, so it goes by what is spent. */
static int64_t ration_for(const job *source, const trial *one, measurement_purpose purpose) {
  bool is_check = purpose == TO_CHECK_TARGET;
  if (!source->setup.is_costly || source->has_own_samples || (!is_check && !source->stop.cost))
    return INT64_MAX;
  double each = (double)trial_cell_cost(one, 0) +
                (double)trial_scores_in(one, 0) * (source->setup.score_cost - 1);
  double scores = share_of_budget * (is_check ? source->setup.spent : source->stop.cost) / each;
  return (int64_t)fmax(fmin(scores, INT32_MAX), is_check ? FEWEST_FOR_CHECK : FEWEST_AT_END);
}

int64_t measurement_samples_due(const measurement *self) {
  return self->ration < self->job->summary_samples ? self->ration : self->job->summary_samples;
}

static void empty_pool(measurement *self) {
  memset(self->pool, 0, (1 + self->job->constraints.output_count) * sizeof *self->pool);
  self->pooled = 0;
}

void measurement_begin(measurement *self, uint64_t key, measurement_purpose purpose) {
  const job *source = self->job;
  answer_scoring scoring = {.length = 0, .scores = 1};
  if (source->algorithm->scoring)
    source->algorithm->scoring(source->search, &scoring);
  self->scoring = scoring;
  self->contenders_left = purpose == TO_END && scoring.contenders[0] ? 2 : 0;
  self->key = key;
  self->cost = 0;
  self->done = scoring.known;
  self->result = (estimate){NAN, NAN, 0, 0};
  self->confirms = scoring.recorded && !scoring.known;
  if (scoring.known || scoring.recorded)
    self->result = (estimate){scoring.mean, scoring.standard_error, scoring.recorded, 0};
  for (size_t i = 0; i < source->constraints.output_count; i++)
    self->outputs[i] = (estimate){scoring.outputs ? scoring.outputs[i] : NAN, 0};
  for (int64_t i = 0; i < source->summary_samples; i++)
    self->lengths[i] = scoring.length;
  self->trial = (trial){
      .rule = {.key = key_child(key, 2), .scores = scoring.scores, .row_field = ROW_NO_VALUES},
      .rows = 1,
      .columns = smaller((size_t)scoring.contest_scores, (size_t)source->summary_samples),
      .start = scoring.contenders[0],
      .lengths = self->lengths,
      .sums = self->sums,
      .sums_stride = 1,
      .row_noun = "answer",
      .column_noun = "sample"};
  self->ration = ration_for(source, &self->trial, purpose);
  /* The contest has up to half of it. */
  self->trial.columns = smaller(self->trial.columns, larger((size_t)self->ration / 4, 1));
  empty_pool(self);
  if (!self->contenders_left)
    begin_samples(self);
}

/* Adds the trial's scores to the pool, and returns what that comes to. */
static estimate summarise(measurement *self) {
  const trial *taken = &self->trial;
  for (size_t i = 0; i < taken->columns; i++)
    moments_add(self->pool, taken->sums[i] / (double)trial_scores_in(taken, i));
  self->pooled += (int64_t)taken->columns;
  return (estimate){moments_mean(self->pool), moments_standard_error(self->pool), self->pool->count,
                    self->pooled - self->pool->count};
}

/* The second needs only to equal the first, on the same noise. */
static bool take_contender(measurement *self, estimate result) {
  const job *source = self->job;
  double mark = result.non_finite ? -INFINITY : simulator_sign(source->system) * result.mean;
  empty_pool(self);
  if (--self->contenders_left) {
    self->first_mark = mark;
    self->trial.start = self->scoring.contenders[1];
    return false;
  }
  bool is_new = source->algorithm->choose(source->search, mark >= self->first_mark);
  begin_samples(self);
  return is_new;
}

/* Returns whether any of them varies. */
static bool summarise_outputs(measurement *self) {
  const trial *taken = &self->trial;
  size_t width = outputs_told(&self->job->setup);
  bool any_varies = false;
  for (size_t i = 0; i < self->job->constraints.output_count; i++) {
    moments *finite = &self->pool[1 + i];
    for (size_t column = 0; taken->outputs && column < taken->columns; column++) {
      moments_add(finite, taken->outputs[column * width + i]);
      any_varies |= !scores_agree(taken->outputs[column * width + i], taken->outputs[i]);
    }
    self->outputs[i] = (estimate){moments_mean(finite), fmax(moments_standard_error(finite), 0)};
  }
  return any_varies;
}

static bool outputs_are_as_recorded(const measurement *self) {
  for (size_t i = 0; i < self->job->constraints.output_count; i++)
    if (!self->trial.outputs || !scores_agree(self->trial.outputs[i], self->outputs[i].mean))
      return false;
  return true;
}

static void take_samples(measurement *self, estimate result) {
  trial *taken = &self->trial;
  if (self->confirms) {
    self->confirms = false;
    self->done = !taken->drew && scores_agree(result.mean, self->result.mean) &&
                 outputs_are_as_recorded(self);
    self->result = self->done ? (estimate){self->result.mean, 0, 2, 0} : (estimate){NAN, NAN, 0, 0};
    empty_pool(self);
    taken->columns = 2;
    taken->rule.first_column = 1;
    return;
  }
  bool differ = result.standard_error > 0 && !scores_agree(taken->sums[0], taken->sums[1]);
  bool noisy = summarise_outputs(self) || taken->drew || differ || result.samples == 1;
  self->done = !noisy || self->ration <= 0 || taken->rule.key == key_child(self->key, 1);
  if (self->done) {
    self->result = result;
    return;
  }
  taken->rule.key = key_child(self->key, 1);
  taken->rule.first_column = 0;
  taken->columns = (size_t)measurement_samples_due(self);
  /* The first two have decided to go on, which is a bias that only a short ration puts up with. */
  if (self->ration >= self->job->summary_samples)
    empty_pool(self);
}

bool measurement_take(measurement *self) {
  self->cost += trial_cost(&self->trial);
  self->ration -= (int64_t)self->trial.columns;
  if (self->contenders_left)
    return take_contender(self, summarise(self));
  take_samples(self, summarise(self));
  return false;
}

bool measurement_meets(const measurement *self, const constraint *limit) {
  if (self->scoring.known && isfinite(self->result.mean)) /* the algorithm vouches for it */
    return true;
  estimate output = self->outputs[limit->output];
  return limit->sign * (output.mean - limit->bound) <= 2 * output.standard_error;
}

bool measurement_is_feasible(const measurement *self) {
  const constraint_list *limits = &self->job->constraints;
  for (size_t i = 0; i < limits->count; i++)
    if (!measurement_meets(self, &limits->items[i]))
      return false;
  return true;
}
