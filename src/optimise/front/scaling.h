/* The scale on which a front's objectives are compared, so that their units and offsets do not
 * matter. Each runs from 0 at the front's best to 1 at its worst. A front may have a long tail, as
 * where an objective has a pole; the scale bends there, or the rest would look flat. */
#ifndef OPTIMISE_FRONT_SCALING_H
#define OPTIMISE_FRONT_SCALING_H

#include "optimise/points.h"

typedef struct {
  const objective_list *objectives;
  double best[MOST_OBJECTIVES];
  /* From the best: where the scale bends, and what 1 is. The first is 0 while the members are
   * alike, and the second until any two values have differed. */
  double knee[MOST_OBJECTIVES], unit[MOST_OBJECTIVES];
} scaling;

void scaling_bind(scaling *self, archive *store);
/* From a front's members. An objective in which they are all alike keeps its unit. */
void scaling_measure(scaling *self, const point_table *members);
/* Takes any unit that is still lacking from a point's outputs. */
void scaling_guess(scaling *self, const double *outputs);
void scaling_apply(const scaling *self, const double *outputs, double *scaled);
/* How the scaled objective changes with the output, up to the knee. */
double scaling_slope(const scaling *self, size_t objective);

#endif
