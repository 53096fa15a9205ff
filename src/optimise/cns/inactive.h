/* What keeps CNS from being misled by parameters that matter only under some choice. A sample's
 * loss says nothing of a coordinate that was inactive in it. */
#ifndef OPTIMISE_CNS_INACTIVE_H
#define OPTIMISE_CNS_INACTIVE_H

#include "base/pcg.h"
#include "optimise/cns/selection.h"
#include "optimise/space.h"

/* Makes NAN of each choice that was inactive in its sample. Returns, for the caller to free, three
 * rows for inactive_restore. */
double *inactive_set_aside(const search_space *space, const double *centre, const double *spread,
                           const double *numbers, double *choices, const selection *chosen);
/* After a step, takes back the part of it that inactive numbers made: moves the centre, and writes
 * the factors for the spreads. So a branch that is out of favour stays as wide as it was. */
void inactive_restore(const search_space *space, const double *kept, const double *spread,
                      double *centre, double *factors);
/* For a restart. Takes some coordinate that is inactive at the answer, or none, and changes
 * `favoured` to hold the choices that it needs. A search would otherwise leave every time for the
 * branch that is best before any tuning. */
void inactive_hold_branch(const search_space *space, const void *answer, pcg32 stream,
                          double *favoured);

#endif
