/* The search distribution: one family over the numbers times another over the choices. */
#ifndef CNS_DISTRIBUTION_H
#define CNS_DISTRIBUTION_H

#include "algo/cns/settings.h"

typedef struct {
  const cns_settings *settings;
  void *factors[FACTORS];
  /* In search coordinates, as the families locate them. */
  double *centre[FACTORS], *spread[FACTORS];
  double *stretch;
} distribution;

void distribution_create(distribution *self, const cns_settings *settings);
void distribution_destroy(distribution *self);
void distribution_bind(distribution *self, archive *store);

void distribution_reset(distribution *self, uint64_t key, bool is_restart);
/* `samples` has a batch for each factor. */
void distribution_draw(const distribution *self, uint64_t key, const batch *samples);
void distribution_learn(distribution *self, const batch *samples, const selection *chosen);
void distribution_widen(distribution *self, double factor);

/* Whether its samples are still sure to be finite. */
bool distribution_is_sound(const distribution *self);
/* Whether it has real coordinates and all have narrowed to the tolerance. */
bool distribution_has_converged(const distribution *self);

#endif
