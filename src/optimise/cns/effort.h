/* How much a generation spends against noise. Two halves of the rollouts each rank the samples.
 * While they disagree the effort doubles, by turns in samples and in rollouts, and when they agree
 * well it halves. */
#ifndef OPTIMISE_CNS_EFFORT_H
#define OPTIMISE_CNS_EFFORT_H

#include "optimise/points.h"

typedef struct {
  int64_t level; /* doublings */
  /* Since the last decision. */
  int64_t generations, samples;
  double agreement; /* summed over the samples */
} effort;

typedef struct {
  size_t samples, rollouts;
} generation_size;

/* Effort stops short of a generation whose cells would hold more scores and outputs than this. */
enum { MOST_CELL_VALUES = 1 << 24 };

void effort_bind(effort *self, archive *store, const search_settings *settings);
/* For a search that would take this many samples without noise. */
generation_size effort_size(const effort *self, const search_settings *settings, size_t samples);
/* Takes the halves of the generation `now`, whose samples may usually have only one of the two.
 * Returns whether noise was just found to blur the ranking. */
bool effort_observe(effort *self, point_rows generation, int64_t now, bool by_single_rollouts);
/* Samples that were drawn in one generation share their random numbers, and compare far better with
 * each other than with the rest. So each finite loss becomes its quantile among those. */
void rank_within_ages(double *losses, const int64_t *drawn_in, size_t count, int64_t now);

#endif
