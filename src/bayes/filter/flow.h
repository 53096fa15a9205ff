/* Fisher-Rao natural gradient flow of a Gaussian under a loss (Raab, de Alfaro and Liu, arXiv
 * 2208.13898). With the loss a negative log likelihood, one unit of flow is Bayes's rule.
 *
 * The natural gradient is the least-squares fit of the loss to the scores, which for a Gaussian
 * span the quadratics. Steps are straight in the natural parameters, so they are exact for a
 * quadratic loss and never lose definiteness. In the belief's own deviations, a fit c + g'z +
 * z'Hz/2 and a time t give the precision P = I + t H and the mean -P^-1 t g. */
#ifndef BAYES_FILTER_FLOW_H
#define BAYES_FILTER_FLOW_H

#include "numerics/regression.h"

#include <stdint.h>

/* A view of belief_size(d) doubles. The covariance is factor times its transpose. */
typedef struct {
  size_t dimension;
  double *mean, *factor;
  double *evidence; /* the log of the integral of exp(-loss) over all the flow so far */
} belief;

static inline size_t belief_size(size_t dimension) {
  return dimension * (dimension + 1) + 1;
}

static inline belief belief_view(double *values, size_t dimension) {
  return (belief){dimension, values, values + dimension, values + dimension * (dimension + 1)};
}

double belief_covariance(belief self, size_t row, size_t column);
/* Adds `variances` to the diagonal of the covariance. */
void belief_widen(belief self, const double *variances);

enum { MAX_LATENT = 24 };

/* Standard normal samples, which any number of beliefs share. */
typedef struct {
  size_t dimension, samples;
  double *normals; /* [sample][axis] */
  regression fit;  /* to the losses of the latest flow_step */
} design;

void design_create(design *self, size_t dimension, size_t samples);
void design_destroy(design *self);
/* In mirrored pairs, ready for flow_step. */
void design_draw(design *self, uint64_t key);
void design_draw_independent(design *self, uint64_t key);
/* The samples as points of a belief, at [sample][axis]. */
void design_place(const design *self, belief at, double *points);

/* Flows for `most`, or less if the mean would move more than `radius` deviations or the spread
 * change much. Returns the time taken, or 0 if the losses allow no step. */
double flow_step(belief self, design *at, const double *losses, double most, double radius);
/* The paper's: one Euler step in each axis's mean and log deviation, from the raw losses. */
void flow_step_as_published(belief self, const design *at, const double *losses, double rate);

#endif
