/* A list of strings that it owns, ending in NULL as exec wants it. Zeroed, it is empty. */
#ifndef PROCESS_WORDS_H
#define PROCESS_WORDS_H

#include "base/memory.h"

#include <stdlib.h>

typedef struct {
  char **items;
  size_t count;
} word_list;

/* Takes over `word`. */
static inline void words_add(word_list *self, char *word) {
  self->items = reallocate(self->items, self->count + 2, sizeof *self->items);
  self->items[self->count++] = word;
  self->items[self->count] = NULL;
}

static inline void words_destroy(word_list *self) {
  for (size_t i = 0; i < self->count; i++)
    free(self->items[i]);
  free(self->items);
  *self = (word_list){0};
}

#endif
