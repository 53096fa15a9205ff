/* Asking the system's `feasible` about points, before they are scored. */
#ifndef OPTIMISE_FEASIBILITY_H
#define OPTIMISE_FEASIBILITY_H

#include "optimise/points.h"

typedef struct {
  const search_settings *settings;
  void *state;
  bool failed; /* whether a call has; nothing is feasible from then on */
  error failure;
} feasibility;

/* Writes the coordinates of some rows. */
typedef void point_drawer(const void *source, uint64_t key, point_rows rows);

void feasibility_create(feasibility *self, const search_settings *settings);
void feasibility_destroy(feasibility *self);
bool feasibility_allows(feasibility *self, const void *values);
/* Rejects a row that has its values, unless it is feasible. */
bool feasibility_check(feasibility *self, point_table *points, size_t row);
/* Draws the rows, and draws again up to cns.rejections times for each that is not feasible. */
void feasibility_draw(feasibility *self, point_drawer *draw, const void *source, uint64_t key,
                      point_rows rows);

#endif
