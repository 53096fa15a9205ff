/* The search distribution: one family over the numbers times another over the choices. */
#ifndef OPTIMISE_CNS_DISTRIBUTION_H
#define OPTIMISE_CNS_DISTRIBUTION_H

#include "optimise/points.h"

typedef struct {
  const search_settings *settings;
  void *factors[FACTORS];
  /* In search coordinates, as the families locate them. */
  double *centre[FACTORS], *spread[FACTORS];
  double *stretch;
} distribution;

double distribution_bytes(const search_settings *settings, double samples);
void distribution_create(distribution *self, const search_settings *settings);
void distribution_destroy(distribution *self);
void distribution_bind(distribution *self, archive *store);

void distribution_reset(distribution *self, uint64_t key, double *const *means,
                        const double *spread);
void distribution_draw(const distribution *self, uint64_t key, point_rows rows);
/* On a plateau it widens. */
void distribution_learn(distribution *self, point_rows rows, const selection *chosen);
void distribution_widen(distribution *self, double factor);

/* Whether its samples are still sure to be finite. */
bool distribution_is_sound(const distribution *self);
/* The largest of the real coordinates' deviations and of their centres' sizes, each in units of its
 * sigma, or of its own size where that is less. A size counts as at least `least` times what the
 * start suggests. Without real coordinates the width is NAN. */
typedef struct {
  double width, reach;
} extent;

extent distribution_extent(const distribution *self, double least);

#endif
