/* CNS with one spread for all coordinates, on a cloud (model/cloud.h), so that no point is ever
 * kept or sent. It takes the portfolio's place, whose archive holds points whole.
 *
 *   repeat
 *     for each group, on random numbers of its own:
 *       score the centre, the average, and about 30 samples  centre + spread signs_k
 *       u_k = the logit of sample k's rank in the group, with a variance of 1
 *     adapt the spread and the rate                          (step_size.c)
 *     centre  += rate spread / 2k  sum_k u_k signs_k         (the natural gradient of the mean)
 *     average += pull (centre - average)
 *   until, without noise, the spread is tiny or records have ceased
 *   test the best point, and go on from it if that gains      (minimum_test.c)
 *
 * Samples are not mirrored. That would cancel the curvature, which ranking does too, at half the
 * cost, since the curvature adds nearly the same to each of them. */
#include "optimise/isotropic/isotropic.h"

#include "base/bytes.h"
#include "base/text.h"
#include "optimise/isotropic/groups.h"
#include "optimise/isotropic/minimum_test.h"
#include "optimise/isotropic/step_size.h"

#include <float.h>
#include <stdlib.h>

enum { BEST, BATCH, NON_FINITE, SPREAD, RATE, RESTARTS }; /* the columns of the history */
/* Without noise, a search ends when it has set no record for this many generations and a quarter of
 * its age. One that runs past `farthest`, where a float32's square overflows, has diverged. */
enum { LEAST_PATIENCE = 50 };
static const double farthest = 1e19;
/* As in the portfolio, a plateau is searched to 10^12 first spreads, and ten generations should
 * have shown something. */
enum { MOST_WIDENINGS = 40, ENOUGH_GENERATIONS = 10, CONTEST_SCORES = 16 };
/* A plateau has no slope to test. It is searched for so many evaluations for each coordinate, in
 * which a sphere's loss would fall 5,000 times. */
enum { EFFORT_ON_PLATEAU = 10 };

typedef struct {
  isotropic_settings settings;
  char *cloud, *best;
  cloud_move *move; /* the latest */
  uint64_t first_name;
  int64_t stored_name;
  step_size size;
  double first_spread, scale;
  double average_loss; /* in the last generation */
  double best_loss;    /* NAN until a score is finite */
  int64_t generation, began_at, record_at, restarts;
  int64_t noisy, saw_change;
  int64_t keeps_start; /* whether the answer is the first state */
  minimum_test test;
  int64_t flat_since; /* the generation that found the answer on a plateau, or 0 */
  int64_t is_over;    /* whether the last search has ended, and been tested */

  row_groups groups;
  double *utilities;
} isotropic;

static char *values_of(const isotropic *self, int row) {
  return self->cloud + (size_t)row * self->settings.system->state_bytes +
         self->settings.field->offset;
}

static double root_mean_square(const field *part, const void *values) {
  const size_t count = smaller(part->count, MOST_SURVEYED);
  double sum = 0;
  for (size_t i = 0; i < count; i++) {
    double value = type_read(part->type, values, surveyed_place(i, part->count));
    sum += value * value;
  }
  return sqrt(sum / (double)count);
}

static void destroy(void *state) {
  isotropic *self = state;
  groups_destroy(&self->groups);
  void *owned[] = {self->settings.own_first, self->cloud, self->best, self->move,
                   self->utilities,          self};
  for (size_t i = 0; i < COUNT_OF(owned); i++)
    free(owned[i]);
}

static void begin_search(isotropic *self) {
  bool are_weights = self->settings.system->is_network || self->settings.field->type == DSML_F32;
  self->size =
      step_size_begin(self->settings.sigma, self->scale, self->groups.samples, are_weights);
  self->began_at = self->record_at = self->generation;
}

