/* Bytes between ranks. No message blocks its sender, and waiting does not burn a core. The job
 * survives a rank's death only where the MPI has user-level failure mitigation (ULFM). */
#ifndef TRANSPORT_MESSAGES_H
#define TRANSPORT_MESSAGES_H

#include <stdbool.h>
#include <stddef.h>

enum { ANY = -1, LARGEST_MESSAGE = 2000000000 }; /* MPI counts the bytes in an int */

typedef struct {
  int rank, tag;
  size_t size;
} envelope;

void messages_open(int ranks);
void messages_close(void);

/* The bytes must stay until the message has gone. `owned`, which may be NULL, is then freed. */
void messages_send(int rank, int tag, const void *bytes, size_t size, void *owned);
/* Moves messages along. True once all have gone. */
bool messages_flush(void);
/* Whether a message waits; `rank` and `tag` may be ANY. */
bool messages_peek(int rank, int tag, envelope *found);
/* Waits for all of it, and resizes *into. False if the sender died on the way. */
bool messages_receive(const envelope *waiting, void **into);
/* A whole message from any rank, for the caller to free, or NULL. It never waits: a large message
 * arrives only as fast as its busy sender looks at MPI. */
void *messages_collect(int tag, envelope *found);
bool messages_are_arriving(void);
/* One pause of a wait that began at the time `since`. Pauses lengthen with the wait, so the delay
 * that they add stays a small part of it. */
void messages_pause(double since);

/* Per rank, whether it is known to have died or a message to it has failed. */
const bool *messages_find_dead(void);

#endif
