/* Joining and leaving the MPI job. */
#ifndef MPI_WORLD_H
#define MPI_WORLD_H

#include "base/error.h"

typedef struct {
  int rank, size;
} world;

/* Without a launcher there is one rank and MPI is never started. On failure, `rank` still tells
 * which one process should speak. */
bool world_join(world *self, int *argc, char ***argv, error *err);
void world_leave(void);
/* For when ranks have died or do not answer: makes world_leave skip what would wait for them. */
void world_mark_broken(void);

#endif
