/* Ranks without MPI. Workers are forked, and transport/messages.h goes through shared memory: the
 * linker takes these definitions in place of the real ones. */
#ifndef SUPPORT_RANKS_H
#define SUPPORT_RANKS_H

#include "dispatch/dispatcher.h"

/* Unless `mortal` is 0, that worker greets rank 0, and dies before it answers its first request. */
void test_ranks_start(dispatcher *ranks, int count, int mortal);
/* The first worker to pass on a message with this tag dies in place of it, or else is late. Call it
 * after the start; the end checks that one did. */
void test_ranks_trip_relay(int tag, bool dies);
/* By all ranks together, so far. */
size_t test_ranks_bytes_sent(void);
/* Dismisses the workers, and checks that each ends with that status. */
void test_ranks_end(dispatcher *ranks, exit_status code);

#endif
