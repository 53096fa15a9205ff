/* The space as the global model sees it. Each number runs from 0 to 1 on its own scale, with none
 * of the bends of the search coordinates. The choices follow, as their indices. */
#ifndef OPTIMISE_GLOBAL_CUBE_H
#define OPTIMISE_GLOBAL_CUBE_H

#include "base/pcg.h"
#include "numerics/gaussian_process.h"
#include "optimise/space.h"

typedef struct {
  const search_space *space;
  gp_domain domain;
} cube;

void cube_create(cube *self, const search_space *space);
void cube_locate(const cube *self, const void *values, double *point);
/* Moves a point to the nearest that the space has, and writes its values. */
void cube_settle(const cube *self, double *point, void *values);
/* Squared. It stops counting once it is past `enough`. */
double cube_distance(const cube *self, const double *a, const double *b, double enough);
/* How much a point would add to the unevenness of some others. */
double cube_crowding(const cube *self, const double *point, const double *others, size_t count);

/* These two leave a point that is yet to be settled. */
void cube_draw(const cube *self, pcg32 *stream, double *point);
/* Moves some coordinates, each by about `radius` times its length. */
void cube_perturb(const cube *self, pcg32 *stream, const double *lengths, double radius,
                  double *point);

#endif
