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
  uint64_t last_number; /* of the pieces that it was sent */
  bool is_silent;
  piece deferred; /* until workers_flush */
} worker_state;

/* `owner` is a round's. */
typedef void loan_writer(void *owner, byte_writer *to);

typedef struct {
  int ranks;
  worker_state *each; /* by rank; of rank 0 only the host is used */
  int *deferred;      /* the ranks whose requests wait */
  size_t deferred_count;
  int relays;
  loan_writer *write_loan;
} workers;

void workers_create(workers *self, int ranks);
void workers_destroy(workers *self);
/* A piece_sender. In bulk, a request with a large start waits for workers_flush, which sends that
 * start once to each node, where one worker passes it on. */
void workers_send(void *self, int rank, const piece *work, bool in_bulk);
void workers_flush(workers *self);
/* "rank 3 on node2". */
short_text workers_name(const workers *self, int rank);
void workers_halt(const workers *self);
/* Tells the workers to end, and waits for them; if some do not answer, the job will be ended by
 * force. */
void workers_dismiss(const workers *self, exit_status code);

#endif
