/* Rank 0's side of the protocol: pieces become requests, and the workers are told to end. */
#ifndef DISPATCH_WORKERS_H
#define DISPATCH_WORKERS_H

#include "base/text.h"
#include "schedule/piece.h"

/* What a worker already has. */
typedef struct {
  model_spec spec;
  uint64_t start_serial;
  const void *start;
  short_text host;
  piece deferred; /* until workers_flush */
} worker_state;

typedef struct {
  int ranks;
  worker_state *each; /* by rank; 0 is unused */
  int *deferred;      /* the ranks whose requests wait */
  size_t deferred_count;
} workers;

void workers_create(workers *self, int ranks);
void workers_destroy(workers *self);
/* A piece_sender. In bulk, a request with a large start waits for workers_flush, which sends that
 * start once to each node, where one worker passes it on. */
void workers_send(void *self, int rank, const piece *work, bool in_bulk);
void workers_flush(workers *self);
void workers_halt(const workers *self);
/* Tells the workers to end, and waits for them; ends the job by force if they do not answer. */
void workers_dismiss(const workers *self, exit_status code);

#endif
