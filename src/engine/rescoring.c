#include "engine/rescoring.h"

#include "base/text.h"
#include "model/lineage.h"
#include "model/opaque.h"
#include "model/state_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How often scores must repeat themselves to show that they have no noise. A failure, and more so
 * a count, may do that by chance. */
enum { PASSES_FOR_REALS = 2, PASSES_FOR_FAILURES = 4, PASSES_FOR_COUNTS = 8 };
/* Under noise, each witness's distance from the record is squared in units of its deviation, and
 * capped so that one outlier decides nothing. Their sum should be about their number. With six
 * witnesses and normal noise these limits refuse about one unchanged model in 10,000, and most
 * that have moved by three deviations. */
enum { FEWEST_NOISY_PASSES = 3, MOST_PASSES = 10 };
static const double square_cap = 25, plausible_each = 2, limit_base = 20, limit_each = 4;
static const double beyond_any_tail = 100; /* deviations */
/* What rounding may leave of a value that should be 0, as a part of its usual size. */
static const double rounding = 1e-13;

rescoring *rescoring_create(const witnesses *kept) {
  rescoring *self = allocate(1, sizeof *self);
  witnesses_copy(&self->points, kept);
  self->found = allocate(WITNESS_ROOM * kept->width, sizeof *self->found);
  return self;
}

/* An opaque start is made again under another name, so that the run's own stays as it is. */
static uint64_t spare_name(const job *source) {
  return ~*state_name(source->system, source->start);
}

void rescoring_destroy(rescoring *self) {
  if (!self)
    return;
  const job *source = self->points.job;
  if (source->system->opaque) {
    char *path = state_path(source->states_folder, spare_name(source));
    unlink(path);
    free(path);
  }
  witnesses_destroy(&self->points);
  output_test_destroy(&self->outputs);
  free(self->found);
  free(self);
}

bool rescoring_renew_start(const job *source, const witness *item, char *state, error *err) {
  const simulator *system = source->system;
  if (!system->opaque) {
    for (const field *part = system->fields; part < system->fields + system->field_count; part++)
      if (part - system->fields != item->rule.row_field)
        memcpy(state + part->offset, (const char *)source->start + part->offset, part->bytes);
    return true;
  }
  void *start = memcpy(state_create(system), source->start, system->state_bytes);
  *state_name(system, state) = *state_name(system, start) = spare_name(source);
  bool ok = opaque_begin(system, key_child(source->key, KEY_START), start, err);
  free(start);
  return ok;
}

bool rescoring_ask(rescoring *self, trial_round *round, error *err) {
  const job *source = self->points.job;
  *round = (trial_round){self->trials, (size_t)self->points.count};
  for (size_t i = 0; i < round->count; i++) {
    const witness *item = &self->points.items[i];
    char *state = witness_state(&self->points, i);
    int64_t own = item->rule.row_field;
    if (item->from_start && !rescoring_renew_start(source, item, state, err))
      return false;
    self->trials[i] =
        (trial){.rule = item->rule,
                .rows = 1,
                .columns = 1,
                .start = state,
                .row_values = own < 0 ? NULL : state + source->system->fields[own].offset,
                .lengths = &item->length,
                .sums = &self->sums[i],
                .sums_stride = 1,
                .wants_residuals = true,
                .row_noun = "earlier point",
                .column_noun = "score"};
    self->trials[i].rule.key += !i && self->known_deviation > 0 ? (uint64_t)self->passes : 0;
  }
  return true;
}

static double deviation(const moments *found) {
  double spread = found->count > 1 ? sqrt(found->squares / (double)(found->count - 1)) : 0;
  return scores_agree(found->mean, found->mean + spread) ? 0 : spread;
}

/* How many deviations one value lies from the record. Where it has shown no noise itself, it is
 * allowed that of the other witnesses. */
