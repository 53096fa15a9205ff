/* Allocation. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* These never return NULL. A size that a user controls passes memory_claim first, so running out
 * all the same means that the machine has, and the process ends, or the library's call does. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull, malloc)); /* zeroed */
void *reallocate(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
/* Zeroed and aligned to a cache line. */
void *allocate_aligned(size_t count, size_t size) __attribute__((returns_nonnull, malloc));

/* Does that, and does not return. */
extern void (*memory_exhausted)(double bytes);

/* Grows an array by one element and yields a pointer to it, uninitialised. */
#define APPEND(array, count)                                                                       \
  ((array) = grow_by_one(array, count, sizeof *(array)), &(array)[(count)++])
void *grow_by_one(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline size_t round_up(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

static inline size_t smaller(size_t a, size_t b) {
  return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b) {
  return a > b ? a : b;
}

#endif
