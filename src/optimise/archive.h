/* The points that have been scored, whoever proposed them. Its size is bounded: when it is full,
 * the older half goes. */
#ifndef OPTIMISE_ARCHIVE_H
#define OPTIMISE_ARCHIVE_H

#include "optimise/point_set.h"
#include "optimise/points.h"

typedef struct {
  point_table points; /* a ticket of 1 marks a failure that is to be tried again */
  point_set index;
  /* The latest evaluations in full, for the models to fit. A point has a row for each time that it
   * was scored under noise. It stays empty in a job without such models. */
  point_table recent;
  size_t to_retry; /* how many failures are marked */
} point_archive;

double point_archive_bytes(const search_settings *settings, double most_evaluations);
void point_archive_create(point_archive *self, const search_settings *settings);
void point_archive_destroy(point_archive *self);
void point_archive_bind(point_archive *self, archive *store);

/* A point's row; NO_POINT if it has none, or is to be tried again. */
size_t point_archive_find(const point_archive *self, uint64_t digest);
/* Adds a row that has its digest, in place of any of the same point. */
void point_archive_add(point_archive *self, const point_table *from, size_t row);
/* Adds a row to the recent ones. Under noise, one that is there already is marked as a repeat. */
void point_archive_record(point_archive *self, const point_table *from, size_t row, bool is_noisy);
void point_archive_drop_imports(point_archive *self);
/* The mark is not saved, so a run that draws none of them again keeps its bits. */
void point_archive_retry_failures(point_archive *self);

static inline size_t point_archive_known(const point_archive *self) {
  return self->points.count - self->to_retry;
}

/* A finite space of up to this many points is held whole. */
enum { LARGEST_LISTED = 1 << 20 };

#endif
