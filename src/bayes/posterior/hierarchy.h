/* Coordinates u in which a hierarchical prior has no funnel. A member's is its distance from its
 * level, in units of its scale. Any other parameter's is the z of prior_to_normal. */
#ifndef BAYES_POSTERIOR_HIERARCHY_H
#define BAYES_POSTERIOR_HIERARCHY_H

#include "bayes/posterior/prior.h"

enum { MOST_FACTORS = 11, MOST_TERMS = 40 };

typedef struct {
  uint8_t degree, factors[MOST_FACTORS]; /* the unknowns whose product it is */
} monomial;

/* A level is a polynomial in the other unknowns, and a scale is a product of their powers. */
typedef struct {
  size_t term_count; /* 0 unless it is a member */
  monomial terms[MOST_TERMS];
  double slopes[MOST_TERMS], powers[MOST_UNKNOWNS];
} membership;

typedef struct {
  const prior *prior;
  membership of[MOST_UNKNOWNS];
  size_t scale_count, scales[MOST_UNKNOWNS]; /* those in a scale that are no members */
  size_t order[MOST_UNKNOWNS];               /* a member comes after all that it depends on */
} hierarchy;

/* Reads the members from points that are roughly draws of the prior. */
void hierarchy_fit(hierarchy *self, const prior *before, const double *points, size_t count);

/* Of an unknown in the volume that the members fill; 0 unless it is a scale. */
double hierarchy_power(const hierarchy *self, size_t j);

void hierarchy_from_point(const hierarchy *self, const double *point, double *u);
void hierarchy_to_point(const hierarchy *self, const double *u, double *point);
/* Of the whole prior, less the same constant as joint_log_densities. */
bool hierarchy_log_densities(const hierarchy *self, const double *u, size_t count,
                             double *densities, error *err);

#endif
