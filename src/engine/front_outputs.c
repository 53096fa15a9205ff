#include "engine/front_outputs.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define GROUP "front_outputs/"

enum { MOST_NAMES = 100, LATEST_KEPT = 1024, MEAN_AND_COUNT = 2 };

void front_outputs_destroy(front_outputs *self) {
  for (size_t i = 0; i < self->width; i++)
    free(self->names[i]);
  free(self->names);
  point_set_destroy(&self->points);
  free(self->cells);
  memset(self, 0, sizeof *self);
}

static size_t row_size(const front_outputs *self) {
  return self->width * MEAN_AND_COUNT;
}

static void make_room(front_outputs *self) {
  self->cells = reallocate(self->cells, self->points.count * row_size(self), sizeof *self->cells);
}

void front_outputs_bind(front_outputs *self, archive *store) {
  if (store->loading) {
    const array *names = archive_find(store, GROUP "names"),
                *digests = archive_find(store, GROUP "digests");
    front_outputs_destroy(self);
    for (size_t i = 0; names && names->is_text && i < names->shape[0]; i++)
      *APPEND(self->names, self->width) = text_format(
          "%.*s", (int)names->shape[1], (const char *)names->data + i * names->shape[1]);
    for (size_t i = 0; digests && digests->type == DSML_I64 && i < *digests->shape; i++)
      point_set_add(&self->points, ((const uint64_t *)digests->data)[i]);
    make_room(self);
  } else if (self->width) {
    size_t shape[] = {self->width, 0};
    for (size_t i = 0; i < self->width; i++)
      shape[1] = larger(shape[1], strlen(self->names[i]) + 1);
    char *names = archive_add(store, GROUP "names", DSML_U8, 2, shape);
    store->arrays[store->count - 1].is_text = true;
    for (size_t i = 0; i < self->width; i++)
      memcpy(names + i * shape[1], self->names[i], strlen(self->names[i]) + 1);
  }
  if (!self->width)
    return;
  archive_bind(store, GROUP "digests", DSML_I64, 1, &self->points.count, self->points.digests);
  archive_bind(store, GROUP "cells", DSML_F64, 2, (size_t[]){self->points.count, row_size(self)},
               self->cells);
}

static size_t find_name(const front_outputs *self, const char *name) {
  size_t column = 0;
  while (column < self->width && strcmp(self->names[column], name) != 0)
    column++;
  return column;
}

static void add_name(front_outputs *self, const char *name) {
  size_t before = row_size(self);
  *APPEND(self->names, self->width) = text_copy(name);
  double *wider = allocate(self->points.count * row_size(self), sizeof *wider);
  for (size_t row = 0; row < self->points.count; row++)
    memcpy(wider + row * row_size(self), self->cells + row * before, before * sizeof *wider);
  free(self->cells);
  self->cells = wider;
}

static uint64_t digest_of(const job *source, const void *point) {
  return point_digest(&source->system->fields[source->setup.point_field], point);
}

/* It looks at the front once in so many new points. */
static void prune(front_outputs *self, const job *source) {
  if (!self->points.count || self->points.count % LATEST_KEPT)
    return;
  const front_view *shown = source->algorithm->front(source->search);
  bool *is_shown = allocate(self->points.count, sizeof *is_shown);
  size_t bytes = source->system->fields[source->setup.point_field].bytes;
  size_t latest = LATEST_KEPT + 2 * source->setup.parallel;
  for (size_t i = 0; i < shown->rows; i++) {
    size_t row = point_set_find(&self->points, digest_of(source, shown->values + i * bytes));
    if (row != NO_POINT)
      is_shown[row] = true;
  }
  point_set all = self->points;
  self->points = (point_set){0};
  for (size_t row = 0; row < all.count; row++)
    if (is_shown[row] || row + latest >= all.count)
      memmove(self->cells + point_set_add(&self->points, all.digests[row]) * row_size(self),
              self->cells + row * row_size(self), row_size(self) * sizeof(double));
  point_set_destroy(&all);
  free(is_shown);
}

static double *row_for(front_outputs *self, const job *source, const void *point) {
  uint64_t digest = digest_of(source, point);
  size_t row = point_set_find(&self->points, digest);
  if (row == NO_POINT) {
    prune(self, source);
    row = point_set_add(&self->points, digest);
    make_room(self);
    memset(self->cells + row * row_size(self), 0, row_size(self) * sizeof(double));
  }
  return self->cells + row * row_size(self);
}

void front_outputs_take(front_outputs *self, const pending_round *done, size_t index) {
  const pending_trial *state = done->trials ? &done->trials[index] : NULL;
  if (!state || !state->further_count)
    return;
  const further_output *all = state->further, *end = all + state->further_count;
  for (const further_output *each = all; each < end && self->width < MOST_NAMES; each++)
    if (find_name(self, each->name) == self->width)
      add_name(self, each->name);
  const job *source = done->job;
  const trial *whole = &done->round.trials[index];
  for (size_t cell = 0; cell < whole->rows * whole->columns; cell++) {
    double *row = row_for(
        self, source,
        trial_row_field(whole, source->system, cell % whole->rows, source->setup.point_field));
    for (const further_output *each = all; each < end; each++) {
      size_t column = find_name(self, each->name);
      double *own = row + column * MEAN_AND_COUNT;
      if (column < self->width && isfinite(each->values[cell]))
        own[0] += (each->values[cell] - own[0]) / ++own[1];
    }
  }
}

void front_outputs_of(const front_outputs *self, const job *source, const void *point,
                      double *values) {
  size_t row = point_set_find(&self->points, digest_of(source, point));
  for (size_t i = 0; i < self->width; i++) {
    const double *own =
        row == NO_POINT ? NULL : self->cells + row * row_size(self) + i * MEAN_AND_COUNT;
    values[i] = own && own[1] ? own[0] : NAN;
  }
}
