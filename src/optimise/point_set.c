#include "optimise/point_set.h"

#include "base/bytes.h"

#include <stdlib.h>

uint64_t point_digest(const field *part, const void *values) {
  uint64_t digest = 0;
  for (size_t i = 0; i < part->count; i++) {
    double value = type_read(part->type, values, i) + 0.0; /* which makes -0 into 0 */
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

/* Where the digest is, or where it would go. */
static uint32_t *slot_of(const point_set *self, uint64_t digest) {
  size_t mask = self->slot_count - 1, at = digest & mask;
  while (self->slots[at] && self->digests[self->slots[at] - 1] != digest)
    at = (at + 1) & mask;
  return &self->slots[at];
}

size_t point_set_find(const point_set *self, uint64_t digest) {
  return self->count ? (size_t)*slot_of(self, digest) - 1 : NO_POINT;
}

size_t point_set_add(point_set *self, uint64_t digest) {
  if (2 * self->count >= self->slot_count) {
    self->slot_count = larger(2 * self->slot_count, 64);
    self->digests = reallocate(self->digests, self->slot_count / 2, sizeof *self->digests);
    free(self->slots);
    self->slots = allocate(self->slot_count, sizeof *self->slots);
    for (size_t i = 0; i < self->count; i++)
      *slot_of(self, self->digests[i]) = (uint32_t)i + 1;
  }
  *slot_of(self, digest) = (uint32_t)self->count + 1;
  self->digests[self->count] = digest;
  return self->count++;
}
