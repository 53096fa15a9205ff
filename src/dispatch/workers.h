/* Rank 0's side of the protocol: pieces become requests, and the workers are told to end. */
#ifndef DISPATCH_WORKERS_H
#define DISPATCH_WORKERS_H

#include "base/bytes.h"
#include "base/text.h"
#include "schedule/policy.h"

/* What a worker already has. */
typedef struct {
  uint64_t spec_digest;
  uint64_t start_serial;
  const void *start;
  uint64_t cloud_name;  /* of that, or 0 */
  int node;             /* the first worker to be heard from on that host, or 0 */
  uint64_t last_number; /* of the pieces that it was sent */
  int relay;            /* the worker that its request or its reply depends on, or 0 */
  bool is_silent;
  bool is_in_doubt; /* a relayed piece of its has not come back, so it is sent its own messages */
  short_text host;
} worker_state;

/* A bundle that is being filled. */
typedef struct {
  byte_writer requests;
  size_t count;
  const void *start; /* if they share a large one */
  size_t start_size;
} open_bundle;

/* `owner` is a round's. */
typedef void loan_writer(void *owner, byte_writer *to);

typedef struct {
  int ranks;
  worker_state *each;   /* by rank; of rank 0 only the host is used */
  open_bundle *bundles; /* by node */
  int *opened;          /* the nodes whose bundles have been, since the last flush */
  size_t opened_count;
  loan_writer *write_loan;
} workers;

void workers_create(workers *self, int ranks);
void workers_destroy(workers *self);
void workers_meet(workers *self, int rank, const short_text *host);
/* A piece_sender. A piece in bulk joins a bundle where that pays, and may wait for the flush. */
void workers_send(void *self, int rank, const piece *work, sending how);
void workers_flush(workers *self);
/* After a request that may not have been carried out: the next brings the spec and the start. */
void workers_forget(workers *self, int rank);
/* "rank 3 on node2". */
short_text workers_name(const workers *self, int rank);
void workers_halt(const workers *self);
/* Tells the workers to end, and waits for them; if some do not answer, the job will be ended by
 * force. */
void workers_dismiss(const workers *self, exit_status code);

#endif