static void *create(algorithm_setup *setup, error *err) {
  static const char *const columns[] = {"best",   "batch", "non_finite",
                                        "spread", "rate",  "restarts"};
  isotropic *self = allocate(1, sizeof *self);
  const isotropic_settings *settings = &self->settings;
  if (!isotropic_settings_read(&self->settings, setup, err)) {
    destroy(self);
    return NULL;
  }
  memcpy(setup->columns, columns, sizeof columns);
  setup->column_count = COUNT_OF(columns);
  size_t bytes = setup->system->state_bytes;
  self->cloud = allocate_aligned(2, bytes);
  memcpy(mempcpy(self->cloud, settings->first, bytes), settings->first, bytes);
  self->best = memcpy(allocate(1, bytes), settings->first, bytes);
  groups_create(&self->groups, settings);
  self->move = cloud_move_create(setup->system, settings->field, self->groups.samples);
  self->move->name = self->first_name = bytes_digest(0, settings->first, bytes) | 1;
  self->utilities = allocate(self->move->labels, sizeof(double));
  self->noisy = settings->noisy;
  self->keeps_start = true;
  self->best_loss = NAN;
  self->scale = root_mean_square(settings->field, values_of(self, CENTRE));
  begin_search(self);
  self->first_spread = self->size.spread;
  return self;
}

static void bind(void *state, archive *store, const void *answer) {
  isotropic *self = state;
  const field *part = self->settings.field;
  archive_bind(store, "cns/isotropic/centre", part->type, part->rank, part->shape,
               values_of(self, CENTRE));
  archive_bind(store, "cns/isotropic/average", part->type, part->rank, part->shape,
               values_of(self, AVERAGE));
  step_size_bind(&self->size, store);
  ARCHIVE_MEMBERS(store, "cns/isotropic", MEMBER(self, first_spread), MEMBER(self, scale),
                  MEMBER(self, best_loss), MEMBER(self, average_loss), MEMBER(self, generation),
                  MEMBER(self, began_at), MEMBER(self, record_at), MEMBER(self, restarts),
                  MEMBER(self, noisy), MEMBER(self, saw_change), MEMBER(self, keeps_start));
  if (store->loading ? archive_find(store, "cns/isotropic/is_over") != NULL : self->test.verdict) {
    ARCHIVE_MEMBERS(store, "cns/isotropic", MEMBER(self, flat_since), MEMBER(self, is_over));
    minimum_test_bind(&self->test, store);
  }
  /* The model makes the state's other fields anew, so the name must follow those. */
  self->stored_name = (int64_t)(self->move->name ^ self->first_name);
  archive_integer(store, "cns/isotropic/name", &self->stored_name);
  if (!answer)
    return;
  self->move->name = (uint64_t)self->stored_name ^ self->first_name;
  self->move->name_before = 0;
  memcpy(self->best + part->offset, (const char *)answer + part->offset, part->bytes);
}

/* A model may have noise of its own, even a minibatch that changes only between generations. After
 * generations 1, 4, 16 and so on the average stays where it is, so its next score shows that. */
static bool holds_average(const isotropic *self) {
  int64_t number = self->generation;
  while (number && number % 4 == 0)
    number /= 4;
  return number == 1 && !self->noisy;
}

static bool is_testing(const isotropic *self) {
  return self->test.verdict == TESTING && !self->noisy;
}

static double present_spread(const isotropic *self) {
  return is_testing(self) ? self->test.scale : self->size.spread;
}

static bool ask(void *state, uint64_t key, trial_round *round, error *err) {
  isotropic *self = state;
  *round = groups_ask(&self->groups, key, self->cloud, self->move, present_spread(self),
                      is_testing(self));
  return true;
}

/* 1 if the first is better, and -1 if it is worse. */
static double compare(double a, double b) {
  return (a < b) - (a > b);
}

