#include "engine/witnesses.h"

#include "model/lineage.h"

#include <stdlib.h>
#include <string.h>

#define GROUP "witnesses/"

/* What their states may add to a checkpoint, unless one alone is larger. */
static const double most_bytes = 8e6;
/* An opaque state is a file of unknown size, so only the earliest and the latest are kept. */
enum { MOST_OPAQUE = 2 };
/* A cell is looked at each time that their number has grown by this part, which costs a long run
 * next to nothing. */
enum { GROWTH_BETWEEN_LOOKS = 16 };
/* So many coordinates show well enough which points are near each other. */
enum { MOST_AXES = 1000 };

void witnesses_create(witnesses *self, const job *source) {
  const simulator *system = source->system;
  double fitting = system->opaque ? MOST_OPAQUE : most_bytes / (double)(system->state_bytes + 1);
  *self = (witnesses){source, (size_t)fmax(fmin(fitting, MOST_WITNESSES), 1),
                      WITNESS_OUTPUTS + outputs_told(&source->setup)};
  self->values = allocate(self->most + 1, self->width * sizeof(double));
  self->states = allocate(self->most + 1, system->state_bytes);
}

void witnesses_destroy(witnesses *self) {
  for (size_t i = 0; i < WITNESS_ROOM; i++)
    output_marks_destroy(&self->marks[i]);
  free(self->values);
  free(self->states);
  *self = (witnesses){0};
}

static void bind_column(witnesses *self, archive *store, const char *name, size_t offset) {
  size_t count = (size_t)self->count;
  int64_t loaded[WITNESS_ROOM] = {0};
  int64_t *column = store->loading ? loaded : archive_add(store, name, DSML_I64, 1, &count);
  if (store->loading)
    archive_bind(store, name, DSML_I64, 1, &count, column);
  for (size_t i = 0; i < count; i++) {
    int64_t *own = (int64_t *)((char *)&self->items[i] + offset);
    *own = column[i] = store->loading ? column[i] : *own;
  }
}

void witnesses_bind(witnesses *self, const job *source, archive *store) {
  static const struct {
    const char *name;
    size_t offset;
  } columns[] = {{GROUP "key", offsetof(witness, rule.key)},
                 {GROUP "lead_steps", offsetof(witness, rule.lead_steps)},
                 {GROUP "scores", offsetof(witness, rule.scores)},
                 {GROUP "shared_noise", offsetof(witness, rule.shared_noise)},
                 {GROUP "row_field", offsetof(witness, rule.row_field)},
                 {GROUP "row", offsetof(witness, rule.first_row)},
                 {GROUP "column", offsetof(witness, rule.first_column)},
                 {GROUP "length", offsetof(witness, length)},
                 {GROUP "round", offsetof(witness, round)},
                 {GROUP "from_start", offsetof(witness, from_start)}};
  if (store->loading ? !archive_find(store, GROUP "count") : !self->most)
    return;
  if (!self->most)
    witnesses_create(self, source);
  archive_integer(store, GROUP "count", &self->count);
  archive_integer(store, GROUP "cells_seen", &self->cells_seen);
  archive_integer(store, GROUP "next_cell", &self->next_cell);
  if ((uint64_t)self->count > self->most || self->next_cell < self->cells_seen)
    archive_reject(store, GROUP "count");
  if (store->mismatch || !self->count)
    return;
  for (size_t i = 0; i < COUNT_OF(columns); i++)
    bind_column(self, store, columns[i].name, columns[i].offset);
  for (int64_t i = 0; i < self->count; i++)
    if (self->items[i].rule.row_field >= (int64_t)source->system->field_count)
      archive_reject(store, GROUP "row_field");
  archive_bind(store, GROUP "values", DSML_F64, 2, (size_t[]){(size_t)self->count, self->width},
               self->values);
  output_marks_bind(self->marks, (size_t)self->count, store);
  states_bind(source->system, store, GROUP "state", self->states, (size_t)self->count);
}

static void put(witnesses *to, size_t place, const witnesses *from, size_t index) {
  to->items[place] = from->items[index];
  output_marks_copy(&to->marks[place], &from->marks[index]);
  memmove(to->values + place * to->width, from->values + index * to->width,
          to->width * sizeof(double));
  memmove(witness_state(to, place), witness_state(from, index), to->job->system->state_bytes);
}

static bool is_same_cell(const witnesses *self, size_t a, size_t b) {
  return memcmp(&self->items[a], &self->items[b], sizeof(witness)) == 0 &&
         memcmp(witness_state(self, a), witness_state(self, b), self->job->system->state_bytes) ==
             0;
}

