/* Allocation, and the budget against which sizes from a job are checked before they are taken. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include "base/error.h"

#include <stddef.h>

/* These never return NULL. A size that a user controls passes memory_claim first, so running out
 * all the same means that the machine has, and the process aborts with a message. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull, malloc)); /* zeroed */
void *reallocate(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
/* Zeroed and aligned to a cache line. */
void *allocate_aligned(size_t count, size_t size) __attribute__((returns_nonnull, malloc));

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

/* In bytes; doubles, so that absurd products do not overflow. */
typedef struct {
  double limit, claimed;
  const char *source; /* the job's name, for messages: no one line of it is to blame */
} memory_budget;

/* The least of physical memory, the control group's limit and SLURM's. */
double memory_of_node(void);
/* The same, within this process's address space. */
double memory_available(void);
/* Refuses with the figure. `remedy` names the key to change, as in "lower dsml.mutants". */
bool memory_claim(memory_budget *budget, double bytes, const char *remedy, error *err);

#endif
