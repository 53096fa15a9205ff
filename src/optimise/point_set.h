/* A set of points, each known by a 64-bit digest of its values and numbered in order of arrival. */
#ifndef OPTIMISE_POINT_SET_H
#define OPTIMISE_POINT_SET_H

#include "model/simulator.h"

#define NO_POINT SIZE_MAX

/* Zeroed, it is empty. */
typedef struct {
  uint64_t *digests;
  size_t count;
  uint32_t *slots; /* a hash table of numbers plus 1 */
  size_t slot_count;
} point_set;

uint64_t point_digest(const field *part, const void *values);

void point_set_destroy(point_set *self);
void point_set_clear(point_set *self);
/* Some time before a search for it, which then need not wait for memory. */
void point_set_foresee(const point_set *self, uint64_t digest);
/* The point's number, or NO_POINT. */
size_t point_set_find(const point_set *self, uint64_t digest);
/* For a point that it does not hold. */
size_t point_set_add(point_set *self, uint64_t digest);

#endif
