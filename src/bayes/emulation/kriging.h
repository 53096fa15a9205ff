/* A Gaussian process for several smooth outputs at once, which is precise where a posterior lies
 * and loose elsewhere. The covariance of two points is
 *
 *   a polynomial's  +  size^2 exp(-distance^2 / 2)  +  at one point, floor^2 + (slack
 * reach^power)^2
 *
 * The polynomial is a quadratic for a loss, and a plane for residuals, so that a Gaussian posterior
 * is met exactly. A loss is first bent, so that steep walls grow no faster than a logarithm. A
 * point's reach is about 1 at the edge of what matters; that points beyond count for less follows
 * the noise shaping of Acerbi's VBMC. The optimiser's process has none of these. */
#ifndef BAYES_EMULATION_KRIGING_H
#define BAYES_EMULATION_KRIGING_H

#include <stdbool.h>
#include <stddef.h>

enum { KRIGING_MOST_DIMENSIONS = 50 };

/* Their logarithms are fitted. A length for each coordinate follows. */
enum {
  KRIGING_SIZE,
  KRIGING_SLACK,
  KRIGING_POWER,
  KRIGING_FLOOR,
  KRIGING_BEND,
  KRIGING_LENGTH,
  KRIGING_SHARED
};

/* A point is a row of twice the dimension: whitened, and then each coordinate scaled alone. The
 * distance adds both, so a model may bend along a direction or along one parameter. */
typedef struct {
  size_t dimension, count, outputs;
  size_t loose; /* so many of the first points are only a background to the others */
  bool is_quadratic;
  double *points;
  double *reaches, *changes; /* how far out each lies by its place, and by its values */
  double *values;            /* [output][point] */
} kriging_data;

typedef struct {
  kriging_data data; /* which it owns */
  double *tuning;    /* which it borrows */
  double *stretched; /* [coordinate][point], over the lengths */
  double *plain;     /* [coordinate][point], the whitened half */
  double *factor;    /* L, with L L' = the covariance */
  double *whitened;  /* L^-1 values */
  double *variances; /* by which each output multiplies the covariance */
} kriging;

static inline size_t kriging_tuning_size(size_t dimension) {
  return KRIGING_SHARED + dimension;
}

void kriging_usual_tuning(double *tuning, size_t dimension);
/* Moves the tuning, in so many passes, towards that which best predicts each point but the loose
 * from those before it. */
void kriging_create(kriging *self, kriging_data data, double *tuning, int passes);
void kriging_destroy(kriging *self);

/* For each point: a mean for each output, and the variance that `variances` multiply. `roots` gets
 * a row of data.count for each, which kriging_covariance takes. */
void kriging_predict(const kriging *self, const double *points, size_t count, double *means,
                     double *variances, double *roots);
/* From a mean back to a loss, with the slope of that. */
double kriging_unbend(const kriging *self, double value, double *slope);
double kriging_covariance(const kriging *self, const double *a, const double *root_of_a,
                          const double *b, const double *root_of_b);

#endif
