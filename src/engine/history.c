#include "engine/history.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum { COLUMN_GENERATION, COLUMN_COST, COLUMN_SCORE, COLUMN_SECONDS, OWN_COLUMNS };

static void add_scalar(history *self, const char *prefix, const char *name, dsml_type type) {
  *APPEND(self->columns, self->count) = (history_column){.name = text_format("%s%s", prefix, name),
                                                         .layout = {.type = type, .bytes = 8}};
  self->scalar_count++;
}

void history_create(history *self, const job *source) {
  *self = (history){.limit = source->history_rows, .spacing = 1};
  add_scalar(self, "history/", "generation", DSML_I64);
  add_scalar(self, "history/", "cost", DSML_I64);
  add_scalar(self, "history/", simulator_score_name(source->system), DSML_F64);
  add_scalar(self, "timing/history_", "seconds", DSML_F64);
  for (size_t i = 0; i < source->setup.column_count; i++)
    add_scalar(self, "history/", source->setup.columns[i], DSML_F64);
  for (size_t i = 0; i < source->history_field_count; i++) {
    const field *part = &source->system->fields[source->history_fields[i]];
    *APPEND(self->columns, self->count) =
        (history_column){.name = text_format("history/state/%s", part->name), .layout = *part};
  }
}

void history_destroy(history *self) {
  for (size_t i = 0; i < self->count; i++) {
    free(self->columns[i].name);
    free(self->columns[i].rows);
  }
  free(self->columns);
}

static void reserve(history *self, size_t rows) {
  if (rows <= self->capacity)
    return;
  self->capacity = smaller(larger(rows, 2 * self->capacity), self->limit);
  for (size_t i = 0; i < self->count; i++)
    self->columns[i].rows =
        reallocate(self->columns[i].rows, self->capacity, self->columns[i].layout.bytes);
}

/* By chance, ten independent scores all lie below ten others once in C(20, 10) = 184,756 runs. */
bool history_has_declined(const history *self, double sign) {
  const int64_t compared = 10;
  const double *scores = (const double *)self->columns[COLUMN_SCORE].rows;
  bool has_declined = self->rows >= 2 * compared;
  for (int64_t first = 0; has_declined && first < compared; first++)
    for (int64_t last = self->rows - compared; last < self->rows; last++)
      has_declined &= sign * scores[last] < sign * scores[first];
  return has_declined;
}

static void thin(history *self) {
  self->rows /= 2;
  self->spacing *= 2;
  for (size_t i = 0; i < self->count; i++) {
    char *rows = self->columns[i].rows;
    size_t bytes = self->columns[i].layout.bytes;
    if (bytes == sizeof(int64_t)) /* the usual size, worth a copy without a call */
      for (size_t row = 0; row < (size_t)self->rows; row++)
        memcpy(rows + row * sizeof(int64_t), rows + (2 * row + 1) * bytes, sizeof(int64_t));
    else
      for (size_t row = 0; row < (size_t)self->rows; row++)
        memcpy(rows + row * bytes, rows + (2 * row + 1) * bytes, bytes);
  }
}

void history_record(history *self, int64_t generation, double cost, double seconds,
                    const outcome *result, const void *answer) {
  /* A row whose generation is no multiple of the spacing is kept only while it is the last. */
  if (self->rows && ((generation - 1) & (self->spacing - 1)))
    self->rows--;
  if ((size_t)self->rows == self->limit)
    thin(self);
  size_t row = (size_t)self->rows++;
  reserve(self, row + 1);
  history_column *columns = self->columns;
  ((int64_t *)columns[COLUMN_GENERATION].rows)[row] = generation;
  if (columns[COLUMN_COST].layout.type == DSML_F64)
    ((double *)columns[COLUMN_COST].rows)[row] = cost;
  else
    ((int64_t *)columns[COLUMN_COST].rows)[row] = (int64_t)cost;
  ((double *)columns[COLUMN_SCORE].rows)[row] = result->score;
  ((double *)columns[COLUMN_SECONDS].rows)[row] = seconds;
  for (size_t i = OWN_COLUMNS; i < self->scalar_count; i++)
    ((double *)columns[i].rows)[row] = result->columns[i - OWN_COLUMNS];
  for (size_t i = self->scalar_count; i < self->count; i++)
    memcpy(columns[i].rows + row * columns[i].layout.bytes,
           (const char *)answer + columns[i].layout.offset, columns[i].layout.bytes);
}

void history_use_real_costs(history *self) {
  history_column *costs = &self->columns[COLUMN_COST];
  for (size_t row = 0; costs->layout.type != DSML_F64 && row < (size_t)self->rows; row++)
    memcpy(costs->rows + row * sizeof(double), &(double){type_read(DSML_I64, costs->rows, row)},
           sizeof(double));
  costs->layout.type = DSML_F64;
}

void history_bind(history *self, archive *store) {
  archive_integer(store, "progress/history_rows", &self->rows);
  archive_integer(store, "progress/history_spacing", &self->spacing);
  if (self->rows < 0 || (size_t)self->rows > self->limit || self->spacing < 1) {
    archive_reject(store, "progress/history_rows");
    return;
  }
  reserve(self, (size_t)self->rows);
  for (size_t i = 0; i < self->count; i++) {
    history_column *column = &self->columns[i];
    size_t shape[ARRAY_MAX_RANK] = {(size_t)self->rows};
    memcpy(shape + 1, column->layout.shape, sizeof column->layout.shape);
    archive_bind(store, column->name, column->layout.type, column->layout.rank + 1, shape,
                 column->rows);
  }
}
