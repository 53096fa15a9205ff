/* Rank 0's side of the protocol: sending pieces to workers, and taking their results in. */
#ifndef MPI_CREW_H
#define MPI_CREW_H

#include "mpi/post.h"
#include "run/scheduler.h"

enum { MOST_HELD = 3 };

typedef struct {
  queued_piece held[MOST_HELD]; /* oldest first */
  size_t held_count;
  bool gone;
  uint32_t node;

  /* What the worker already has. */
  model_spec spec;
  uint64_t start_serial;
  const void *start;

  /* A reply on its way in. */
  MPI_Request receiving;
  char *reply;
} crew_member;

typedef struct {
  int ranks;
  crew_member *members; /* by rank; 0 is unused */
  int *receiving;       /* the ranks with a reply on its way in */
  size_t receiving_count;
  int *deferred; /* the ranks whose requests wait for crew_post */
  size_t deferred_count;
  bool *dead;
  outbox outbox;
} crew;

typedef struct {
  int rank;
  queued_piece work;
  double seconds;
  bool failed, undone; /* the latter through no fault of the piece, which must be sent again */
  error error;
} crew_result;

void crew_create(crew *self, int ranks);
void crew_destroy(crew *self);
/* A piece without rows only has the worker set the system up. */
void crew_send(crew *self, int rank, const queued_piece *work);
/* The same for an idle worker, as one of many. A request with a large start waits for crew_post,
 * which sends that start once to each node, where one worker passes it on. */
void crew_send_in_bulk(crew *self, int rank, const queued_piece *work);
void crew_post(crew *self);
/* If a reply has come, writes its results into the piece's trial and returns true. With no result
 * to fill, the reply is discarded. */
bool crew_collect(crew *self, crew_result *result);
/* Gives a dead worker up. Its pieces stay in `held` for the caller. */
void crew_bury(crew *self, int rank);
/* Tells the workers to end, and waits for them; ends the job by force if they do not answer. */
void crew_dismiss(crew *self, exit_status code);

#endif
