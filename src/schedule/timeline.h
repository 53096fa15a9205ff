/* When each rank was busy: its seconds of work within each of a few equal spans of time. The spans
 * double in length as time goes on, so the size stays the same. */
#ifndef SCHEDULE_TIMELINE_H
#define SCHEDULE_TIMELINE_H

#include "base/archive.h"

enum { TIMELINE_SPANS = 128 };

typedef struct {
  size_t ranks, used;
  double span;
  double *seconds; /* [span][rank], so that the ranks which answer together lie together */
} timeline;

void timeline_create(timeline *self, size_t ranks);
void timeline_destroy(timeline *self);
/* Work that took `seconds`, and ended at `end` from the timeline's beginning. */
void timeline_add(timeline *self, int rank, double end, double seconds);
void timeline_save(const timeline *self, archive *store);

#endif