static double distance(const rescoring *self, size_t index) {
  const witnesses *points = &self->points;
  const moments *own = &self->found[index];
  double then = points->values[index], size = 0, spread = 0;
  if (!isfinite(then) || !own->count)
    return isfinite(then) ? INFINITY : 0;
  for (size_t i = index % points->width; i < (size_t)points->count * points->width;
       i += points->width) {
    size = fmax(size, fabs(points->values[i]));
    spread = fmax(spread, deviation(&self->found[i]));
  }
  double gap = fabs(own->mean - then);
  if (scores_agree(own->mean, then) || gap <= rounding * fmin(size, 1))
    return 0;
  spread = deviation(own) > 0 ? deviation(own) : spread;
  spread = fmax(spread, index ? 0 : self->known_deviation);
  return spread > 0 ? gap / spread / sqrt(1 + 1 / (double)own->count) : INFINITY;
}

/* Returns whether any value varies. */
static bool take_pass(rescoring *self) {
  const witnesses *points = &self->points;
  double *values = allocate(points->width, sizeof *values);
  bool varies = false;
  for (size_t i = 0; i < (size_t)points->count; i++) {
    witness_values(points, &self->trials[i], 0, values);
    self->has_failed |= !isfinite(values[WITNESS_SUM]);
    self->has_fractions |= values[WITNESS_SUM] > floor(values[WITNESS_SUM]);
    for (size_t k = 0; k < points->width; k++) {
      moments_add(&self->found[i * points->width + k], values[k]);
      varies |= deviation(&self->found[i * points->width + k]) > 0;
    }
  }
  free(values);
  self->passes++;
  return varies;
}

static rescoring_verdict judge_scores(rescoring *self) {
  const witnesses *points = &self->points;
  bool is_noisy = take_pass(self) || self->known_deviation > 0;
  /* Under noise the best score on record was a lucky one. */
  size_t first = is_noisy && points->job->setup.point_field >= 0 && points->count > 1;
  double farthest = 0, squares = 0, count = (double)points->count - (double)first;
  for (size_t k = 0; k < points->width; k++) {
    double sum = 0;
    for (size_t i = first; i < (size_t)points->count; i++) {
      double apart = distance(self, i * points->width + k);
      self->worst = apart > farthest ? i * points->width + k : self->worst;
      farthest = fmax(farthest, apart);
      sum += fmin(apart * apart, square_cap);
    }
    squares = fmax(squares, sum);
  }
  if (farthest == 0)
    return SCORES_AGREE;
  if (!is_noisy) {
    int needed = self->has_failed      ? PASSES_FOR_FAILURES
                 : self->has_fractions ? PASSES_FOR_REALS
                                       : PASSES_FOR_COUNTS;
    return self->passes < needed ? SCORES_UNDECIDED : SCORES_DIFFER;
  }
  bool is_last = self->passes >= MOST_PASSES;
  double limit = is_last ? limit_base + limit_each * count : plausible_each * count;
  if (self->passes >= FEWEST_NOISY_PASSES && squares <= limit && farthest < beyond_any_tail)
    return SCORES_AGREE;
  return is_last ? SCORES_DIFFER : SCORES_UNDECIDED;
}

rescoring_verdict rescoring_tell(rescoring *self, const pending_round *pass) {
  if (self->of_scores == SCORES_UNDECIDED)
    self->of_scores = judge_scores(self);
  if (self->of_scores == SCORES_DIFFER)
    return SCORES_DIFFER;
  bool is_settled =
      self->outputs.difference || output_test_take(&self->outputs, self->points.marks, pass);
  if (self->of_scores == SCORES_UNDECIDED || !is_settled)
    return SCORES_UNDECIDED;
  return self->outputs.difference ? SCORES_DIFFER : SCORES_AGREE;
}

char *rescoring_difference(const rescoring *self) {
  if (self->of_scores != SCORES_DIFFER)
    return text_copy(self->outputs.difference);
  const job *source = self->points.job;
  size_t value = self->worst % self->points.width, output = value - WITNESS_OUTPUTS;
  if (value == WITNESS_RESIDUALS)
    return text_copy("an evaluation now gives other residuals");
  const char *name = value == WITNESS_SUM ? simulator_score_noun(source->system)
                     : output < source->constraints.output_count
                         ? source->constraints.outputs[output]
                         : "output";
  double scores =
      value ? 1 : (double)trial_scores_in(&self->trials[self->worst / self->points.width], 0);
  const moments *now = &self->found[self->worst];
  return text_format("an evaluation that gave the %s %s now gives %s", name,
                     real_text(self->points.values[self->worst] / scores).text,
                     now->count ? real_text(now->mean / scores).text : "none");
}
