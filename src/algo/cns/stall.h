/* Telling when a search has nothing more to give. No rule depends on the loss's offset or scale. */
#ifndef CNS_STALL_H
#define CNS_STALL_H

#include "algo/cns/selection.h"
#include "base/archive.h"

typedef struct {
  double anchor; /* a generation's best loss, near which the later ones have stayed */
  int64_t flat;
  double best, median; /* the lowest of each since the search began */
  int64_t idle;        /* generations since either fell */
} stall;

void stall_reset(stall *self);
void stall_bind(stall *self, archive *store);
/* `record` is the best loss of all searches, or NAN under noise, when generations do not compare.
 */
bool stall_observe(stall *self, const selection *chosen, size_t dimension, double record);

#endif
