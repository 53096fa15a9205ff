/* Joining and leaving the MPI job. */
#ifndef TRANSPORT_WORLD_H
#define TRANSPORT_WORLD_H

#include "base/text.h"
#include "transport/launcher.h"

/* Without a launcher there is one rank and MPI is never started. On failure, `rank` still tells
 * which one process should speak. */
bool world_join(world *self, error *err);
short_text world_host(void);
/* How many ranks share this one's node; 1 if the launcher does not say. */
int world_ranks_on_node(void);
/* If MPI cannot be left in order, ends the process with `code`. */
void world_leave(exit_status code);
/* The same, and ends the process without exit's handlers: the main thread may be stuck in one. */
_Noreturn void world_exit(exit_status code);

/* In rising order of trouble. Where ranks have died, world_leave skips what would wait for them.
 * Where one is silent, rank 0 ends the job by force, and the others wait for that. */
typedef enum { WORLD_WHOLE, WORLD_LACKS_RANKS, WORLD_STUCK } world_state;

void world_mark(world_state state);

#endif
