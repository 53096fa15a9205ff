#include "optimise/point_set.h"

#include "base/bytes.h"

#include <stdlib.h>

uint64_t point_digest(const field *part, const void *values) {
  uint64_t digest = 0;
  for (size_t i = 0; i < part->count; i++) {
    double value =
        part->type == DSML_F64 ? ((const double *)values)[i] : type_read(part->type, values, i);
    value += 0.0; /* which makes -0 into 0 */
    digest = bytes_digest(digest, &value, sizeof value);
  }
  return digest;
}

void point_set_destroy(point_set *self) {
  free(self->digests);
  free(self->slots);
}

void point_set_clear(point_set *self) {
  if (self->count)
    memset(self->slots, 0, self->slot_count * sizeof *self->slots);
  self->count = 0;
}

/* A slot's low bits hold a number plus 1. The rest are from its digest, and spare most searches a
 * look at the digests. */
static uint32_t number_mask(const point_set *self) {
  return (uint32_t)(self->slot_count - 1);
}

static uint32_t mark_of(const point_set *self, uint64_t digest) {
  return (uint32_t)(digest >> 32) & ~number_mask(self);
}

/* Where the digest is, or where it would go. */
static uint32_t *slot_of(const point_set *self, uint64_t digest) {
  uint32_t mask = number_mask(self), mark = mark_of(self, digest), at = digest & mask;
  for (uint32_t slot; (slot = self->slots[at]); at = (at + 1) & mask)
    if ((slot & ~mask) == mark && self->digests[(slot & mask) - 1] == digest)
      break;
  return &self->slots[at];
}

void point_set_foresee(const point_set *self, uint64_t digest) {
  if (self->count)
    __builtin_prefetch(&self->slots[digest & number_mask(self)]);
}

size_t point_set_find(const point_set *self, uint64_t digest) {
  return self->count ? (size_t)(*slot_of(self, digest) & number_mask(self)) - 1 : NO_POINT;
}

size_t point_set_add(point_set *self, uint64_t digest) {
  if (2 * self->count >= self->slot_count) {
    self->slot_count = larger(2 * self->slot_count, 8);
    self->digests = reallocate(self->digests, self->slot_count / 2, sizeof *self->digests);
    free(self->slots);
    self->slots = allocate(self->slot_count, sizeof *self->slots);
    for (size_t i = 0; i < self->count; i++)
      *slot_of(self, self->digests[i]) = mark_of(self, self->digests[i]) | ((uint32_t)i + 1);
  }
  *slot_of(self, digest) = mark_of(self, digest) | ((uint32_t)self->count + 1);
  self->digests[self->count] = digest;
  return self->count++;
}
