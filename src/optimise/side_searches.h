/* A narrow search gains little from many samples. In a wide job it takes only the usual number, and
 * further narrow searches fill the generation. They pause while a search of another kind runs. */
#ifndef OPTIMISE_SIDE_SEARCHES_H
#define OPTIMISE_SIDE_SEARCHES_H

#include "optimise/restarts.h"
#include "optimise/stall.h"

typedef struct {
  distribution distribution;
  stall stall;
} side_search;

typedef struct {
  const cns_settings *settings;
  size_t samples; /* of each */
  int64_t begun;  /* none, or all that the settings ask for */
  side_search *each;
  selection selection;
} side_searches;

double side_searches_bytes(const cns_settings *settings);
/* They select by the same rule as `model`. */
void side_searches_create(side_searches *self, const cns_settings *settings,
                          const selection *model);
void side_searches_destroy(side_searches *self);
void side_searches_bind(side_searches *self, archive *store);

/* Unless they have begun. */
void side_searches_begin(side_searches *self, const restarts *plans, uint64_t key);
/* Fills the end of a generation. */
void side_searches_draw(const side_searches *self, population *samples, uint64_t key);
/* If they had a part in it. One that ends begins again elsewhere. */
void side_searches_learn(side_searches *self, const population *scored, const restarts *plans,
                         uint64_t key);

#endif
