/* Several workers' requests, or their replies, as one message. A thousand messages each way take
 * rank 0 milliseconds, and a large start should cross the network once for each node. So one worker
 * of a node, the relay, is sent the requests of some others with its own, which comes last:
 *
 *   rank 0   -> relay    the bundle, and any large start
 *   relay    -> others   each one's request, and that start; then it turns to its own
 *   others   -> relay    their replies, if the requests say so; else these go straight to rank 0
 *   relay    -> rank 0   whichever have come, whenever it looks
 *
 * A relay may die or freeze with either. Rank 0 then hands those pieces out again, so requests and
 * replies may come late, and are known for that by their numbers. */
#ifndef DISPATCH_BUNDLE_H
#define DISPATCH_BUNDLE_H

#include "base/bytes.h"

typedef struct {
  int64_t rank; /* whom the message is for, or from */
  size_t size;
} bundle_label;

/* Room for one more message. */
static inline void *bundle_extend(byte_writer *self, int rank, size_t size) {
  bundle_label *label = bytes_extend(self, sizeof *label + size);
  *label = (bundle_label){rank, size};
  return label + 1;
}

/* False at the end. */
static inline bool bundle_next(byte_reader *self, int *rank, byte_reader *message) {
  const bundle_label *label = bytes_take(self, 1, sizeof *label);
  if (!label)
    return false;
  *rank = (int)label->rank;
  *message = (byte_reader){bytes_take(self, label->size, 1), label->size};
  return message->next;
}

#endif
