/* What rank 0 and a worker say to each other. Structs travel as bytes, and begin with a mark of
 * their layout. A worker answers its requests in order. */
#ifndef DISPATCH_PROTOCOL_H
#define DISPATCH_PROTOCOL_H

#include "base/text.h"
#include "engine/resources.h"
#include "model/trial.h"
#include "schedule/shares.h"

enum {
  TAG_REQUEST, /* a request_header, then the parts that it gives sizes for */
  TAG_BUNDLE,  /* requests: see bundle.h */
  TAG_LOAN,    /* a request_header without parts, then a loan */
  TAG_PART,    /* a part too large to be worth copying into its request */
  TAG_REPLY,   /* a reply_header, a fingerprint, and results, a loan_result or a message */
  TAG_HALT,    /* send the results that are ready, and abandon the rest */
  TAG_QUIT,    /* a quit_notice */
  TAG_GONE,    /* a worker's last word */
  TAG_SURVEY,  /* asks for an offer */
  TAG_OFFER,   /* an offer_notice */
  TAG_SHARE    /* a share_notice */
};

/* The start is the state from which a trial's rows are made. A model_spec or start of size 0 is the
 * same as in the request before, but for a cloud's move, which the worker then applies to it. */
enum { PART_SPEC, PART_START, PART_MOVE, PART_LENGTHS, PART_ROW_IDS, PART_ROW_VALUES, PART_COUNT };
enum { LARGEST_INLINE_PART = 1 << 14 };
/* MPI sends so short a message without waiting for its receiver. */
enum { LARGEST_RELAYED = 1 << 11 };

typedef struct {
  uint64_t mark, number; /* the piece's */
  trial_rule rule;
  size_t rows, columns; /* no rows: only set the system up */
  size_t sizes[PART_COUNT];
  uint64_t cloud_name; /* of the start, or 0 */
  recorder_request wanted;
  size_t state_bytes; /* on rank 0 */
  double silence_limit;
  int32_t wants_candidates;
  int32_t replies_to_relay; /* whether a short reply goes back the way that the request came */
} request_header;

typedef enum {
  REPLY_ALIVE,  /* a heartbeat, which answers no request */
  REPLY_BUNDLE, /* other workers' replies follow */
  REPLY_DONE,
  REPLY_LACKS_START, /* the worker that was to pass it on has died or is silent */
  /* After these two the worker answers no more requests. */
  REPLY_FAILED,
  REPLY_HALTED
} reply_kind;

typedef struct {
  uint64_t mark, number;
  int64_t kind;
  /* Of two texts, or 0 without either: the system's fingerprint if the request had a spec, and what
   * the worker has newly heard of its models' files. */
  size_t fingerprint_size;
  short_text host;
} reply_header;

typedef struct {
  int32_t status, world; /* a world_state */
} quit_notice;

typedef struct {
  uint64_t mark;
  short_text host;
  rank_offer offer;
} offer_notice;

typedef struct {
  resources needs;
  rank_share share;
} share_notice;

#define OTHER_PROTOCOL "it runs another version of dsml-train than rank 0"

static inline uint64_t protocol_mark(void) {
  /* In whole words, which the compiler then digests. */
  static const char version[(sizeof DSML_VERSION + 7) / 8 * 8] = DSML_VERSION;
  return bytes_digest(sizeof(request_header) << 16 | sizeof(reply_header), version, sizeof version);
}

#endif
