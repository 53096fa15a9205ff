#include "optimise/arrived.h"

#include <stdlib.h>
#include <string.h>

enum { AGES = 16 };

void arrived_destroy(arrived_samples *self) {
  free(self->each);
  free(self->points);
  free(self->outputs);
}

static void make_room(arrived_samples *self, const search *source) {
  size_t samples = search_size(source).samples;
  if (samples <= self->room)
    return;
  self->room = samples;
  self->each = reallocate(self->each, samples, sizeof *self->each);
  self->outputs = reallocate(self->outputs, samples * source->settings.constraints->output_count,
                             sizeof(double));
  self->points =
      reallocate(self->points, samples * source->settings.space.dimension, sizeof(double));
}

void arrived_bind(arrived_samples *self, const search *source, archive *store) {
  archive_integer(store, "cns/arrival/arrived", &self->count);
  if (self->count < 0 || (size_t)self->count >= search_size(source).samples) {
    archive_reject(store, "cns/arrival/arrived");
    self->count = 0;
  }
  make_room(self, source);
  size_t count = (size_t)self->count;
  archive_bind(store, "cns/arrival/arrived_losses", DSML_F64, 2,
               (size_t[]){count, sizeof(arrival) / sizeof(double)}, self->each);
  archive_reals(store, "cns/arrival/arrived_points", self->points,
                count * source->settings.space.dimension);
  size_t width = source->settings.constraints->output_count;
  if (width)
    archive_reals(store, "cns/arrival/arrived_outputs", self->outputs, count * width);
}

bool arrived_add(arrived_samples *self, const search *source, arrival sample, const double *point,
                 const double *outputs) {
  size_t d = source->settings.space.dimension, at = (size_t)self->count++;
  make_room(self, source);
  self->each[at] = sample;
  memcpy(self->points + at * d, point, d * sizeof *point);
  size_t width = source->settings.constraints->output_count;
  memcpy(self->outputs + at * width, outputs, width * sizeof *outputs);
  return at + 1 == search_size(source).samples;
}

static void fill_population(const arrived_samples *self, population *samples) {
  const search_space *space = &samples->settings->space;
  population_begin(samples, (size_t)self->count);
  memcpy(samples->outputs, self->outputs,
         samples->count * samples->settings->constraints->output_count * sizeof(double));
  for (size_t i = 0; i < samples->count; i++) {
    const double *point = self->points + i * space->dimension;
    for (int f = 0; f < FACTORS; point += space->counts[f++])
      memcpy(population_part(samples, f, i, 1).points, point, space->counts[f] * sizeof *point);
    if (isnan(self->each[i].loss))
      continue;
    samples->losses[i] = self->each[i].loss;
    samples->listed[samples->listed_count++] = i;
  }
}

static size_t age_of(const arrival *sample) {
  return (size_t)fmin(fmax(sample->age, 0), AGES - 1);
}

/* Samples of one age share their random numbers, and compare far better with each other than with
 * the rest. So each finite loss becomes its quantile among those. */
static void rank_within_ages(double *losses, const size_t *ages, size_t count) {
  ranked *order = allocate(count, sizeof *order);
  rank_losses(losses, count, order);
  double all[AGES] = {0}, below[AGES] = {0};
  for (size_t i = 0; i < count; i++)
    all[ages[i]]++;
  for (size_t first = 0, end = 0; first < count && isfinite(order[first].loss); first = end) {
    double tied[AGES] = {0};
    while (end < count && order[end].loss == order[first].loss)
      tied[ages[order[end++].sample]]++;
    for (size_t i = first; i < end; i++) {
      size_t age = ages[order[i].sample];
      losses[order[i].sample] = (below[age] + tied[age] / 2) / all[age];
    }
    for (size_t age = 0; age < AGES; age++)
      below[age] += tied[age];
  }
  free(order);
}

static void learn_in_noise(const arrived_samples *self, search *target, uint64_t key) {
  size_t count = (size_t)self->count, *ages = allocate(count, sizeof *ages);
  for (size_t i = 0; i < count; i++)
    ages[i] = age_of(&self->each[i]);
  if (target->settings.rule == UPDATE_RANK && !target->settings.constraints->count)
    rank_within_ages(target->population.losses, ages, count);
  double *both = allocate(2 * count, sizeof *both);
  rollout_halves halves = {both, both + count, 0, search_size(target).rollouts == 1};
  for (const arrival *sample = self->each; sample < self->each + count; sample++)
    if (!isnan(sample->odd)) {
      halves.even[halves.count] = sample->even;
      halves.odd[halves.count] = sample->odd;
      ages[halves.count++] = age_of(sample);
    }
  rank_within_ages(halves.even, ages, halves.count);
  rank_within_ages(halves.odd, ages, halves.count);
  search_learn(target, key, halves);
  free(both);
  free(ages);
}

void arrived_learn(arrived_samples *self, search *target, uint64_t key, outcome *result) {
  population *samples = &target->population;
  fill_population(self, samples);
  samples->trial.columns = search_size(target).rollouts; /* for the history */
  search_report(target, result);
  if (target->answer.noisy)
    learn_in_noise(self, target, key);
  else
    search_learn(target, key, (rollout_halves){0});
  search_follow(target, key);
  self->count = 0;
}
