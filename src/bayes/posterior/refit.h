/* The next proposal at the posterior, once it has been leapt to. */
#ifndef BAYES_POSTERIOR_REFIT_H
#define BAYES_POSTERIOR_REFIT_H

#include "bayes/posterior/modes.h"
#include "bayes/posterior/weighing.h"

/* Of the draws, what Laplace's approximations keep beside a fitted mixture, so that no mode dies
 * out. Our own. */
#define SHARE_OF_MODES 0.15

/* Fits a chart, a shear and a mixture to points, which it moves. `into` has the chart to begin
 * from. `modes` has one that is notable, or is NULL. */
void fit_straightened(cloud *points, const mode_list *modes, charted_proposal *into);
/* `next` holds the last proposal, which stays if no other can be fitted. */
void refit(const draws *scored, const weighing *found, const row_table *gaps,
           const mode_list *modes, charted_proposal *next);

#endif