static void move_centre(isotropic *self, uint64_t key) {
  step_evidence seen = {self->groups.samples, .scale = self->scale};
  bool is_flat = true, has_strayed = true;
  memset(self->utilities, 0, self->move->labels * sizeof(double));
  groups_find_utilities(&self->groups, self->utilities);
  for (size_t group = 0; group < self->groups.count; group++) {
    const double *losses = groups_losses(&self->groups, group);
    for (size_t row = FIRST_SAMPLE; row < self->groups.trials[group].rows; row++) {
      seen.success += (1 + compare(losses[row], losses[CENTRE])) / 2;
      is_flat &= losses[row] == losses[CENTRE];
    }
    seen.lead += compare(losses[CENTRE], losses[AVERAGE]) / (double)self->groups.count;
    has_strayed &= isinf(losses[CENTRE]) && isfinite(losses[AVERAGE]);
  }
  seen.success /= (double)seen.samples;
  self->saw_change |= !is_flat;
  /* Once a search has moved, ties more likely mean that it has arrived than that it is lost. */
  if (is_flat && !has_strayed && !self->size.moves &&
      self->generation - self->began_at <= MOST_WIDENINGS) {
    step_size_set_spread(&self->size, 2 * self->size.spread);
    return;
  }
  double factor = has_strayed ? 0 : step_size_adapt(&self->size, seen);
  self->size.rate /= has_strayed ? 2 : 1;
  if (!has_strayed && factor == 0)
    return;
  for (size_t i = 0; i < seen.samples; i++)
    self->utilities[i] *= factor;
  cloud_move_plan(self->move, key_child(key, 0), self->utilities,
                  holds_average(self) ? 0 : step_size_pull(&self->size), has_strayed);
  cloud_move_apply(self->move, self->cloud);
  self->scale = root_mean_square(self->settings.field, values_of(self, CENTRE));
}

/* Near balance the average is the better of the two, and the steadier. */
static int leading_row(const isotropic *self) {
  return self->size.lead > 0.5 ? CENTRE : AVERAGE;
}

static void keep_record(isotropic *self, size_t row) {
  if (isinf(self->groups.losses[row]) || self->groups.losses[row] >= self->best_loss)
    return;
  self->best_loss = self->groups.losses[row];
  self->record_at = self->generation;
  self->flat_since = 0;
  self->keeps_start = self->generation == 1 && row == CENTRE;
  cloud_draw(&self->groups.rows[row], self->settings.system, self->cloud,
             self->best + self->settings.field->offset, 1);
}

static bool has_ended(const isotropic *self) {
  int64_t patience = LEAST_PATIENCE + (self->record_at - self->began_at) / 4;
  return self->generation - self->record_at > patience ||
         self->size.spread < self->settings.tolerance * self->first_spread;
}

/* No move leads there, so workers are sent the cloud whole. */
static void go_to_best(isotropic *self) {
  const field *part = self->settings.field;
  memcpy(values_of(self, CENTRE), self->best + part->offset, part->bytes);
  memcpy(values_of(self, AVERAGE), self->best + part->offset, part->bytes);
  self->move->name = bytes_digest(self->move->name, self->best + part->offset, part->bytes) | 1;
  self->move->name_before = 0;
  self->average_loss = fmin(self->best_loss, INFINITY);
  self->scale = root_mean_square(part, values_of(self, CENTRE));
}

static void begin_test(isotropic *self) {
  const field *part = self->settings.field;
  go_to_best(self);
  double finest = fmax(self->settings.tolerance * self->first_spread,
                       (part->type == DSML_F32 ? FLT_EPSILON : DBL_EPSILON) * self->scale);
  self->test = minimum_test_begin(finest, fmax(self->scale, self->first_spread), part->count);
}

static bool has_more_to_try(const isotropic *self) {
  double effort = (double)(self->generation - self->flat_since) * (double)self->settings.samples;
  return self->test.verdict == FOUND_GAIN ||
         (self->test.verdict == FOUND_PLATEAU && self->saw_change &&
          effort < EFFORT_ON_PLATEAU * (double)self->settings.field->count);
}

static void advance_test(isotropic *self) {
  minimum_test *test = &self->test;
  for (size_t group = 0; group < self->groups.count; group++)
    minimum_test_take(test, self->groups.losses[CENTRE],
                      groups_losses(&self->groups, group) + FIRST_SAMPLE,
                      self->groups.trials[group].rows - FIRST_SAMPLE);
  minimum_test_advance(test, self->groups.losses[CENTRE]);
  if (test->verdict == TESTING)
    return;
  if (test->verdict == FOUND_PLATEAU && !self->flat_since)
    self->flat_since = self->generation;
  if (!has_more_to_try(self)) {
    self->is_over = self->restarts == self->settings.restarts;
    self->restarts += !self->is_over;
  }
  go_to_best(self);
  begin_search(self);
  if (test->verdict == FOUND_GAIN)
    step_size_set_spread(&self->size, test->gain_scale);
}

