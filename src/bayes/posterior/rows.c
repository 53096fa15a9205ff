#include "bayes/posterior/rows.h"

#include "base/memory.h"

#include <string.h>

double *rows_add(row_table *self, size_t count) {
  self->values = reallocate(self->values, (self->count + count) * self->width + 1, sizeof(double));
  self->count += count;
  return memset(rows_at(self, self->count - count), 0, count * self->width * sizeof(double));
}

void rows_bind(row_table *self, archive *store, const char *name) {
  const array *stored = store->loading ? archive_find(store, name) : NULL;
  if (stored && stored->rank == 2 && stored->shape[1] == self->width) {
    self->count = 0;
    rows_add(self, stored->shape[0]);
  }
  archive_bind(store, name, DSML_F64, 2, (size_t[]){self->count, self->width}, self->values);
}
