#include "schedule/timeline.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

void timeline_create(timeline *self, size_t ranks) {
  const double first_span = 0x1p-10; /* about a millisecond, and exact when doubled */
  *self = (timeline){ranks, 0, first_span, allocate(ranks * TIMELINE_SPANS, sizeof(double))};
}

void timeline_destroy(timeline *self) {
  free(self->seconds);
}

static void double_spans(timeline *self) {
  size_t ranks = self->ranks;
  for (size_t i = 0; i < TIMELINE_SPANS; i++)
    for (double *cell = self->seconds + i * ranks; cell < self->seconds + (i + 1) * ranks; cell++)
      *cell = 2 * i < TIMELINE_SPANS ? cell[i * ranks] + cell[(i + 1) * ranks] : 0;
  self->span *= 2;
  self->used = (self->used + 1) / 2;
}

void timeline_add(timeline *self, int rank, double end, double seconds) {
  while (end >= self->span * TIMELINE_SPANS)
    double_spans(self);
  size_t last = end > 0 ? (size_t)(end / self->span) : 0;
  self->used = larger(self->used, last + 1);
  for (size_t i = last + 1; i-- > 0 && seconds > 0;) {
    double left = end - (double)i * self->span, part = seconds < left ? seconds : left;
    self->seconds[i * self->ranks + (size_t)rank] += part;
    seconds -= part;
    end -= part;
  }
}

void timeline_save(const timeline *self, archive *store) {
  if (self->ranks < 2 || !self->used)
    return;
  float *cells =
      archive_add(store, "timing/rank_timeline", DSML_F32, 2, (size_t[]){self->ranks, self->used});
  for (size_t cell = 0; cell < self->ranks * self->used; cell++)
    cells[cell] = (float)self->seconds[cell % self->used * self->ranks + cell / self->used];
  *(double *)archive_add(store, "timing/rank_timeline_seconds", DSML_F64, 0, NULL) = self->span;
}