static void tell(void *state, uint64_t key, const trial_round *round, outcome *result) {
  isotropic *self = state;
  size_t best = groups_take_losses(&self->groups, result, &result->columns[BATCH]);
  result->columns[BEST] = result->best;
  result->columns[NON_FINITE] = (double)result->non_finite;
  result->columns[SPREAD] = present_spread(self);
  result->columns[RATE] = fmin(self->size.rate, 1);
  result->columns[RESTARTS] = (double)self->restarts;
  bool was_testing = is_testing(self), repeats = was_testing || holds_average(self);
  double own = 0;
  for (size_t group = 0; group < self->groups.count; group++) {
    const double *losses = groups_losses(&self->groups, group);
    self->noisy |= round->trials[group].drew ||
                   (repeats && !scores_agree(self->average_loss, losses[AVERAGE]));
    own += losses[leading_row(self)] / (double)self->groups.count;
  }
  self->average_loss = self->groups.losses[AVERAGE];
  self->generation++;
  if (self->noisy)
    self->keeps_start = false;
  else
    keep_record(self, best);
  if (!was_testing)
    move_centre(self, key);
  else if (self->noisy)
    begin_search(self);
  else
    advance_test(self);
  if (!was_testing && !self->noisy && has_ended(self))
    begin_test(self);
  own = !self->noisy ? self->best_loss : isfinite(own) ? own : NAN;
  result->generation = true;
  result->exact = !self->noisy;
  result->score = -simulator_sign(self->settings.system) * own;
}

static const void *learnt(const isotropic *self) {
  return values_of(self, leading_row(self)) - self->settings.field->offset;
}

static const void *recommend(void *state) {
  const isotropic *self = state;
  return self->keeps_start ? self->settings.first : self->noisy ? learnt(self) : self->best;
}

static void scoring(void *state, answer_scoring *result) {
  const isotropic *self = state;
  *result = (answer_scoring){.length = self->settings.rollout.steps,
                             .scores = self->settings.rollout.scores,
                             .mean = -simulator_sign(self->settings.system) * self->best_loss,
                             .recorded = !self->noisy && !isnan(self->best_loss)};
  if (!self->noisy)
    return;
  result->contenders[0] = self->settings.first;
  result->contenders[1] = learnt(self);
  result->contest_scores = CONTEST_SCORES;
}

static bool choose(void *state, int contender) {
  isotropic *self = state;
  bool is_new = self->keeps_start != !contender;
  self->keeps_start = !contender;
  return is_new;
}

static stop_reason finished(void *state) {
  const isotropic *self = state;
  return self->is_over                                          ? STOP_CONVERGED
         : self->scale > farthest * fmax(self->first_spread, 1) ? STOP_DIVERGED
                                                                : STOP_NONE;
}

static char *refusal(void *state) {
  const isotropic *self = state;
  if (self->generation >= ENOUGH_GENERATIONS && !self->saw_change)
    return search_flat_refusal(self->settings.system);
  const char *cause = self->is_over ? minimum_test_stall(&self->test) : NULL;
  return cause ? text_format("the search stalled %s", cause) : NULL;
}

static void doubts(void *state, char **text) {
  const isotropic *self = state;
  if (self->keeps_start && self->generation >= ENOUGH_GENERATIONS && !self->is_over)
    text_append(text, "the answer is the start, since the search had found nothing better by the "
                      "end\n");
}

const algorithm isotropic_algorithm = {.table = "cns",
                                       .width_key = "cns.samples",
                                       .asks_for_points = true,
                                       .answers_with_best = true,
                                       .create = create,
                                       .destroy = destroy,
                                       .bind = bind,
                                       .ask = ask,
                                       .tell = tell,
                                       .answer = recommend,
                                       .finished = finished,
                                       .scoring = scoring,
                                       .choose = choose,
                                       .refusal = refusal,
                                       .doubts = doubts};
