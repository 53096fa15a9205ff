/* What leaves the filter's posterior in doubt. Each extends *text with a line, if there is cause.
 */
#ifndef BAYES_FILTER_CHECKS_H
#define BAYES_FILTER_CHECKS_H

#include "bayes/filter/track.h"

/* Whether the likelihoods were near enough to quadratics for a Gaussian to follow them. */
void check_form(const track *record, char **text);
/* Whether the data moved the posterior as it had itself predicted. */
void check_predictions(const track *record, char **text);
/* What became of rows with values missing. */
void check_partial_rows(const track *record, char **text);

#endif
