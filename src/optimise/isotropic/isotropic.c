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
 *
 * Samples are not mirrored. That would cancel the curvature, which ranking does too, at half the
 * cost, since the curvature adds nearly the same to each of them. */
#include "optimise/isotropic/isotropic.h"

#include "base/bytes.h"
#include "base/text.h"
#include "numerics/ranking.h"
#include "optimise/isotropic/settings.h"
#include "optimise/isotropic/step_size.h"

#include <stdlib.h>

enum { CENTRE, AVERAGE, FIRST_SAMPLE };                   /* the rows of a group */
enum { BEST, BATCH, NON_FINITE, SPREAD, RATE, RESTARTS }; /* the columns of the history */
/* Without noise, a search ends when it has set no record for this many generations and a quarter of
 * its age. One that runs past `farthest`, where a float32's square overflows, has diverged. */
enum { LEAST_PATIENCE = 50 };
static const double farthest = 1e19;
/* As in the portfolio, a plateau is searched to 10^12 first spreads, and ten generations should
 * have shown something. */
enum { MOST_WIDENINGS = 40, ENOUGH_GENERATIONS = 10, CONTEST_SCORES = 16 };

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
  int64_t noisy, saw_change, has_converged;
  int64_t keeps_start; /* whether the answer is the first state */

  size_t groups;
  trial *trials;
  cloud_sample *rows;
  int64_t *lengths;
  double *sums, *losses, *utilities;
  ranked *order;
} isotropic;

static size_t sample_count(const isotropic *self) {
  return self->settings.samples - FIRST_SAMPLE * self->groups;
}

static size_t first_row(const isotropic *self, size_t group) {
  return group * self->settings.samples / self->groups;
}

static char *values_of(const isotropic *self, int row) {
  return self->cloud + (size_t)row * self->settings.system->state_bytes +
         self->settings.field->offset;
}

/* Of up to 2^14 values, from all over the field. The golden ratio falls in step with no layer. */
static double root_mean_square(const field *part, const void *values) {
  const size_t count = smaller(part->count, 1 << 14);
  double sum = 0;
  for (size_t i = 0; i < count; i++) {
    uint64_t fraction = i * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    double value =
        type_read(part->type, values, count == part->count ? i : fraction * part->count >> 32);
    sum += value * value;
  }
  return sqrt(sum / (double)count);
}

static void destroy(void *state) {
  isotropic *self = state;
  void *owned[] = {self->settings.own_first,
                   self->cloud,
                   self->best,
                   self->move,
                   self->trials,
                   self->rows,
                   self->lengths,
                   self->sums,
                   self->losses,
                   self->order,
                   self->utilities,
                   self};
  for (size_t i = 0; i < COUNT_OF(owned); i++)
    free(owned[i]);
}

static void begin_search(isotropic *self) {
  self->size = step_size_begin(self->settings.sigma, self->scale, sample_count(self));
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
  size_t bytes = setup->system->state_bytes, rollouts = (size_t)settings->rollout.count;
  self->cloud = allocate_aligned(2, bytes);
  memcpy(mempcpy(self->cloud, settings->first, bytes), settings->first, bytes);
  self->best = memcpy(allocate(1, bytes), settings->first, bytes);
  self->groups = larger((settings->samples + GROUP_ROWS / 2) / GROUP_ROWS, 1);
  self->move = cloud_move_create(setup->system, settings->field, sample_count(self));
  self->move->name = self->first_name = bytes_digest(0, settings->first, bytes) | 1;
  self->trials = allocate(self->groups, sizeof *self->trials);
  self->rows = allocate(settings->samples, sizeof *self->rows);
  self->lengths = allocate(rollouts, sizeof *self->lengths);
  for (size_t i = 0; i < rollouts; i++)
    self->lengths[i] = settings->rollout.steps;
  self->sums = allocate(settings->samples * rollouts, sizeof(double));
  self->losses = allocate(settings->samples, sizeof(double));
  self->utilities = allocate(self->move->labels, sizeof(double));
  self->order = allocate(2 * (size_t)GROUP_ROWS, sizeof *self->order);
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
                  MEMBER(self, noisy), MEMBER(self, saw_change), MEMBER(self, has_converged),
                  MEMBER(self, keeps_start));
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

