/* The local model of every objective and constrained output around a point. It is fitted to the
 * nearest of the front's members and the recent evaluations, whatever aim those were scored for.
 *
 * Its coordinates, z, are the numbers' distances from that point on their own scales, and then for
 * each choice whether it differs, all in units of the distance to a typical neighbour. */
#ifndef OPTIMISE_FRONT_FORECAST_H
#define OPTIMISE_FRONT_FORECAST_H

#include "numerics/taylor.h"
#include "optimise/evaluator.h"

typedef struct {
  const search_settings *settings;
  const void *centre;
  const double *units; /* for each number; both are borrowed */
  double radius;       /* in those units */
  double reach;        /* in z: the distance within which there are enough points for slopes */
  size_t count, failures;
  double *points; /* those that failed follow the others */
  taylor_fit fit;
  double *coefficients, *terms; /* a row of the first for each output */
} forecast;

/* False if too little is known around the centre. Destroy it all the same. */
bool forecast_fit(forecast *self, const evaluator *known, const point_table *members,
                  const void *centre, const double *units);
void forecast_destroy(forecast *self);

void forecast_locate(const forecast *self, const void *values, double *z);
/* Sets the numbers among the values to the nearest that the space has to z, and then z to those. */
void forecast_settle(const forecast *self, double *z, void *values);
void forecast_predict(const forecast *self, const double *z, double *outputs);
/* Of one output at the centre, along each coordinate. */
const double *forecast_slopes(const forecast *self, size_t output);
/* Whether the nearest points have failed. */
bool forecast_expects_failure(const forecast *self, const double *z);

#endif
