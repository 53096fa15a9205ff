/* What a descent knows around its point: the loss to second order and the constraints to first. Its
 * coordinates are the real parameters on their own scales, without the bend at a bound. */
#ifndef OPTIMISE_LOCAL_LOCAL_MODEL_H
#define OPTIMISE_LOCAL_LOCAL_MODEL_H

#include "base/archive.h"

/* Points with their values: the loss, each constraint's excess, and a fit's residuals. A point that
 * failed has an infinite loss. */
typedef struct {
  size_t dimension, width, count;
  double *points, *values;
} probes;

static inline double *probe_point(const probes *self, size_t index) {
  return self->points + index * self->dimension;
}

static inline double *probe_values(const probes *self, size_t index) {
  return self->values + index * self->width;
}

typedef struct {
  size_t dimension, constraints;
  bool is_fit;
  double *low, *high;
  /* The rest is one block, which each descent begins anew. */
  double *point, *values; /* the loss and the excesses */
  double *spread;         /* the distances over which the loss is thought to change */
  double *weights;        /* a step's size is its length with these weights */
  double *slopes;         /* a row for each of the values */
  double *hessian;        /* of the Lagrangian */
  double *multipliers;
  double *margins; /* how far within each constraint a step aims */
  size_t block_size;
} local_model;

double local_model_bytes(size_t dimension, size_t constraints);
void local_model_create(local_model *self, size_t dimension, size_t constraints, bool is_fit);
void local_model_destroy(local_model *self);
void local_model_bind(local_model *self, archive *store);

/* What a coordinate's changes are small or large against. */
double local_model_scale(const local_model *self, size_t coordinate);
double local_model_size(const local_model *self, const double *step);
/* step' hessian step */
double local_model_curvature(const local_model *self, const double *step);
/* What the model gives a constraint's excess after a step. */
double local_model_excess(const local_model *self, size_t constraint, const double *step);
void local_model_lagrangian_slope(const local_model *self, double *slope);

/* The step to the model's minimum within the bounds and the constraints, damped as by Levenberg and
 * Marquardt to a size of about `radius` at most. `multipliers` gets those of the constraints. */
bool local_model_step(const local_model *self, double radius, double *step, double *multipliers);
/* The update of Broyden, Fletcher, Goldfarb and Shanno, from a step and the change in the slope. */
void local_model_learn(local_model *self, const double *step, double *change);

#endif
