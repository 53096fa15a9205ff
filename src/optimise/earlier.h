/* start.evaluations: points that were scored before the run, from a CSV file. */
#ifndef OPTIMISE_EARLIER_H
#define OPTIMISE_EARLIER_H

#include "optimise/settings.h"

/* Each point once, with the mean of its scores. */
typedef struct {
  size_t count;
  char *values;             /* as the searched field holds them */
  double *losses, *outputs; /* the latter are those that are constrained */
  ranked *order;            /* by their standing, which is infinite for a point that failed */
} earlier_points;

/* Destroy them after a failure too. */
bool earlier_read(earlier_points *self, const search_settings *settings, memory_budget *memory,
                  error *err);
void earlier_destroy(earlier_points *self);

#endif
