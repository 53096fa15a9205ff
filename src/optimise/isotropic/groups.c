#include "optimise/isotropic/groups.h"

#include "base/pcg.h"
#include "optimise/isotropic/step_size.h"

#include <stdlib.h>

void groups_create(row_groups *self, const isotropic_settings *settings) {
  size_t rollouts = (size_t)settings->rollout.count;
  self->settings = settings;
  self->count = larger((settings->samples + GROUP_ROWS / 2) / GROUP_ROWS, 1);
  self->samples = settings->samples - FIRST_SAMPLE * self->count;
  self->trials = allocate(self->count, sizeof *self->trials);
  self->rows = allocate(settings->samples, sizeof *self->rows);
  self->lengths = allocate(rollouts, sizeof *self->lengths);
  for (size_t i = 0; i < rollouts; i++)
    self->lengths[i] = settings->rollout.steps;
  self->sums = allocate(settings->samples * rollouts, sizeof(double));
  self->losses = allocate(settings->samples, sizeof(double));
  self->order = allocate(2 * (size_t)GROUP_ROWS, sizeof *self->order);
}

void groups_destroy(row_groups *self) {
  void *owned[] = {self->trials, self->rows, self->lengths, self->sums, self->losses, self->order};
  for (size_t i = 0; i < COUNT_OF(owned); i++)
    free(owned[i]);
}

trial_round groups_ask(row_groups *self, uint64_t key, const void *cloud, const cloud_move *move,
                       double spread, bool are_probes) {
  const isotropic_settings *settings = self->settings;
  int16_t index = (int16_t)settings->field_index;
  uint64_t samples_key = key_child(key, 0);
  uint32_t number = 0;
  for (size_t group = 0; group < self->count; group++) {
    size_t first = groups_first_row(self, group), count = groups_first_row(self, group + 1) - first;
    cloud_sample *rows = self->rows + first;
    rows[CENTRE] = (cloud_sample){.field = index};
    rows[AVERAGE] = (cloud_sample){.field = index, .kind = CLOUD_FROM_AVERAGE};
    for (size_t row = FIRST_SAMPLE; row < count; row++, number++) {
      bool is_mirror = (row - FIRST_SAMPLE) % 2;
      rows[row] = are_probes ? (cloud_sample){key_child(samples_key, number - is_mirror), 0, index,
                                              CLOUD_PROBE, is_mirror ? -spread : spread}
                             : (cloud_sample){samples_key, move->labels + number, index,
                                              CLOUD_FROM_CENTRE, spread};
    }
    self->trials[group] = (trial){.rule = {.key = key_child(key, 1 + group),
                                           .scores = settings->rollout.scores,
                                           .shared_noise = true,
                                           .row_field = ROW_OF_CLOUD,
                                           .first_row = (int64_t)first},
                                  .rows = count,
                                  .columns = (size_t)settings->rollout.count,
                                  .start = cloud,
                                  .move = move,
                                  .row_values = rows,
                                  .lengths = self->lengths,
                                  .sums = self->sums + first,
                                  .sums_stride = settings->samples,
                                  .row_noun = "sample",
                                  .column_noun = "rollout"};
  }
  return (trial_round){self->trials, self->count};
}

size_t groups_take_losses(row_groups *self, outcome *result, double *mean) {
  const trial *any = self->trials;
  size_t count = self->settings->samples, best = 0;
  double sign = -simulator_sign(self->settings->system), total = 0;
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
  result->best = any_finite ? sign * self->losses[best] : NAN;
  *mean = any_finite ? total / (double)((int64_t)count - result->non_finite) : NAN;
  return best;
}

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

void groups_find_utilities(row_groups *self, double *utilities) {
  for (size_t group = 0; group < self->count; group++) {
    size_t count = self->trials[group].rows - FIRST_SAMPLE;
    rank_group(self->order, groups_losses(self, group) + FIRST_SAMPLE, count, utilities);
    utilities += count;
  }
}
