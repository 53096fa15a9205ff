/* A method of choosing points. It reads what the evaluator knows, and never calls the model. */
#ifndef OPTIMISE_PROPOSER_H
#define OPTIMISE_PROPOSER_H

#include "optimise/evaluator.h"

/* What some results have meant for the search under way. Each but the first ends a generation. */
typedef enum { GOES_ON, GENERATION_ENDED, SEARCH_CONVERGED, SEARCH_DIVERGED } search_progress;

typedef struct {
  /* Adds up to so many points. It changes nothing that bind lists, so a round may be asked for
   * again after a restart. */
  void (*propose)(void *self, uint64_t key, size_t places, point_table *to);
  /* Takes some of its own points, once the evaluator has. They may come in any order. */
  search_progress (*observe)(void *self, point_rows scored);
  void (*bind)(void *self, archive *store);
  void (*destroy)(void *self);
} proposer;

/* For a proposer that only counts its points. A barrier ends a generation, and so do enough of
 * them by arrival. */
static inline bool counts_to_generation(int64_t *arrived, point_rows scored) {
  const search_settings *settings = scored.table->settings;
  *arrived = settings->slots ? (*arrived + 1) % (int64_t)settings->samples : 0;
  return !*arrived;
}

#endif
