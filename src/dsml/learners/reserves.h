/* Lines that halving has dropped, one from each rung, in case the winner's fixed values fail it
 * later. Without such values there are none. */
#ifndef DSML_LEARNERS_RESERVES_H
#define DSML_LEARNERS_RESERVES_H

#include "dsml/learners/mutation.h"
#include "numerics/ranking.h"

enum { MOST_RESERVES = 4 };

typedef struct {
  const mutation *mutation;
  char *states;
  int64_t count;
  int64_t strikes;    /* generations in a row in which all lines have failed */
  int64_t is_playing; /* whether one has replaced the leader outright */
} reserves;

void reserves_create(reserves *self, const mutation *values);
void reserves_destroy(reserves *self);
void reserves_bind(reserves *self, archive *store);
/* Adds the best of the lines from order[kept] to before order[end] that is built like none of those
 * that are kept. */
void reserves_offer(reserves *self, const char *lines, const ranked *order, size_t kept,
                    size_t end);
/* Moves the latest into `line`, if there is one. */
void reserves_take(reserves *self, void *line);

#endif
