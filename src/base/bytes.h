/* Blocks of bytes, written and read in parts that each fill whole 64-bit words. */
#ifndef BASE_BYTES_H
#define BASE_BYTES_H

#include "base/memory.h"
#include "base/pcg.h"

#include <string.h>

/* Zeroed, it is empty. */
typedef struct {
  char *data;
  size_t size, capacity;
} byte_writer;

/* Room at the end, valid until the next call. */
static inline void *bytes_extend(byte_writer *self, size_t size) {
  size_t padded = round_up(size, 8);
  if (!self->data || self->size + padded > self->capacity)
    self->data =
        reallocate(self->data, self->capacity = larger(self->size + padded, 2 * self->size), 1);
  char *room = self->data + self->size;
  memset(room + size, 0, padded - size);
  self->size += padded;
  return room;
}

static inline void bytes_append(byte_writer *self, const void *from, size_t size) {
  if (size)
    memcpy(bytes_extend(self, size), from, size);
}

typedef struct {
  const char *next; /* NULL once more was asked for than there is */
  size_t left;
} byte_reader;

/* NULL if there is not that much. */
static inline const void *bytes_take(byte_reader *self, size_t count, size_t size) {
  const char *part = self->next;
  if (!part || (size && count > self->left / size) || round_up(count * size, 8) > self->left)
    return self->next = NULL;
  self->next += round_up(count * size, 8);
  self->left -= round_up(count * size, 8);
  return part;
}

/* Extends a 64-bit digest by each word in turn; the last is filled with zeros. */
static inline uint64_t bytes_digest(uint64_t digest, const void *from, size_t size) {
  for (size_t at = 0; at < size; at += 8) {
    uint64_t word = 0;
    if (size - at >= 8)
      memcpy(&word, (const char *)from + at, 8);
    else
      memcpy(&word, (const char *)from + at, size - at);
    digest = key_child(digest, word);
  }
  return digest;
}

#endif
