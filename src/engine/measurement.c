#include "engine/measurement.h"

#include "base/moments.h"
#include "base/pcg.h"

#include <stdlib.h>

void measurement_create(measurement *self, const job *source) {
  size_t samples = (size_t)source->summary_samples;
  *self = (measurement){.job = source, .result = {NAN, NAN, 0, 0}};
  self->lengths = allocate(samples, sizeof *self->lengths);
  self->sums = allocate(samples, sizeof *self->sums);
}

void measurement_destroy(measurement *self) {
  free(self->lengths);
  free(self->sums);
}

void measurement_begin(measurement *self, uint64_t key) {
  const job *source = self->job;
  answer_scoring scoring = {.length = 0, .scores = 1};
  if (source->algorithm->scoring)
    source->algorithm->scoring(source->search, &scoring);
  self->key = key;
  self->cost = 0;
  self->done = scoring.known;
  self->result = (estimate){NAN, NAN, 0, 0};
  self->confirms = scoring.recorded && !scoring.known;
  if (scoring.known || scoring.recorded)
    self->result = (estimate){scoring.mean, scoring.standard_error, scoring.recorded, 0};
  for (int64_t i = 0; i < source->summary_samples; i++)
    self->lengths[i] = scoring.length;
  self->trial = (trial){
      .rule = {.key = key_child(key, 0), .scores = scoring.scores, .row_field = ROW_NO_VALUES},
      .rows = 1,
      .columns = self->confirms ? 1 : 2,
      .start = source->algorithm->answer(source->search),
      .lengths = self->lengths,
      .sums = self->sums,
      .sums_stride = 1,
      .row_noun = "answer",
      .column_noun = "sample"};
}

static estimate summarise(const trial *samples) {
  moments finite = {0};
  for (size_t i = 0; i < samples->columns; i++)
    moments_add(&finite, samples->sums[i] / (double)trial_scores_in(samples, i));
  return (estimate){moments_mean(&finite), moments_standard_error(&finite), finite.count,
                    (int64_t)samples->columns - finite.count};
}

void measurement_take(measurement *self) {
  trial *taken = &self->trial;
  self->cost += trial_cost(taken);
  estimate result = summarise(taken);
  if (self->confirms) {
    self->confirms = false;
    self->done = !taken->drew && result.mean == self->result.mean;
    self->result = self->done ? (estimate){result.mean, 0, 2, 0} : (estimate){NAN, NAN, 0, 0};
    taken->columns = 2;
    taken->rule.first_column = 1;
    return;
  }
  bool noisy = taken->drew || result.standard_error > 0 || result.samples == 1;
  self->done = !noisy || taken->rule.key == key_child(self->key, 1);
  if (self->done) {
    self->result = result;
    return;
  }
  taken->rule.key = key_child(self->key, 1);
  taken->rule.first_column = 0;
  taken->columns = (size_t)self->job->summary_samples;
}
