#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

void (*memory_exhausted)(double bytes);

static void *required(void *block, size_t count, size_t size) {
  if (!block && memory_exhausted)
    memory_exhausted((double)count * (double)size);
  if (!block)
    __builtin_trap();
  return block;
}

void *allocate(size_t count, size_t size) {
  return required(calloc(larger(count, 1), larger(size, 1)), count, size);
}

void *reallocate(void *block, size_t count, size_t size) {
  return required(reallocarray(block, larger(count, 1), larger(size, 1)), count, size);
}

void *allocate_aligned(size_t count, size_t size) {
  size_t bytes = round_up(larger(count * size, 1), CACHE_LINE);
  bool overflows = size && count > SIZE_MAX / 2 / size;
  return memset(required(overflows ? NULL : aligned_alloc(CACHE_LINE, bytes), count, size), 0,
                bytes);
}

void *grow_by_one(void *array, size_t count, size_t size) {
  /* The capacity is implied: it doubles whenever the count is a power of two. */
  bool full = !array || (count & (count - 1)) == 0;
  return full ? reallocate(array, 2 * count, size) : array;
}
