/* The local model: the loss, the constraints and a fit's residuals, each fitted to the archive's
 * points around a trust region, in its coordinates. How smooth they are, and how noisy, is what
 * makes those points likeliest. */
#ifndef OPTIMISE_LOCAL_SURFACE_H
#define OPTIMISE_LOCAL_SURFACE_H

#include "numerics/taylor.h"
#include "optimise/local/local_model.h"
#include "optimise/local/region.h"

/* What one fit passes on to the next, in the region's coordinates. They are about the loss, or in a
 * fit about a typical residual. */
typedef struct {
  double length;    /* over which the Hessian changes */
  double curvature; /* the deviation of the Hessian's entries */
  double noise;     /* the deviation of a value at the centre */
} roughness;

enum { MOST_FAILURES = 8 };

typedef struct {
  const region *around;
  roughness *measured;
  size_t count, first_residual,
      width;                      /* a row of values has the loss, the excesses, the residuals */
  double *points, *values, *base; /* the values are less those of `base` */
  double *noise_shape;            /* each point's variance, over that at the centre */
  double least_noise, most_noise; /* from the digits and the repeats */
  size_t repeats;                 /* at about the centre's loss */
  double *failures;               /* the points nearby that have lately failed */
  size_t failure_rows[MOST_FAILURES], failure_count;
  taylor_fit fit;
  double *slopes; /* the values at the centre, then their slopes along each coordinate */
} surface;

/* Fits the nearest points, up to `most`. With `multipliers` for the constraints it measures the
 * roughness anew. False if there is no fit; destroy it all the same. */
bool surface_fit(surface *self, const region *around, roughness *measured, size_t most,
                 const double *multipliers);
void surface_destroy(surface *self);

/* Writes a row of values, without their noise. */
void surface_predict(const surface *self, const double *z, double *values);
/* Sets the values, the slopes and the Hessian of the Lagrangian. A fit's residuals at the centre
 * are taken to be `residuals`, unless that is NULL. */
void surface_expand(const surface *self, const double *multipliers, const double *residuals,
                    local_model *model);
/* The deviation of the loss at the centre, for each unit of that of the values in `roughness`. */
double surface_loss_per_value(const surface *self);
/* The noise in a constraint's excess. */
double surface_noise_of(const surface *self, size_t limit);

#endif