static bool ask(void *state, uint64_t key, trial_round *round, error *err) {
  isotropic *self = state;
  const isotropic_settings *settings = &self->settings;
  uint32_t signs = self->move->labels;
  for (size_t group = 0; group < self->groups; group++) {
    size_t first = first_row(self, group), count = first_row(self, group + 1) - first;
    cloud_sample *rows = self->rows + first;
    int16_t index = (int16_t)settings->field_index;
    rows[CENTRE] = (cloud_sample){.field = index};
    rows[AVERAGE] = (cloud_sample){.field = index, .is_average = true};
    for (size_t row = FIRST_SAMPLE; row < count; row++)
      rows[row] = (cloud_sample){key_child(key, 0), signs++, index, .spread = self->size.spread};
    self->trials[group] = (trial){.rule = {.key = key_child(key, 1 + group),
                                           .scores = settings->rollout.scores,
                                           .shared_noise = true,
                                           .row_field = ROW_OF_CLOUD,
                                           .first_row = (int64_t)first},
                                  .rows = count,
                                  .columns = (size_t)settings->rollout.count,
                                  .start = self->cloud,
                                  .move = self->move,
                                  .row_values = rows,
                                  .lengths = self->lengths,
                                  .sums = self->sums + first,
                                  .sums_stride = settings->samples,
                                  .row_noun = "sample",
                                  .column_noun = "rollout"};
  }
  *round = (trial_round){self->trials, self->groups};
  return true;
}

/* A score that is not finite is the worst. Returns the best row. */
static size_t take_losses(isotropic *self, outcome *result) {
  const trial *any = self->trials;
  size_t count = self->settings.samples, best = 0;
  double sign = -simulator_sign(self->settings.system), total = 0;
  for (size_t row = 0; row < count; row++) {
    double sum = 0;
    for (size_t column = 0; column < any->columns; column++)
      sum += self->sums[column * count + row];
    double score = sum / (double)((int64_t)any->columns * trial_scores_in(any, 0));
    self->losses[row] = isfinite(score) ? sign * score : INFINITY;
    result->non_finite += !isfinite(score);
    total += isfinite(score) ? score : 0;
    best = self->losses[row] < self->losses[best] ? row : best;
  }
  bool any_finite = isfinite(self->losses[best]);
  result->columns[BEST] = result->best = any_finite ? sign * self->losses[best] : NAN;
  result->columns[BATCH] = any_finite ? total / (double)((int64_t)count - result->non_finite) : NAN;
  result->columns[NON_FINITE] = (double)result->non_finite;
  result->columns[SPREAD] = self->size.spread;
  result->columns[RATE] = fmin(self->size.rate, 1);
  result->columns[RESTARTS] = (double)self->restarts;
  return best;
}

/* With a mean of 0, and a variance of 1 unless all are tied. */
static void rank_group(ranked *order, const double *losses, size_t count, double *utilities) {
  rank_losses(losses, count, order);
  double mean = 0, variance = 0;
  for (size_t first = 0, end; first < count; first = end) {
    end = end_of_tie(order, first, count);
    double place = (double)(first + end + 1) / 2, logit = log(((double)count + 1 - place) / place);
    for (size_t i = first; i < end; i++)
      mean += (utilities[order[i].sample] = logit) / (double)count;
  }
  for (size_t i = 0; i < count; i++)
    variance += (utilities[i] - mean) * (utilities[i] - mean) / (double)count;
  for (size_t i = 0; i < count; i++)
    utilities[i] = variance > 0 ? (utilities[i] - mean) / sqrt(variance) : 0;
}

/* 1 if the first is better, and -1 if it is worse. */
static double compare(double a, double b) {
  return (a < b) - (a > b);
}

