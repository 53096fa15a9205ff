/* From one start to a mode of the posterior, and Laplace's approximation there.
 *
 *   with residuals, descend as a fit does, with the prior as further residuals; else on the density
 *   measure the curvature
 *   while that shows the mode to be further on, descend in its frame, and measure again
 *   measure the mode's widths
 *
 * The descents are the optimiser's. It is passive: it lists points, and is told of each in turn. */
#ifndef BAYES_POSTERIOR_CLIMB_H
#define BAYES_POSTERIOR_CLIMB_H

#include "bayes/posterior/chart.h"
#include "bayes/posterior/curvature.h"
#include "bayes/posterior/scorer.h"
#include "optimise/local/descent.h"

/* What all climbs share. They move in the chart, where depth is the negative log density. */
typedef struct {
  const scorer *model;
  chart chart;
  size_t strides;                                           /* that a descent tries at once */
  double stand_in;                                          /* a loss that counts as impossible */
  double peaks[MOST_UNKNOWNS], least_depths[MOST_UNKNOWNS]; /* of each coordinate's own prior */
} terrain;

void terrain_create(terrain *self, const scorer *model, size_t strides);
void terrain_destroy(terrain *self);
double terrain_depth(const terrain *self, const scored_point *scored);

enum {
  CLIMB_IDLE,
  CLIMB_FITS,
  CLIMB_DESCENDS,
  CLIMB_MEASURES,
  CLIMB_WIDENS,
  CLIMB_FOUND,
  CLIMB_LOST
};

typedef struct {
  const terrain *ground;
  int64_t stage, legs, measured, spent;
  int64_t is_walled;     /* whether the curvature's steps have come to an impossible point */
  int64_t is_guided;     /* whether its descent is still to be given `guide` */
  int64_t is_fenced;     /* whether its descent keeps out of the margins */
  double noise;          /* that a fit takes the residuals to have */
  double last_depth;     /* where the curvature was last measured */
  double *centre, *axes; /* the frame in which it descends, and at the end the approximation */
  double *guide;         /* see climb_begin */
  double least_depth;    /* of all its points */
  row_table trail;       /* each point that it has stepped to, and its log density */
  descent descent;       /* while it fits or descends */
  curvature curvature;
} climb;

void climb_create(climb *self, const terrain *ground);
void climb_destroy(climb *self);
void climb_bind(climb *self, archive *store);

/* `loss` is that at the point. With `guide`, the factor of a covariance, it expects that shape. */
void climb_begin(climb *self, const double *point, double loss, bool as_fit, const double *guide);
void climb_end(climb *self);
/* The points that it needs before it can list any more. */
size_t climb_lacking(const climb *self);
void climb_point(const climb *self, size_t ahead, double *point);
void climb_tell(climb *self, const scored_point *scored);
/* The best place so far. */
void climb_place(const climb *self, double *place);

#endif
