#include "optimise/slots.h"

#include <stdlib.h>
#include <string.h>

void slots_create(slot_table *self, const cns_settings *settings) {
  size_t count = settings->slots;
  *self = (slot_table){settings,
                       count,
                       {[SLOT_IDLE] = count},
                       allocate(count, sizeof *self->tasks),
                       allocate(count, sizeof *self->sums),
                       allocate(count * settings->space.dimension, sizeof(double)),
                       allocate(2 * count, settings->space.field->bytes),
                       allocate(2 * count * settings->constraints->output_count, sizeof(double)),
                       allocate(count, sizeof(int64_t)),
                       allocate(count, sizeof(trial)),
                       allocate(count, sizeof(double))};
}

void slots_destroy(slot_table *self) {
  free(self->tasks);
  free(self->sums);
  free(self->points);
  free(self->values);
  free(self->outputs);
  free(self->probes);
  free(self->trials);
  free(self->results);
}

double *slot_point(const slot_table *self, size_t index) {
  return self->points + index * self->settings->space.dimension;
}

void *slot_values(const slot_table *self, size_t index) {
  return self->values + 2 * index * self->settings->space.field->bytes;
}

static double *outputs_of(const slot_table *self, size_t index, int64_t half) {
  return self->outputs + (2 * index + (size_t)half) * self->settings->constraints->output_count;
}

static int64_t rows_of(const task *item) {
  return item->kind == TASK_TWINS || item->kind == TASK_DUEL ? 2 : 1;
}

static void plan_trial(slot_table *self, size_t index) {
  const cns_settings *settings = self->settings;
  const task *item = &self->tasks[index];
  int64_t row = item->cells_done % rows_of(item);
  self->trials[index] = (trial){.rule = {.key = item->key,
                                         .scores = settings->scores,
                                         .shared_noise = true,
                                         .row_field = settings->space.field_index,
                                         .first_row = (int64_t)(2 * index) + row,
                                         .first_column = item->cells_done / rows_of(item)},
                                .rows = item->state == SLOT_RUNNING,
                                .columns = 1,
                                .start = settings->start,
                                .row_values = (char *)slot_values(self, index) +
                                              (size_t)row * settings->space.field->bytes,
                                .lengths = &settings->steps,
                                .sums = &self->results[index],
                                .sums_stride = 1,
                                .wants_residuals = self->probes[index],
                                .row_noun = "sample",
                                .column_noun = "rollout"};
}

static bool is_possible(const task *item) {
  return item->state >= 0 && item->state < SLOT_STATES && item->kind >= 0 &&
         item->kind < TASK_KINDS && item->generation >= 0 && item->rollouts >= 0 &&
         item->rollouts < INT64_MAX / 2 && item->cells_done >= 0 &&
         item->cells_done + (item->state == SLOT_RUNNING) <= item->rollouts * rows_of(item);
}

void slots_bind(slot_table *self, archive *store) {
  const search_space *space = &self->settings->space;
  size_t count = self->count;
  archive_bind(store, "cns/arrival/tasks", DSML_I64, 2, (size_t[]){count, sizeof(task) / 8},
               self->tasks);
  archive_bind(store, "cns/arrival/sums", DSML_F64, 2, (size_t[]){count, 2}, self->sums);
  archive_reals(store, "cns/arrival/points", self->points, count * space->dimension);
  archive_bind(store, "cns/arrival/values", space->field->type, 3,
               (size_t[]){count, 2, space->field->count}, self->values);
  size_t width = self->settings->constraints->output_count;
  if (width)
    archive_reals(store, "cns/arrival/outputs", self->outputs, 2 * count * width);
  if (self->settings->descends)
    archive_bind(store, "cns/arrival/probes", DSML_I64, 1, &count, self->probes);
  if (!store->loading)
    return;
  memset(self->in_state, 0, sizeof self->in_state);
  for (size_t i = 0; i < count; i++) {
    if (!is_possible(&self->tasks[i])) {
      archive_reject(store, "cns/arrival/tasks");
      self->tasks[i] = (task){0};
    }
    self->in_state[self->tasks[i].state]++;
    plan_trial(self, i);
  }
}

void slot_set_state(slot_table *self, size_t index, int state) {
  self->in_state[self->tasks[index].state]--;
  self->in_state[self->tasks[index].state = state]++;
  plan_trial(self, index);
}

void slot_settle(slot_table *self, size_t index, double sum, const double *outputs) {
  task *item = &self->tasks[index];
  item->rollouts = item->cells_done = 1;
  self->sums[index][0] = sum;
  memcpy(outputs_of(self, index, 0), outputs,
         self->settings->constraints->output_count * sizeof *outputs);
  slot_set_state(self, index, SLOT_DONE);
}

bool slot_take_cell(slot_table *self, size_t index) {
  task *item = &self->tasks[index];
  double *sum = &self->sums[index][item->cells_done % 2], result = self->results[index];
  const double *told = self->trials[index].outputs;
  double *outputs = outputs_of(self, index, item->cells_done % 2);
  for (size_t i = 0; i < self->settings->constraints->output_count; i++)
    outputs[i] = (item->cells_done < 2 ? 0 : outputs[i]) + (told ? told[i] : NAN);
  *sum = item->cells_done++ < 2 ? result : *sum + result;
  /* A second failure would show nothing. */
  if (item->kind == TASK_TWINS && item->cells_done == 1 && !isfinite(result))
    item->kind = TASK_SAMPLE;
  bool ends = item->cells_done == item->rollouts * rows_of(item);
  slot_set_state(self, index, ends ? SLOT_DONE : SLOT_RUNNING);
  return ends;
}

size_t slots_find(const slot_table *self, int state, const uint64_t *digest) {
  for (size_t i = 0; self->in_state[state] && i < self->count; i++) {
    const task *item = &self->tasks[i];
    if (item->state == state && (!digest || (item->digest == *digest && item->kind != TASK_DUEL)))
      return i;
  }
  return NO_SLOT;
}

double slot_mean(const slot_table *self, size_t index) {
  int64_t cells = self->tasks[index].cells_done;
  const double *sums = self->sums[index];
  return cells == 1 ? sums[0] : (sums[0] + sums[1]) / (double)cells;
}

double slot_half_mean(const slot_table *self, size_t index, int half) {
  int64_t cells = (self->tasks[index].cells_done + 1 - half) / 2;
  return self->sums[index][half] / (double)cells;
}

void slot_mean_outputs(const slot_table *self, size_t index, int half, double *outputs) {
  int64_t cells = self->tasks[index].cells_done,
          counted = half < 0 ? cells : (cells + 1 - half) / 2;
  for (size_t i = 0; i < self->settings->constraints->output_count; i++)
    outputs[i] = ((half == 1 ? 0 : outputs_of(self, index, 0)[i]) +
                  (half == 0 || cells == 1 ? 0 : outputs_of(self, index, 1)[i])) /
                 (double)counted;
}
