#include "dsml/recovery/ancestors.h"

#include <stdlib.h>
#include <string.h>

/* In generations, and our own. A line is not dead after one generation without a finite score,
 * which may be bad luck in the noise that its mutants share. Then: how often ancestors are kept. */
enum { DEAD_AFTER = 3, SPACING = 4, OLDEST_SPACING = 64 };

enum { YOUNGEST, YOUNGER, OLDEST, VERIFIED, START };
/* A sound state can die again by chance, so the long ways are taken late. */
static const int ways_back[] = {YOUNGEST, YOUNGER,  YOUNGER,  OLDEST,
                                VERIFIED, VERIFIED, VERIFIED, START};

void ancestors_create(ancestors *self, const simulator *system, const void *start) {
  *self = (ancestors){system};
  for (int i = 0; i < ANCESTORS; i++)
    self->states[i] = state_create(system);
  ancestors_forget(self, start);
}

void ancestors_destroy(ancestors *self) {
  for (int i = 0; i < ANCESTORS; i++)
    free(self->states[i]);
}

void ancestors_bind(ancestors *self, archive *store) {
  static const char *const groups[ANCESTORS] = {"dsml/ancestors/0", "dsml/ancestors/1",
                                                "dsml/ancestors/2"};
  archive_integer(store, "dsml/ancestors/sound", &self->sound);
  archive_integer(store, "dsml/ancestors/barren", &self->barren);
  bind_within(store, "dsml/ancestors/depth", &self->depth, 0, COUNT_OF(ways_back) - 1);
  for (int i = 0; i < ANCESTORS; i++)
    state_bind(self->system, store, groups[i], self->states[i]);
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

static void follow(ancestors *self, const void *parent) {
  self->barren = 0;
  if (++self->sound % SPACING)
    return;
  if (self->sound % OLDEST_SPACING == 0)
    keep(self, OLDEST, self->states[YOUNGER]);
  void *spare = self->states[YOUNGER];
  self->states[YOUNGER] = self->states[YOUNGEST];
  self->states[YOUNGEST] = spare;
  keep(self, YOUNGEST, parent);
  if (self->sound > SPACING)
    self->depth = 0;
}

const void *ancestors_observe(ancestors *self, const void *parent, bool is_barren,
                              const void *verified, const void *start) {
  if (!is_barren)
    follow(self, parent);
  if (!is_barren || ++self->barren < DEAD_AFTER)
    return NULL;
  int way = ways_back[self->depth];
  const void *back = way == START ? start : way == VERIFIED ? verified : self->states[way];
  for (int younger = 0; younger < way && younger < ANCESTORS; younger++)
    keep(self, younger, back);
  self->depth += way != START;
  self->sound = self->barren = 0;
  return back;
}
