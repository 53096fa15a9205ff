/* For each cluster of the focus, the point as a linear function of the features, with Gaussian
 * errors. The network learns only what that leaves, and is not needed where nothing is left. */
#ifndef BAYES_SIMULATION_LINEAR_H
#define BAYES_SIMULATION_LINEAR_H

#include "bayes/simulation/examples.h"
#include "numerics/ranking.h"

/* point = a cluster's centre + its axes' (prediction + deviations * residual) */
typedef struct {
  size_t dimension, clusters;
  double *shares, *centres;
  double *axes;        /* per cluster, a row for each */
  double *deviations;  /* per cluster and axis */
  double *predictions; /* per row of the features, cluster and axis; each is without its own row */
  double *residuals;   /* per example and axis, in its own cluster */
} linear_model;

linear_model linear_fit(const examples *source);
/* Its `count` examples, by how far their predictions are from the data's, for the caller to free.
 */
ranked *linear_nearest(const linear_model *self, size_t count);
void linear_destroy(linear_model *self);

#endif
