#include "dsml/recovery/ancestors.h"

#include <stdlib.h>
#include <string.h>

/* In generations, and our own. A line is not dead after one generation without a finite score,
 * which may be bad luck in the noise that its mutants share. Then: how often ancestors are kept. */
enum { DEAD_AFTER = 3, SPACING = 4, OLD_SPACING = 64 };
/* The start is the way back only once a quarter of the line's age has been spent at one wall. */
enum { AGE_PER_WASTED = 4 };

/* The second of each pair has been outlived by at least the pair's spacing. */
enum { YOUNGEST, YOUNGER, OLDER, OLDEST, VERIFIED, START };
/* A sound state can die again by chance, so the long ways are taken late. */
static const int ways_back[] = {YOUNGEST, YOUNGER,  YOUNGER,  OLDER,    OLDEST,
                                OLDEST,   VERIFIED, VERIFIED, VERIFIED, START};
enum { FIRST_TO_OLDEST = 4, FIRST_TO_VERIFIED = 6 };

void ancestors_create(ancestors *self, const simulator *system, const void *start) {
  *self = (ancestors){system};
  for (int i = 0; i < ANCESTORS; i++)
    self->states[i] = memcpy(state_create(system), start, system->state_bytes);
}

void ancestors_destroy(ancestors *self) {
  for (int i = 0; i < ANCESTORS; i++)
    free(self->states[i]);
}

void ancestors_bind(ancestors *self, archive *store) {
  static const char *const groups[ANCESTORS] = {"dsml/ancestors/0", "dsml/ancestors/1",
                                                "dsml/ancestors/2", "dsml/ancestors/3"};
  ARCHIVE_MEMBERS(store, "dsml/ancestors", MEMBER(self, age), MEMBER(self, wall),
                  MEMBER(self, sound), MEMBER(self, barren), MEMBER(self, wasted));
  archive_bind(store, "dsml/ancestors/ages", DSML_I64, 1, (size_t[]){ANCESTORS}, self->ages);
  bind_within(store, "dsml/ancestors/depth", &self->depth, 0, COUNT_OF(ways_back) - 1);
  for (int i = 0; i < ANCESTORS; i++)
    state_bind(self->system, store, groups[i], self->states[i]);
}

static void keep(ancestors *self, int place, const void *state, int64_t age) {
  if (state != self->states[place])
    memcpy(self->states[place], state, self->system->state_bytes);
  self->ages[place] = age;
}

static void keep_in_pair(ancestors *self, int first, const void *state, int64_t age) {
  void *spare = self->states[first + 1];
  self->states[first + 1] = self->states[first];
  self->ages[first + 1] = self->ages[first];
  self->states[first] = spare;
  keep(self, first, state, age);
}

void ancestors_leave_for(ancestors *self, const void *state) {
  keep(self, YOUNGEST, state, self->age);
  keep(self, YOUNGER, state, self->age);
  self->sound = self->barren = self->depth = self->wasted = 0;
}

static void follow(ancestors *self, const void *parent) {
  self->barren = 0;
  self->age++;
  if (++self->sound % SPACING)
    return;
  if (self->ages[YOUNGER] >= self->ages[OLDER] + OLD_SPACING)
    keep_in_pair(self, OLDER, self->states[YOUNGER], self->ages[YOUNGER]);
  keep_in_pair(self, YOUNGEST, parent, self->age);
  if (self->sound > SPACING && self->age > self->wall)
    self->depth = self->wasted = 0;
}

/* A line that lived a while, and died well before the wall, died of something else. */
static bool is_new_wall(const ancestors *self) {
  return self->sound >= 2 * SPACING && self->age < self->wall - 2 * SPACING;
}

bool ancestors_are_spent(const ancestors *self) {
  return self->depth >= FIRST_TO_VERIFIED && !is_new_wall(self);
}

static int next_way(ancestors *self) {
  if (is_new_wall(self))
    self->depth = self->wasted = 0;
  if (ways_back[self->depth] == START && AGE_PER_WASTED * self->wasted < self->ages[OLDEST])
    self->depth = FIRST_TO_OLDEST;
  int way = ways_back[self->depth];
  self->depth += way != START;
  if (way == OLDER && !self->ages[OLDER]) /* then so is the oldest the start */
    self->depth = FIRST_TO_VERIFIED;
  return way;
}

const void *ancestors_observe(ancestors *self, const void *parent, bool is_barren,
                              const void *verified, const void *start) {
  self->wasted += self->depth > 0;
  if (!is_barren)
    follow(self, parent);
  if (!is_barren || ++self->barren < DEAD_AFTER)
    return NULL;
  int way = next_way(self);
  const void *back = way == START ? start : way == VERIFIED ? verified : self->states[way];
  self->wall = self->age;
  self->age = way == START ? 0 : way == VERIFIED ? self->age : self->ages[way];
  for (int younger = 0; younger < (way == VERIFIED ? OLDER : way) && younger < ANCESTORS; younger++)
    keep(self, younger, back, self->age);
  self->sound = self->barren = 0;
  return back;
}
