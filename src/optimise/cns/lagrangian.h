/* How the sampling meets [constraints]: it ranks by an augmented Lagrangian,
 *
 *   loss + sum(max(0, m + w g)^2 - m^2) / (2 w),
 *
 * of each excess g, whose multiplier m moves to m + w g as the centre's g shows (Atamna, Auger and
 * Hansen, 2016). Here each w is set afresh from the generation's own spreads, so no units matter.
 */
#ifndef OPTIMISE_CNS_LAGRANGIAN_H
#define OPTIMISE_CNS_LAGRANGIAN_H

#include "optimise/points.h"

typedef struct {
  const constraint_list *limits;
  double *multipliers;
  int64_t centre_is_inside; /* as far as the last generation shows */
} lagrangian;

void lagrangian_create(lagrangian *self, const constraint_list *limits);
void lagrangian_destroy(lagrangian *self);
void lagrangian_bind(lagrangian *self, archive *store);
void lagrangian_reset(lagrangian *self);
/* Puts its values in place of the losses, and learns from them. Under noise the centre is the
 * answer, so it is kept a deviation within each constraint. */
void lagrangian_apply(lagrangian *self, point_rows generation, bool noisy);

#endif
