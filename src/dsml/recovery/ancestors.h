/* Earlier parents, to go back to when a line has died. A failure may show long after its cause, so
 * each time that the line dies again at the same age, the way back is longer. */
#ifndef DSML_RECOVERY_ANCESTORS_H
#define DSML_RECOVERY_ANCESTORS_H

#include "dsml/settings.h"

enum { ANCESTORS = 4 };

/* Ages are in generations along the line. */
typedef struct {
  const simulator *system;
  void *states[ANCESTORS]; /* the youngest first */
  int64_t ages[ANCESTORS];
  int64_t age;    /* the parent's */
  int64_t wall;   /* the age at which the line last died */
  int64_t sound;  /* generations since the last return */
  int64_t barren; /* generations in a row that have failed */
  int64_t depth;  /* returns from that wall, each of which goes further back */
  int64_t wasted; /* the generations that they have taken */
} ancestors;

void ancestors_create(ancestors *self, const simulator *system, const void *start);
void ancestors_destroy(ancestors *self);
void ancestors_bind(ancestors *self, archive *store);
/* After a generation. Returns the state to go back to, or NULL. Once its own have failed too, that
 * is `verified`, and then `start`. */
const void *ancestors_observe(ancestors *self, const void *parent, bool is_barren,
                              const void *verified, const void *start);
/* Whether all of its own have failed at this wall. */
bool ancestors_are_spent(const ancestors *self);
/* The line goes on from another state. The old ancestors stay, since that one may be doomed. */
void ancestors_leave_for(ancestors *self, const void *state);

#endif
