/* Telling when a search has nothing more to give. No rule depends on the loss's offset or scale. */
#ifndef OPTIMISE_CNS_STALL_H
#define OPTIMISE_CNS_STALL_H

#include "optimise/cns/distribution.h"

typedef struct {
  double anchor; /* a generation's best loss, near which the later ones have stayed */
  int64_t flat;
  double best, median; /* the lowest of each since the search began */
  int64_t idle;        /* generations since either fell */
  double width;        /* when it last halved */
  int64_t crawling;
} stall;

void stall_reset(stall *self);
void stall_bind(stall *self, archive *store);
/* `record` is the best loss of all searches, or NAN under noise, when generations do not compare.
 */
bool stall_observe(stall *self, const distribution *source, const selection *chosen, double record,
                   int64_t restarts);

#endif
