/* Earlier parents, to go back to when a line has died. A failure may show long after its cause, so
 * each time that it comes again at once, the way back is longer. */
#ifndef DSML_RECOVERY_ANCESTORS_H
#define DSML_RECOVERY_ANCESTORS_H

#include "dsml/settings.h"

enum { ANCESTORS = 3 };

typedef struct {
  const simulator *system;
  void *states[ANCESTORS]; /* the youngest first */
  int64_t sound;           /* generations since the last return */
  int64_t barren;          /* generations in a row without a finite score */
  int64_t depth;           /* returns in quick succession, each of which goes further back */
} ancestors;

void ancestors_create(ancestors *self, const simulator *system, const void *start);
void ancestors_destroy(ancestors *self);
void ancestors_bind(ancestors *self, archive *store);
/* After a generation. Returns the state to go back to, or NULL. Once its own have failed too, that
 * is `verified`, and then `start`. */
const void *ancestors_observe(ancestors *self, const void *parent, bool is_barren,
                              const void *verified, const void *start);
/* The line goes on from another state. */
void ancestors_forget(ancestors *self, const void *state);

#endif
