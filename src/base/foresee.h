/* Asking for memory before it is needed, so that the waits for it overlap. */
#ifndef BASE_FORESEE_H
#define BASE_FORESEE_H

#include <stddef.h>

/* The size is at least 1. Nothing is read, so the bytes need not exist. */
static inline __attribute__((always_inline)) void foresee(const void *bytes, size_t size) {
  const size_t cache_line = 64;
  for (size_t at = 0; at < size; at += cache_line)
    __builtin_prefetch((const char *)bytes + at);
  __builtin_prefetch((const char *)bytes + size - 1);
}

#endif
