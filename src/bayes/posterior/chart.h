/* Coordinates in which a posterior is nearer to a Gaussian. A chart has a bend for each of a
 * point's coordinates. That is the identity, so that a straight ridge stays straight, but within a
 * margin of a pole, where it becomes a logarithm. All zeros are the identity. */
#ifndef BAYES_POSTERIOR_CHART_H
#define BAYES_POSTERIOR_CHART_H

#include "bayes/posterior/prior.h"
#include "bayes/posterior/shear.h"

typedef struct {
  double low_pole, low_margin, high_pole, high_margin;
  double turn;      /* how far a periodic one's seam is moved up */
  double is_probit; /* if so, it takes a uniform between the poles to the standard normal instead */
} bend;

enum { BEND_NUMBERS = sizeof(bend) / sizeof(double) };

typedef struct {
  const prior *prior;
  bend *bends;
} chart;

/* The period of a coordinate, or 0. */
static inline double period_of(const unknown *own) {
  return own->axis.period ? own->marginal.high - own->marginal.low : 0;
}

static inline bend probit_for(const unknown *own) {
  return (bend){own->marginal.low, 0, own->marginal.high, .is_probit = true};
}

double bend_to(const bend *self, double x);
double bend_from(const bend *self, double y);
/* Of one that is no probit. */
double bend_slope(const bend *self, double x);

/* From a point to its place in the chart. Returns the logarithm of the Jacobian. */
double chart_place(chart self, const double *point, double *place);
/* And back. False if the place lies beyond a seam, though the point is right all the same. */
bool chart_point(chart self, const double *place, double *point);

/* Moves all of a cloud's points to their places. Returns the mean logarithm of the Jacobian. */
double chart_place_all(chart self, cloud *points);

/* One with a pole at each bound, so that every place is a point within them. */
void chart_unbound(chart self);
/* Moves each seam to where the points are furthest away. */
void chart_turn(chart self, const cloud *points);
/* Changes each bend to the one under which a Gaussian fits the points best. */
void chart_fit(chart self, const cloud *points);

/* A mixture over a chart's places, with room for MOST_IN_PROPOSAL. It begins empty and unbent. */
typedef struct {
  chart chart;
  row_table terms; /* of a shear that follows the chart */
  proposal mixture;
} charted_proposal;

charted_proposal charted_create(const prior *before);
void charted_destroy(charted_proposal *self);

#endif
