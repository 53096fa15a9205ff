#include "dsml/learners/reserves.h"

#include "dsml/settings.h"

#include <stdlib.h>
#include <string.h>

void reserves_create(reserves *self, const mutation *values) {
  *self = (reserves){values};
  if (mutation_has_fixed(values))
    self->states = allocate_aligned(MOST_RESERVES, values->system->state_bytes);
}

void reserves_destroy(reserves *self) {
  free(self->states);
}

void reserves_bind(reserves *self, archive *store) {
  if (!self->states)
    return;
  ARCHIVE_MEMBERS(store, "tuner/reserves", MEMBER(self, strikes), MEMBER(self, is_playing));
  if (bind_within(store, "tuner/reserves/count", &self->count, 0, MOST_RESERVES) && self->count)
    states_bind(self->mutation->system, store, "tuner/reserves/lines", self->states,
                (size_t)self->count);
}

void reserves_offer(reserves *self, const char *lines, const ranked *order, size_t kept,
                    size_t end) {
  const simulator *system = self->mutation->system;
  size_t bytes = system->state_bytes;
  for (size_t i = kept; self->states && self->count < MOST_RESERVES && i < end; i++) {
    const char *line = lines + order[i].sample * bytes;
    bool is_new = true;
    for (size_t j = 0; j < kept; j++)
      is_new &= !mutation_is_built_alike(self->mutation, state_parameters(system, line),
                                         state_parameters(system, lines + order[j].sample * bytes));
    if (is_new) {
      memcpy(self->states + (size_t)self->count++ * bytes, line, bytes);
      return;
    }
  }
}

void reserves_take(reserves *self, void *line) {
  size_t bytes = self->mutation->system->state_bytes;
  if (self->count)
    memcpy(line, self->states + (size_t)--self->count * bytes, bytes);
}
