/* The slopes of a fit around one point, and the covariance that follows from them.
 *
 * Each row is a step, followed by what it does to the constrained outputs and to the residuals.
 * Gram and Schmidt's method combines whole rows until their residuals are orthonormal. That is a QR
 * factorisation of the Jacobian J, which is never squared. Each step is then one standard error
 * along a direction of its own, and s^2 (J'J)^-1 is s^2 times the sum of their outer products. A
 * limit that holds the answer takes one row away, and leaves the others parallel to itself. */
#ifndef OPTIMISE_LOCAL_JACOBIAN_H
#define OPTIMISE_LOCAL_JACOBIAN_H

#include "optimise/points.h"

/* A row whose error is more than this part of it says nothing. Our own. */
#define WORST_ROW_ERROR 0.1

typedef struct {
  const search_settings *settings;
  const size_t *reals; /* the numbers that its coordinates are */
  void *values;        /* of the point, as the field holds them */
  size_t dimension, first_residual, width;
  double *rows;   /* one for each coordinate */
  double *centre; /* a step of 0, and the outputs and the residuals at the point */
  double *errors; /* the length of the error in each row's residuals */
  double *sizes;  /* what each row was last divided by */
} jacobian;

typedef struct {
  double *covariance; /* in the user's units; a variance is infinite if the data leave it open */
  int64_t *is_held;   /* per coordinate and then per output, whether a limit holds the answer */
  double freedom;     /* the degrees of it */
  double deviation;   /* of a residual; NAN if there is no freedom to measure it with */
  double error;       /* the worst row's, as a part of it */
  double distance;    /* to the minimum, in standard errors per direction; 0 if no digit moves */
  size_t lost, undetermined; /* rows that no limit has taken, and the parameters that they move */
} fit_covariance;

/* All of it is 0. It borrows `reals`. */
jacobian jacobian_create(const search_settings *settings, const size_t *reals, const void *values,
                         size_t residual_count);
void jacobian_destroy(jacobian *self);

static inline double *jacobian_row(const jacobian *self, size_t index) {
  return self->rows + index * self->width;
}

static inline const axis *jacobian_axis(const jacobian *self, size_t coordinate) {
  return &self->settings->space.axes[self->reals[coordinate]];
}

static inline bool jacobian_is_lost(const jacobian *self, size_t row) {
  return self->errors[row] >= 1;
}

double jacobian_value(const jacobian *self, size_t coordinate);
/* What a coordinate's steps are large against. */
double jacobian_scale(const jacobian *self, size_t coordinate);
/* How far a coordinate is from its upper bound, or with a sign of -1 from its lower one. */
double jacobian_room(const jacobian *self, size_t coordinate, double sign);
/* One that is on a bound, or does not matter under the point's choices, is held. */
bool jacobian_is_free(const jacobian *self, size_t coordinate);
/* The length of a row's residuals. */
double jacobian_length(const jacobian *self, const double *row);
/* Makes a row of a point, less the centre. False if the point has failed, when it has only a step.
 */
bool jacobian_read(const jacobian *self, const point_table *points, size_t point, double *row);

/* Makes the rows orthonormal. One that is lost in its error is divided by that instead. */
void jacobian_whiten(jacobian *self);
/* The worst error in the slopes of an output near its limit, as a part of them. `misses` is a row
 * of the errors' lengths. */
double jacobian_output_error(const jacobian *self, const double *misses);
/* From orthonormal rows, which it uses up. */
void jacobian_conclude(jacobian *self, fit_covariance *result);

#endif
