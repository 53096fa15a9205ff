#include "optimise/points.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum { VALUES = 3, RESIDUALS = 7, FIRST_OF_INTEGERS = 8 };

static const char *const names[POINT_COLUMNS] = {
    "numbers",   "choices", "noise",  "values", "loss",   "halves",     "outputs",
    "residuals", "source",  "ticket", "fate",   "search", "generation", "digest"};

static dsml_type type_of(const point_table *self, int column) {
  return column == VALUES              ? self->settings->space.field->type
         : column >= FIRST_OF_INTEGERS ? DSML_I64
                                       : DSML_F64;
}

static size_t row_bytes(const point_table *self, int column) {
  return self->widths[column] * (column == VALUES ? type_size(type_of(self, column)) : 8);
}

void points_create(point_table *self, const search_settings *settings, int columns) {
  const search_space *space = &settings->space;
  size_t numbers = space->counts[NUMBERS], values = space->plain ? 0 : space->field->count;
  *self = (point_table){settings, .widths = {numbers, space->counts[CHOICES], numbers, values, 1, 2,
                                             settings->outputs_told, 0, 1, 1, 1, 1, 1, 1}};
  for (int column = 0; column < POINT_COLUMNS; column++) {
    self->widths[column] *= (size_t)(columns >> column & 1);
    self->present |= (self->widths[column] > 0) << column;
    self->columns[column] = allocate(0, 0);
  }
}

void points_destroy(point_table *self) {
  for (int column = 0; column < POINT_COLUMNS; column++)
    free(self->columns[column]);
}

/* Columns are aligned, since the order of a vectorised sum may depend on that. */
static void make_room(point_table *self, size_t count) {
  const size_t beside_samples = 3; /* a duel and a repeat */
  if (count <= self->capacity)
    return;
  self->capacity = larger(count + beside_samples, self->capacity + self->capacity / 2);
  for (int column = 0; column < POINT_COLUMNS; column++) {
    char *larger_column = allocate_aligned(self->capacity, row_bytes(self, column));
    memcpy(larger_column, self->columns[column], self->count * row_bytes(self, column));
    free(self->columns[column]);
    self->columns[column] = larger_column;
  }
}

point_rows points_add(point_table *self, size_t count, point_source source) {
  make_room(self, self->count + count);
  point_rows added = {self, self->count, count};
  self->count += count;
  for (size_t row = added.first; row < self->count; row++) {
    self->losses[row] = INFINITY;
    self->halves[2 * row] = self->halves[2 * row + 1] = NAN;
    self->sources[row] = source;
    self->fates[row] = POINT_NEW;
    self->tickets[row] = self->searches[row] = self->generations[row] = 0;
    self->digests[row] = 0;
  }
  size_t width = self->settings->outputs_told;
  for (size_t cell = added.first * width; cell < self->count * width; cell++)
    self->outputs[cell] = 0;
  return added;
}

size_t points_add_values(point_table *self, const void *values, point_source source) {
  const search_space *space = &self->settings->space;
  size_t row = points_add(self, 1, source).first;
  memcpy(point_values(self, row), values, space->field->bytes);
  space_reset_inactive(space, point_values(self, row));
  space_encode(space, point_values(self, row), point_coordinates(self, NUMBERS, row),
               point_coordinates(self, CHOICES, row));
  return row;
}

void points_copy(point_table *to, size_t row, const point_table *from, size_t source, int columns) {
  for (int left = columns & to->present & from->present; left; left &= left - 1) {
    int column = __builtin_ctz((unsigned)left);
    size_t bytes = row_bytes(to, column);
    if (to->widths[column] != from->widths[column])
      continue;
    if (bytes == 8) /* most are, and a constant size needs no call */
      memmove(to->columns[column] + row * 8, from->columns[column] + source * 8, 8);
    else
      memmove(to->columns[column] + row * bytes, from->columns[column] + source * bytes, bytes);
  }
}

size_t points_append(point_table *to, const point_table *from, size_t source) {
  make_room(to, to->count + 1);
  size_t width = points_residual_count(to);
  for (size_t i = 0; i < width; i++)
    to->residuals[to->count * width + i] = NAN;
  points_copy(to, to->count, from, source, WITH_ALL & ~WITH_NOISE);
  return to->count++;
}

void points_drop(point_table *self, size_t count) {
  self->count -= count;
  for (int column = 0; column < POINT_COLUMNS; column++)
    memmove(self->columns[column], self->columns[column] + count * row_bytes(self, column),
            self->count * row_bytes(self, column));
}

void points_expect_residuals(point_table *self, size_t count) {
  self->widths[RESIDUALS] = count;
  self->present |= WITH_RESIDUALS;
  free(self->residuals);
  self->residuals = allocate(self->capacity * count, sizeof(double));
  for (size_t cell = 0; cell < self->capacity * count; cell++)
    self->residuals[cell] = NAN;
}

static const array *stored_column(archive *store, const char *group, int column) {
  char *name = text_format("%s/%s", group, names[column]);
  const array *found = archive_find(store, name);
  free(name);
  return found && found->rank == 2 ? found : NULL;
}

void points_bind(point_table *self, archive *store, const char *group, int columns) {
  if (store->loading) {
    const array *losses = stored_column(store, group, __builtin_ctz(WITH_LOSSES));
    const array *residuals = stored_column(store, group, RESIDUALS);
    self->count = 0;
    make_room(self, losses ? losses->shape[0] : 0);
    self->count = losses ? losses->shape[0] : 0;
    points_expect_residuals(self, residuals ? residuals->shape[1] : 0);
  }
  for (int column = 0; column < POINT_COLUMNS; column++) {
    if (!self->count || !self->widths[column] || !((columns & ~WITH_NOISE) >> column & 1))
      continue;
    char *name = text_format("%s/%s", group, names[column]);
    archive_bind(store, name, type_of(self, column), 2,
                 (size_t[]){self->count, self->widths[column]}, self->columns[column]);
    free(name);
  }
}
