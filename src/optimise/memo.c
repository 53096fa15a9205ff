#include "optimise/memo.h"

#include <stdlib.h>
#include <string.h>

/* Real coordinates repeat only in a search that has just converged, so the latest points will do.
 */
enum { LARGEST_LISTED = 1 << 20, FEW_POINTS = 1 << 15 };
/* Rounds without a new point, which cost nothing. */
enum { STALE_BEFORE_LISTING = 30, DRAWS_BETWEEN_LISTINGS = 4, STALE_BEFORE_ENDING = 1000 };

static size_t capacity_of(const cns_settings *settings) {
  const search_space *space = &settings->space;
  return settings->evaluations || space->stepped == space->counts[NUMBERS] ? 2 * LARGEST_LISTED
                                                                           : FEW_POINTS;
}

double memo_bytes(const cns_settings *settings) {
  double points = fmin((double)capacity_of(settings), 2 * settings->space.points);
  return (32 + 16 * (double)settings->constraints->output_count) * points +
         (double)settings->max_samples * (double)(settings->space.field->bytes + 48);
}

void memo_create(memo *self, const cns_settings *settings) {
  *self = (memo){settings, .imported_loss = NAN};
}

void memo_destroy(memo *self) {
  point_set_destroy(&self->known);
  point_set_destroy(&self->fresh);
  free(self->sums);
  free(self->sources);
  free(self->row_ids);
  free(self->values);
  free(self->cells);
  free(self->outputs);
  free(self->whole_outputs);
}

static size_t width_of(const memo *self) {
  return self->settings->constraints->output_count;
}

static void copy_outputs(const memo *self, double *to, const double *from) {
  for (size_t i = 0; i < width_of(self); i++)
    to[i] = from ? from[i] : NAN;
}

static double *outputs_of(const memo *self, size_t known) {
  return self->outputs + known * width_of(self);
}

/* In place, since a point never moves to a later number. */
static void keep_from(memo *self, size_t first, bool keeps_failures) {
  size_t count = self->known.count;
  point_set_clear(&self->known);
  for (size_t i = first; i < count; i++)
    if (keeps_failures || isfinite(self->sums[i])) {
      size_t number = point_set_add(&self->known, self->known.digests[i]);
      self->sums[number] = self->sums[i];
      copy_outputs(self, outputs_of(self, number), outputs_of(self, i));
    }
}

void memo_add(memo *self, uint64_t digest, double sum, const double *outputs) {
  if (self->known.count >= capacity_of(self->settings))
    keep_from(self, self->known.count / 2, true);
  if (self->known.count == self->room) {
    self->sums = reallocate(self->sums, self->room = 2 * self->room + 64, sizeof *self->sums);
    self->outputs = reallocate(self->outputs, self->room * width_of(self), sizeof(double));
  }
  copy_outputs(self, outputs_of(self, self->known.count), outputs);
  self->sums[self->known.count] = sum;
  point_set_add(&self->known, digest);
}

void memo_forget_failures(memo *self) {
  size_t count = self->known.count;
  keep_from(self, 0, false);
  if (self->known.count < count)
    self->cursor = self->stale = 0;
}

static void load_points(memo *self, archive *store) {
  const array *digests = archive_find(store, "cns/memo/points"),
              *sums = archive_find(store, "cns/memo/sums");
  if (!digests || !sums || digests->type != DSML_I64 || sums->type != DSML_F64 ||
      digests->rank != 1 || sums->rank != 1 || digests->shape[0] != sums->shape[0] ||
      self->cursor < 0 || self->stale < 0) {
    archive_reject(store, "cns/memo");
    return;
  }
  point_set_clear(&self->known);
  for (size_t i = 0; i < sums->shape[0]; i++)
    if (point_set_find(&self->known, ((const uint64_t *)digests->data)[i]) == NO_POINT)
      memo_add(self, ((const uint64_t *)digests->data)[i], ((const double *)sums->data)[i], NULL);
}

void memo_bind(memo *self, archive *store) {
  archive_integer(store, "cns/memo/stale", &self->stale);
  archive_integer(store, "cns/memo/cursor", &self->cursor);
  archive_real(store, "cns/memo/imported_loss", &self->imported_loss);
  if (store->loading) {
    load_points(self, store);
  } else {
    archive_bind(store, "cns/memo/points", DSML_I64, 1, &self->known.count, self->known.digests);
    archive_reals(store, "cns/memo/sums", self->sums, self->known.count);
  }
  if (width_of(self))
    archive_reals(store, "cns/memo/outputs", self->outputs, self->known.count * width_of(self));
}

static const void *row_of(const memo *self, const trial *whole, size_t row) {
  return (const char *)whole->row_values + row * self->settings->space.field->bytes;
}

