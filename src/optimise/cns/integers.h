/* What the Gaussians do for numbers on a grid, whose loss is flat within a cell. */
#ifndef OPTIMISE_CNS_INTEGERS_H
#define OPTIMISE_CNS_INTEGERS_H

#include "optimise/cns/selection.h"
#include "optimise/space.h"

/* A selected sample in another cell than the centre's is moved to the middle of its own, and so
 * pulls the centre well into it (integer centering, as in pycma). Returns whether any moved. */
bool integers_centre_samples(const search_space *space, const double *centre, double *points,
                             const selection *chosen);
/* A centre left to wander within a cell is turned back at its walls, which reads as steps that are
 * too long and shrinks the real numbers' deviations to nothing. So once a deviation is at its
 * floor, the centre is put in the middle of the best point's cell. */
void integers_pin_centre(const search_space *space, const double *best, const double *spread,
                         double *centre);

#endif