static void move_centre(isotropic *self, uint64_t key) {
  step_evidence seen = {sample_count(self), .scale = self->scale};
  bool is_flat = true, has_strayed = true;
  memset(self->utilities, 0, self->move->labels * sizeof(double));
  for (size_t group = 0; group < self->groups; group++) {
    size_t first = first_row(self, group), count = self->trials[group].rows;
    const double *losses = self->losses + first;
    rank_group(self->order, losses + FIRST_SAMPLE, count - FIRST_SAMPLE,
               self->utilities + first - FIRST_SAMPLE * group);
    for (size_t row = FIRST_SAMPLE; row < count; row++) {
      seen.success += (1 + compare(losses[row], losses[CENTRE])) / 2;
      is_flat &= losses[row] == losses[CENTRE];
    }
    seen.lead += compare(losses[CENTRE], losses[AVERAGE]) / (double)self->groups;
    has_strayed &= isinf(losses[CENTRE]) && isfinite(losses[AVERAGE]);
  }
  seen.success /= (double)seen.samples;
  self->saw_change |= !is_flat;
  /* Once a search has moved, ties more likely mean that it has arrived than that it is lost. */
  if (is_flat && !has_strayed && !self->size.moves &&
      self->generation - self->began_at <= MOST_WIDENINGS) {
    step_size_widen(&self->size);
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
  if (isinf(self->losses[row]) || self->losses[row] >= self->best_loss)
    return;
  self->best_loss = self->losses[row];
  self->record_at = self->generation;
  self->keeps_start = self->generation == 1 && row == CENTRE;
  cloud_draw(&self->rows[row], self->settings.system, self->cloud,
             self->best + self->settings.field->offset, 1);
}

static bool has_ended(const isotropic *self) {
  int64_t patience = LEAST_PATIENCE + (self->record_at - self->began_at) / 4;
  return self->generation - self->record_at > patience ||
         self->size.spread < self->settings.tolerance * self->first_spread;
}

static void tell(void *state, uint64_t key, const trial_round *round, outcome *result) {
  isotropic *self = state;
  size_t best = take_losses(self, result);
  bool repeats = holds_average(self);
  double own = 0;
  for (size_t group = 0; group < self->groups; group++) {
    const double *losses = self->losses + first_row(self, group);
    self->noisy |= round->trials[group].drew ||
                   (repeats && !scores_agree(self->average_loss, losses[AVERAGE]));
    own += losses[leading_row(self)] / (double)self->groups;
  }
  self->average_loss = self->losses[AVERAGE];
  self->generation++;
  if (self->noisy)
    self->keeps_start = false;
  else
    keep_record(self, best);
  move_centre(self, key);
  self->has_converged = !self->noisy && has_ended(self);
  if (self->has_converged && self->restarts != self->settings.restarts) {
    self->has_converged = false;
    self->restarts++;
    begin_search(self);
  }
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
  return self->has_converged                                    ? STOP_CONVERGED
         : self->scale > farthest * fmax(self->first_spread, 1) ? STOP_DIVERGED
                                                                : STOP_NONE;
}

/* A kink, a wall of failures or rounding can stall a search at once. Even a sphere takes more
 * evaluations for each coordinate than this to converge. */
static char *refusal(void *state) {
  const double least_effort = 10;
  const isotropic *self = state;
  if (self->generation >= ENOUGH_GENERATIONS && !self->saw_change)
    return search_flat_refusal(self->settings.system);
  double evaluations = (double)self->generation * (double)self->settings.samples;
  size_t count = self->settings.field->count;
  return self->has_converged && evaluations < least_effort * (double)count
             ? text_format("the search stalled after %.0f evaluations, too few to show a minimum "
                           "in %zu coordinates; give it a stop rule to go on, a cns.sigma of the "
                           "way that values must go, or another cns.family",
                           evaluations, count)
             : NULL;
}

static void doubts(void *state, char **text) {
  const isotropic *self = state;
  if (self->keeps_start && self->generation >= ENOUGH_GENERATIONS && !self->has_converged)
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
