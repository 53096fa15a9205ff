/* start.evaluations in the archive. Its scores may be from another model, so they are only claims
 * until the best of them has been scored again, and none is ever the answer. */
#ifndef OPTIMISE_IMPORTS_H
#define OPTIMISE_IMPORTS_H

#include "optimise/archive.h"
#include "optimise/feasibility.h"
#include "optimise/front/front.h"

/* Reads the file into the archive. If it has a feasible point with a score, adds the best to
 * `openings`, and writes the spread of the next best around it, which is at most the job's.
 * With objectives it fills `best_points` too, and adds a few of those; otherwise that is NULL. */
bool imports_read(point_archive *to, front *best_points, feasibility *allowed,
                  point_table *openings, double *spread, memory_budget *memory, error *err);
/* Whether a point that has just been scored bears out what the file says of it, if anything. */
bool imports_agree(const point_archive *known, const point_table *scored, size_t row);

#endif