void witnesses_copy(witnesses *to, const witnesses *from) {
  witnesses_create(to, from->job);
  for (size_t i = 0; i < (size_t)from->count; i++)
    if (!i || !is_same_cell(from, 0, i))
      put(to, (size_t)to->count++, from, i);
}

/* Residuals can change places or signs, and leave the loss as it was. This sum would show that, and
 * rounding affects it as it does the loss. */
static double residual_mark(const double *residuals, size_t count) {
  pcg32 weights = pcg_from_key(0);
  double mark = 0;
  for (size_t i = 0; i < count; i++)
    mark += residuals[i] * (2 * residuals[i] + pcg_uniform(&weights) * fabs(residuals[i]));
  return mark;
}

static double sum_of(const trial *done, size_t cell) {
  return done->sums[cell / done->rows * done->sums_stride + cell % done->rows];
}

void witness_values(const witnesses *self, const trial *done, size_t cell, double *values) {
  size_t outputs = self->width - WITNESS_OUTPUTS, count = done->residual_count;
  values[WITNESS_SUM] = sum_of(done, cell);
  values[WITNESS_RESIDUALS] =
      done->residuals ? residual_mark(done->residuals + cell * count, count) : NAN;
  for (size_t i = 0; i < outputs; i++)
    values[WITNESS_OUTPUTS + i] = done->outputs ? done->outputs[cell * outputs + i] : NAN;
}

/* The model makes the start anew each time, unless that comes from another run or gathers totals.
 */
bool witness_is_start(const job *source, const void *state) {
  const simulator *system = source->system;
  if (system->totals || options_has(&source->options, "start.from"))
    return false;
  return system->opaque ? *state_name(system, state) == *state_name(system, source->start)
                        : memcmp(state, source->start, system->state_bytes) == 0;
}

static void record_cell(witnesses *self, size_t place, const trial *done,
                        const pending_trial *taken, size_t cell, int64_t round) {
  const simulator *system = self->job->system;
  trial one = trial_part(done, system, (rectangle){cell % done->rows, 1, cell / done->rows, 1});
  const void *origin = one.rule.row_field == ROW_WHOLE_STATE ? one.row_values : one.start;
  char *state = memcpy(witness_state(self, place), origin, system->state_bytes);
  int own = one.move ? self->job->setup.point_field : (int)one.rule.row_field;
  if (own >= 0)
    trial_copy_field(&one, system, 0, own, state + system->fields[own].offset);
  one.rule.row_field = own >= 0 ? own : ROW_NO_VALUES;
  origin = one.move ? self->job->start : origin; /* which a cloud's other fields are from */
  one.rule.may_fail = false;
  if (one.row_ids)
    one.rule.first_row = *one.row_ids;
  self->items[place] =
      (witness){one.rule, *one.lengths, round, witness_is_start(self->job, origin)};
  witness_values(self, done, cell, self->values + place * self->width);
  output_marks_destroy(&self->marks[place]);
  output_marks_add(&self->marks[place], taken, cell);
}

/* Its round, and then its point. */
static double coordinate(const witnesses *self, size_t index, size_t axis) {
  if (!axis)
    return (double)self->items[index].round;
  const field *point = &self->job->system->fields[self->job->setup.point_field];
  return type_read(point->type, witness_state(self, index) + point->offset, axis - 1);
}

/* The later of the closest two, with each coordinate in units of the witnesses' range. */
static size_t most_crowded(const witnesses *self, size_t last) {
  double distances[WITNESS_ROOM][WITNESS_ROOM] = {{0}}, at[WITNESS_ROOM], least = INFINITY;
  for (size_t axis = 0; axis <= smaller(job_dimension(self->job), MOST_AXES); axis++) {
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 1; i <= last; i++) {
      at[i] = coordinate(self, i, axis);
      low = fmin(low, at[i]);
      high = fmax(high, at[i]);
    }
    for (size_t i = 2; high > low && i <= last; i++)
      for (size_t j = 1; j < i; j++)
        distances[i][j] += fabs(at[i] - at[j]) / (high - low);
  }
  size_t crowded = last;
  for (size_t i = 2; i <= last; i++)
    for (size_t j = 1; j < i; j++)
      if (distances[i][j] <= least) {
        least = distances[i][j];
        crowded = i;
      }
  return crowded;
}

static void offer(witnesses *self, const trial *done, const pending_trial *taken, size_t cell,
                  int64_t round) {
  size_t last = (size_t)self->count;
  if (last && self->most == 1)
    return;
  record_cell(self, last, done, taken, cell, round);
  if (last < self->most)
    self->count++;
  else
    for (size_t i = most_crowded(self, last); i < last; i++)
      put(self, i, self, i + 1);
}

