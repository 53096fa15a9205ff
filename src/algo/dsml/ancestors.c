#include "algo/dsml/ancestors.h"

#include <stdlib.h>
#include <string.h>

/* In generations. One that is barren may be bad luck, since mutants share their futures' noise. */
enum { DEAD_AFTER = 3, YOUNGER_SPACING = 4, OLDER_SPACING = 32 };

void ancestors_create(ancestors *self, const simulator *system, const void *start) {
  *self = (ancestors){system, {state_create(system), state_create(system)}};
  ancestors_forget(self, start);
}

void ancestors_destroy(ancestors *self) {
  for (int i = 0; i < ANCESTORS; i++)
    free(self->states[i]);
}

void ancestors_bind(ancestors *self, archive *store) {
  archive_integer(store, "dsml/ancestors/sound", &self->sound);
  archive_integer(store, "dsml/ancestors/barren", &self->barren);
  archive_integer(store, "dsml/ancestors/depth", &self->depth);
  if (self->depth < 0 || self->depth > ANCESTORS + 1)
    archive_reject(store, "dsml/ancestors/depth");
  state_bind(self->system, store, "dsml/ancestors/younger", self->states[0]);
  state_bind(self->system, store, "dsml/ancestors/older", self->states[1]);
}

static void keep(ancestors *self, int age, const void *state) {
  if (state != self->states[age])
    memcpy(self->states[age], state, self->system->state_bytes);
}

void ancestors_forget(ancestors *self, const void *state) {
  for (int i = 0; i < ANCESTORS; i++)
    keep(self, i, state);
  self->sound = 0;
}

const void *ancestors_observe(ancestors *self, const void *parent, bool is_barren,
                              const void *verified, const void *start) {
  if (!is_barren) {
    self->barren = 0;
    if (++self->sound % OLDER_SPACING == 0)
      keep(self, 1, self->states[0]);
    if (self->sound % YOUNGER_SPACING == 0) {
      keep(self, 0, parent);
      self->depth = self->sound > YOUNGER_SPACING ? 0 : self->depth;
    }
    return NULL;
  }
  if (++self->barren < DEAD_AFTER)
    return NULL;
  const void *way[] = {self->states[0], self->states[1], verified, start}, *back = way[self->depth];
  if (self->depth >= ANCESTORS)
    ancestors_forget(self, back);
  keep(self, 0, back);
  self->depth += self->depth <= ANCESTORS;
  self->sound = self->barren = 0;
  return back;
}
