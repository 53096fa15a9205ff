/* The points of a finite space, counted and numbered. Where parameters have conditions they form a
 * tree: each fork is a choice that others depend on, and each leaf has every combination of the
 * coordinates that are active there. */
#ifndef OPTIMISE_BRANCHES_H
#define OPTIMISE_BRANCHES_H

#include "optimise/space.h"

/* Takes self->points from the product of the coordinates' counts to the points that differ. Beyond
 * LARGEST_LISTED it leaves that product. */
void branches_grow(search_space *self);
/* The search coordinates of a point, by its number. */
void branches_point(const search_space *self, uint64_t number, double *numbers, double *choices);

#endif
