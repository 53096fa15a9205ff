/* A trust region: an ellipsoid around a point, in the numbers that a descent moves. Those are on
 * their own scales, without the bend at a bound. In the region's own coordinates, z, it is the unit
 * ball. */
#ifndef OPTIMISE_LOCAL_REGION_H
#define OPTIMISE_LOCAL_REGION_H

#include "optimise/evaluator.h"

typedef struct {
  evaluator *known;
  void *centre; /* as the field holds it, with the values that are held */
  int64_t count;
  int64_t *moved; /* which of the numbers */
  /* A step in z is this matrix times z. Its columns are the ellipsoid's axes. */
  double *axes, *inverse;
} region;

void region_create(region *self, evaluator *known);
void region_destroy(region *self);
void region_bind(region *self, archive *store);
/* `radii` has one for each number of the space, which is 0 if it is to be held. */
void region_begin(region *self, const void *centre, const double *radii);

static inline const axis *region_axis(const region *self, size_t j) {
  return &self->known->settings->space.axes[self->moved[j]];
}

/* Of the centre, on the axis's own scale. */
double region_position(const region *self, size_t j);
/* How far the ellipsoid reaches along one of its numbers. */
double region_extent(const region *self, size_t j);
void region_resize(region *self, double factor);
/* Stretches it by a factor along each of some orthonormal directions in z, which are rows. */
void region_stretch(region *self, const double *directions, const double *factors);

/* The way from the centre to a point. False if that differs in a value that is held. */
bool region_offset(const region *self, const void *values, double *offset);
/* The same in z. */
bool region_locate(const region *self, const void *values, double *z);
/* Write the point at an offset, or at z, or else the nearest that the bounds and grids allow. */
void region_point_at(const region *self, const double *offset, void *values);
void region_point(const region *self, const double *z, void *values);

#endif
