/* Messages that never block their sender, and waiting that does not burn a core. */
#ifndef MPI_POST_H
#define MPI_POST_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
  MPI_Request request;
  void *owned;
} parcel;

typedef struct {
  parcel *parcels;
  size_t count;
} outbox;

/* The bytes must stay until the message has gone. `owned`, which may be NULL, is then freed. */
void outbox_send(outbox *self, int rank, int tag, const void *bytes, size_t size, void *owned);
/* Moves messages along. True once all have gone. */
bool outbox_flush(outbox *self);
void outbox_destroy(outbox *self);

typedef struct {
  int rank, tag;
  size_t size;
} envelope;

/* Whether a message waits; `rank` and `tag` may be MPI's wildcards. */
bool post_peek(int rank, int tag, envelope *found);
/* One pause of a wait that began at the time `since`. Pauses lengthen with the wait, so the delay
 * that they add stays a small part of it. */
void post_pause(double since);

#endif