trial *memo_filter(memo *self, const trial *whole, bool has_twins) {
  const field *part = self->settings->space.field;
  self->sources = reallocate(self->sources, whole->rows, sizeof *self->sources);
  self->row_ids = reallocate(self->row_ids, whole->rows, sizeof *self->row_ids);
  self->values = reallocate(self->values, whole->rows, part->bytes);
  self->cells = reallocate(self->cells, whole->rows * whole->columns, sizeof *self->cells);
  point_set_clear(&self->fresh);
  size_t rows = 0;
  for (size_t row = 0; row < whole->rows; row++) {
    uint64_t digest = point_digest(part, row_of(self, whole, row));
    self->sources[row] = point_set_find(&self->fresh, digest);
    if (self->sources[row] != NO_POINT ? !has_twins || row + 1 < whole->rows
                                       : point_set_find(&self->known, digest) != NO_POINT)
      continue;
    if (self->sources[row] == NO_POINT)
      point_set_add(&self->fresh, digest);
    memcpy(self->values + rows * part->bytes, row_of(self, whole, row), part->bytes);
    self->row_ids[rows] = (int64_t)row;
    self->sources[row] = rows++;
  }
  self->trial = *whole;
  self->trial.rows = self->trial.sums_stride = rows;
  self->trial.row_values = self->values;
  self->trial.row_ids = self->row_ids;
  self->trial.sums = self->cells;
  return &self->trial;
}

static const double *fresh_outputs(const memo *self, size_t cell) {
  return self->trial.outputs ? self->trial.outputs + cell * width_of(self) : NULL;
}

void memo_complete(memo *self, trial *whole) {
  size_t width = width_of(self);
  if (width)
    whole->outputs = self->whole_outputs =
        reallocate(self->whole_outputs, whole->rows * whole->columns * width, sizeof(double));
  for (size_t row = 0; row < whole->rows; row++) {
    size_t source = self->sources[row];
    size_t known = source == NO_POINT
                       ? point_set_find(&self->known, point_digest(self->settings->space.field,
                                                                   row_of(self, whole, row)))
                       : 0;
    for (size_t column = 0; column < whole->columns; column++) {
      size_t cell = column * self->trial.rows + source;
      whole->sums[column * whole->sums_stride + row] =
          source == NO_POINT ? self->sums[known] : self->cells[cell];
      if (width)
        copy_outputs(self, self->whole_outputs + (column * whole->rows + row) * width,
                     source == NO_POINT ? outputs_of(self, known) : fresh_outputs(self, cell));
    }
  }
  whole->drew = self->trial.drew;
  for (size_t row = 0; row < self->fresh.count; row++)
    memo_add(self, self->fresh.digests[row], self->cells[row], fresh_outputs(self, row));
  if (whole->rows || self->next_cursor)
    memo_end_round(self, self->fresh.count);
}

bool memo_find(const memo *self, uint64_t digest, double *sum, double *outputs) {
  size_t known = point_set_find(&self->known, digest);
  *sum = known == NO_POINT ? NAN : self->sums[known];
  if (outputs && known != NO_POINT)
    copy_outputs(self, outputs, outputs_of(self, known));
  return known != NO_POINT;
}

void memo_end_round(memo *self, bool is_new) {
  self->stale = self->next_cursor ? STALE_BEFORE_LISTING - DRAWS_BETWEEN_LISTINGS
                : is_new          ? 0
                                  : self->stale + 1;
  self->cursor = self->next_cursor > self->cursor ? self->next_cursor : self->cursor;
  self->next_cursor = 0;
}

static bool is_listable(const memo *self) {
  return self->settings->space.points <= LARGEST_LISTED;
}

bool memo_wants_listing(const memo *self) {
  return is_listable(self) && self->stale >= STALE_BEFORE_LISTING;
}

void memo_list_unknown(memo *self, population *samples, size_t count) {
  /* A prime above the size, so that the list goes through every point, and all over the space. */
  const uint64_t stride = 2654435761, size = (uint64_t)self->settings->space.points;
  const search_space *space = &self->settings->space;
  void *values = allocate(1, space->field->bytes);
  population_begin(samples, count);
  uint64_t at = (uint64_t)self->cursor;
  for (; at < size && samples->listed_count < count; at++) {
    size_t sample = samples->listed_count;
    double *numbers = samples->samples[NUMBERS].points + sample * space->counts[NUMBERS];
    double *choices = samples->samples[CHOICES].points + sample * space->counts[CHOICES];
    space_point(space, at * stride % size, numbers, choices);
    space_decode(space, numbers, choices, values);
    if (point_set_find(&self->known, point_digest(space->field, values)) == NO_POINT &&
        population_allows(samples, numbers, choices))
      samples->listed[samples->listed_count++] = sample;
  }
  self->next_cursor = (int64_t)at;
  free(values);
}

stop_reason memo_ending(const memo *self) {
  if (is_listable(self))
    return fmax((double)self->known.count, (double)self->cursor) >= self->settings->space.points
               ? STOP_EXHAUSTED
               : STOP_NONE;
  return self->stale >= STALE_BEFORE_ENDING ? STOP_CONVERGED : STOP_NONE;
}
