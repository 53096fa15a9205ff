/* How widely the isotropic family samples, and how far it steps. */
#ifndef OPTIMISE_ISOTROPIC_STEP_SIZE_H
#define OPTIMISE_ISOTROPIC_STEP_SIZE_H

#include "base/archive.h"

#include <stdbool.h>

/* Samples that share their random numbers. Larger groups learn less from each minibatch, and
 * smaller ones spend more on scoring the centre and the average. */
enum { GROUP_ROWS = 32 };

typedef struct {
  double spread;
  double rate;        /* the step, as a share of the best one on a sphere without noise */
  double least_scale; /* what stands for the size of values that are smaller */
  double lead;        /* of the centre over the average of late, from -1 to 1 */
  int64_t moves;
} step_size;

/* What a generation has shown. A tie counts as half. */
typedef struct {
  size_t samples;
  double success; /* the share of the samples that beat the centre */
  double lead;  /* the mean over the groups: 1 if the centre beat the average, and -1 if it lost */
  double scale; /* the root mean square of the centre's values */
} step_evidence;

/* `sigma` is the job's, or NAN. */
step_size step_size_begin(double sigma, double scale, size_t samples, bool are_weights);
void step_size_bind(step_size *self, archive *store);
/* Sets the spread, and lifts the limits that would not allow it. */
void step_size_set_spread(step_size *self, double spread);
/* Learns from a generation. Returns what multiplies each sample's signs and its utility, whose
 * variance is 1, in the step; 0 if there is to be none. */
double step_size_adapt(step_size *self, step_evidence seen);
/* The share of the way to the centre that the average goes at a step. */
double step_size_pull(const step_size *self);

#endif
