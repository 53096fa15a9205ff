/* What points are drawn from: a mixture of Student's t distributions. They are fitted as Gaussians,
 * and their longer tails keep importance weights bounded. */
#ifndef BAYES_POSTERIOR_PROPOSAL_H
#define BAYES_POSTERIOR_PROPOSAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* That are fitted, and with those that stand at modes. */
enum { MOST_COMPONENTS = 24, MOST_IN_PROPOSAL = 64 };

typedef struct {
  size_t dimension, count;
  double *values; /* component_size for each */
} proposal;

/* A view. The covariance is the factor times its transpose; only its lower triangle is read. */
typedef struct {
  double *share, *log_determinant, *mean, *factor;
} component;

static inline size_t component_size(size_t dimension) {
  return 2 + dimension * (dimension + 1);
}

static inline component proposal_component(const proposal *self, size_t index) {
  double *values = self->values + index * component_size(self->dimension);
  return (component){values, values + 1, values + 2, values + 2 + self->dimension};
}

/* Turns the covariance that `factor` holds into its factor. False unless it is positive. */
bool component_factorise(component self, size_t dimension);
/* Puts in y the point in the component's own deviations, and returns its squared length. */
double component_whiten(component self, size_t dimension, const double *point, double *y);

double proposal_log_density(const proposal *self, const double *point);
void proposal_draw(const proposal *self, uint64_t key, double *point);

#endif
