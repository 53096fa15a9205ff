/* A small budget may allow no second descent. It does allow a look along each parameter, through
 * the best point, which shows whether the loss is one bowl or has dips all over.
 *
 *   for each parameter that the data narrow, score a point at the far end of its prior
 *   where the loss has risen far less than a bowl's would, score the rest of that line
 *   it is rugged if the loss falls again along a line, or stays level */
#ifndef BAYES_EMULATION_TRANSECTS_H
#define BAYES_EMULATION_TRANSECTS_H

#include "bayes/emulation/basin.h"

/* Whether none has been scored, or the last round ended with one, so that more may be wanted. */
bool transects_are_open(const scored_points *scored, const double *owners);
/* The points to score next, by the shape of the highest basin. Destroy them after a failure too. */
bool transects_choose(const basin *highest, drawn_points *chosen, error *err);
/* The first parameter along which the loss is rugged, or NULL. */
const unknown *transects_rugged(const scored_points *scored, const double *owners);

#endif
