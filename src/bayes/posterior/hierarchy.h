/* Coordinates u in which a hierarchical prior has no funnel. A member's is its distance from its
 * level, in units of its scale. Any other parameter's is the z of prior_to_normal. */
#ifndef BAYES_POSTERIOR_HIERARCHY_H
#define BAYES_POSTERIOR_HIERARCHY_H

#include "bayes/posterior/prior.h"

/* A level is linear in the other unknowns, and a scale is a product of their powers. */
typedef struct {
  bool is_member;
  double centre, slopes[MOST_UNKNOWNS], powers[MOST_UNKNOWNS];
} membership;

typedef struct {
  const prior *prior;
  membership of[MOST_UNKNOWNS];
  size_t order[MOST_UNKNOWNS]; /* a member comes after all that it depends on */
} hierarchy;

/* Reads the members from points that are roughly draws of the prior. */
void hierarchy_fit(hierarchy *self, const prior *before, const double *points, size_t count);

void hierarchy_from_point(const hierarchy *self, const double *point, double *u);
void hierarchy_to_point(const hierarchy *self, const double *u, double *point);
/* Of the whole prior, less the same constant as joint_log_densities. */
bool hierarchy_log_densities(const hierarchy *self, const double *u, size_t count,
                             double *densities, error *err);

#endif
