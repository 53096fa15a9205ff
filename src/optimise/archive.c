#include "optimise/archive.h"

#include <string.h>

/* Real coordinates repeat only in a search that has just converged, so the latest points will do.
 */
enum { FEW_POINTS = 1 << 15 };

enum { SAVED = WITH_LOSSES | WITH_OUTPUTS | WITH_SOURCES | WITH_SEARCHES | WITH_DIGESTS };

enum {
  IN_FULL = WITH_NUMBERS | WITH_CHOICES | WITH_VALUES | WITH_LOSSES | WITH_OUTPUTS |
            WITH_RESIDUALS | WITH_SOURCES | WITH_GENERATIONS
};
/* Of the recent evaluations. Their outputs and residuals have 16 MB, if a local model can do with
 * it. */
enum { MOST_RECENT = 2048, MOST_RECENT_VALUES = 1 << 21 };

static size_t recent_capacity(const search_settings *settings, size_t residuals) {
  size_t affordable = MOST_RECENT_VALUES / (1 + residuals + settings->outputs_told);
  return smaller(MOST_RECENT, larger(affordable, 6 * (settings->space.dimension + 2)));
}

static size_t capacity_of(const search_settings *settings) {
  return settings->evaluations || !space_reals(&settings->space) ? 2 * LARGEST_LISTED : FEW_POINTS;
}

double point_archive_bytes(const search_settings *settings, double most_evaluations) {
  const double labels = 7, spare_room = 2;
  double points =
      fmin(fmin((double)capacity_of(settings), settings->space.points), most_evaluations);
  size_t numbers = settings->surrogate ? settings->space.counts[NUMBERS] : 0;
  return spare_room * points * sizeof(double) *
         (labels + (double)(settings->outputs_told + numbers));
}

/* Only a model of the loss needs to know where the points are. */
void point_archive_create(point_archive *self, const search_settings *settings) {
  *self = (point_archive){0};
  points_create(&self->recent, settings, IN_FULL);
  points_create(&self->points, settings,
                SAVED | WITH_TICKETS | (settings->surrogate ? WITH_NUMBERS : 0));
}

void point_archive_destroy(point_archive *self) {
  points_destroy(&self->points);
  points_destroy(&self->recent);
  point_set_destroy(&self->index);
}

/* Makes the index anew, and leaves out the rows of one source. */
static void keep(point_archive *self, point_source dropped) {
  const size_t foreseen = 16;
  point_table *points = &self->points;
  point_set_clear(&self->index);
  self->to_retry = 0;
  for (size_t row = 0; row < points->count; row++) {
    point_set_foresee(&self->index, points->digests[smaller(row + foreseen, points->count - 1)]);
    if (points->sources[row] == dropped ||
        point_set_find(&self->index, points->digests[row]) != NO_POINT)
      continue;
    self->to_retry += (size_t)points->tickets[row];
    size_t place = point_set_add(&self->index, points->digests[row]);
    if (place != row)
      points_copy(points, place, points, row, WITH_ALL);
  }
  points->count = self->index.count;
}

void point_archive_bind(point_archive *self, archive *store) {
  point_table *points = &self->points;
  points_bind(&self->recent, store, "cns/recent", IN_FULL);
  bool has_numbers = !store->loading || archive_find(store, "cns/archive/numbers");
  points_bind(points, store, "cns/archive", SAVED | (has_numbers ? WITH_NUMBERS : 0));
  if (!store->loading)
    return;
  for (size_t cell = 0; !has_numbers && cell < points->count * points->widths[NUMBERS]; cell++)
    points->coordinates[NUMBERS][cell] = NAN;
  memset(points->tickets, 0, points->count * sizeof *points->tickets);
  keep(self, SOURCES);
}

size_t point_archive_find(const point_archive *self, uint64_t digest) {
  size_t row = point_set_find(&self->index, digest);
  return row != NO_POINT && self->points.tickets[row] ? NO_POINT : row;
}

void point_archive_add(point_archive *self, const point_table *from, size_t row) {
  point_table *points = &self->points;
  if (points->count >= capacity_of(points->settings)) {
    points_drop(points, points->count / 2);
    keep(self, SOURCES);
  }
  size_t own = point_set_find(&self->index, from->digests[row]);
  if (own == NO_POINT) {
    point_set_add(&self->index, from->digests[row]);
    own = points_append(points, from, row);
  } else {
    self->to_retry -= (size_t)points->tickets[own];
    points_copy(points, own, from, row, WITH_ALL);
  }
  points->tickets[own] = 0;
}

void point_archive_record(point_archive *self, const point_table *from, size_t row, bool is_noisy) {
  point_table *recent = &self->recent;
  if (!recent->settings->fits_models)
    return;
  if (point_residuals(from, row) && !points_residual_count(recent))
    points_expect_residuals(recent, points_residual_count(from));
  if (recent->count >= recent_capacity(recent->settings, points_residual_count(recent)))
    points_drop(recent, recent->count / 2);
  size_t own = points_append(recent, from, row);
  for (size_t other = 0; is_noisy && other < own; other++)
    if (point_has_values(recent, other, point_values(recent, own)))
      recent->sources[own] = FROM_REPEAT;
}

void point_archive_drop_imports(point_archive *self) {
  point_table *recent = &self->recent;
  size_t kept = 0;
  for (size_t row = 0; row < recent->count; row++)
    if (recent->sources[row] != FROM_IMPORT)
      points_copy(recent, kept++, recent, row, WITH_ALL);
  recent->count = kept;
  keep(self, FROM_IMPORT);
}

void point_archive_retry_failures(point_archive *self) {
  point_table *points = &self->points;
  self->to_retry = 0;
  for (size_t row = 0; row < points->count; row++)
    self->to_retry += (size_t)(points->tickets[row] = !isfinite(points->losses[row]));
}