/* Lower is better, and what breaks a constraint comes last. */
static double standing(const witnesses *self, double sum, const double *outputs) {
  const job *source = self->job;
  double loss = -simulator_sign(source->system) * sum;
  return outputs ? constraints_standing(&source->constraints, loss, outputs) : loss;
}

/* SIZE_MAX if none is better than `mark`. `finished` may be NULL for all. */
static size_t find_best(const witnesses *self, const trial *done, const bool *finished,
                        double mark) {
  size_t best = SIZE_MAX, outputs = self->width - WITNESS_OUTPUTS;
  for (size_t column = 0, cell = 0; column < done->columns; column++)
    for (size_t row = 0; row < done->rows; row++, cell++) {
      if (finished && !finished[cell])
        continue;
      double sum = done->sums[column * done->sums_stride + row];
      double own = standing(self, sum, done->outputs ? done->outputs + cell * outputs : NULL);
      if (own < mark && isfinite(sum)) {
        mark = own;
        best = cell;
      }
    }
  return best;
}

void witnesses_observe(witnesses *self, const pending_round *taken, size_t index, int64_t round) {
  const trial *done = &taken->round.trials[index];
  const pending_trial *own = taken->trials ? &taken->trials[index] : NULL;
  /* Only scoring a state would not show a change in how it moves. */
  if (!self->most || !done->columns ||
      (done->rule.row_field < 0 && !done->move && !done->rule.lead_steps && !*done->lengths))
    return;
  bool has_points = self->job->setup.point_field >= 0;
  if (has_points || !self->count) {
    const double *outputs = done->outputs ? self->values + WITNESS_OUTPUTS : NULL;
    double mark = self->count ? standing(self, *self->values, outputs) : INFINITY;
    size_t best = find_best(self, done, NULL, mark);
    if (best != SIZE_MAX)
      record_cell(self, 0, done, own, best, round);
    self->count += !self->count && best != SIZE_MAX;
  }
  int64_t first = self->cells_seen;
  self->cells_seen += (int64_t)(done->rows * done->columns);
  for (; self->next_cell < self->cells_seen;
       self->next_cell += 1 + self->next_cell / GROWTH_BETWEEN_LOOKS) {
    size_t cell = (size_t)(self->next_cell - first);
    if (!isfinite(sum_of(done, cell)))
      continue;
    offer(self, done, own, cell, round);
    if (!has_points)
      record_cell(self, 0, done, own, cell, round);
  }
}

void witnesses_add_finished(witnesses *self, const pending_round *asked, size_t index) {
  const trial *begun = &asked->round.trials[index];
  const pending_trial *own = &asked->trials[index];
  const bool *finished = own->recalled;
  size_t best = find_best(self, begun, finished, INFINITY);
  if (best == SIZE_MAX || (size_t)self->count > self->most)
    return;
  record_cell(self, (size_t)self->count++, begun, own, best, 0);
  for (size_t cell = 0; cell < begun->rows * begun->columns; cell++)
    if ((size_t)self->count < self->most && cell != best && finished[cell] &&
        isfinite(sum_of(begun, cell)))
      record_cell(self, (size_t)self->count++, begun, own, cell, 0);
}

void witnesses_add_outputs(witnesses *self, const witnesses *copy, const pending_round *pass) {
  for (size_t i = 0; pass->trials && i < (size_t)self->count; i++)
    for (size_t k = 0; k < pass->round.count; k++)
      if (memcmp(&self->items[i], &copy->items[k], sizeof(witness)) == 0 &&
          memcmp(witness_state(self, i), witness_state(copy, k), self->job->system->state_bytes) ==
              0)
        output_marks_add(&self->marks[i], &pass->trials[k], 0);
}

void witnesses_add_known(witnesses *self, const void *state, const answer_scoring *known) {
  const job *source = self->job;
  trial answer = {.rule = {.scores = known->scores, .row_field = ROW_NO_VALUES},
                  .rows = 1,
                  .columns = 1,
                  .start = state,
                  .lengths = &known->length};
  double sum = known->mean * (double)trial_scores_in(&answer, 0);
  answer.sums = &sum;
  double *values = self->values + (size_t)self->count * self->width;
  record_cell(self, (size_t)self->count++, &answer, NULL, 0, 0);
  if (known->outputs)
    memcpy(values + WITNESS_OUTPUTS, known->outputs,
           source->constraints.output_count * sizeof(double));
}
