/* The filter's checks of itself. The first two give their fault, for the caller to free, or NULL.
 */
#ifndef BAYES_FILTER_CHECKS_H
#define BAYES_FILTER_CHECKS_H

#include "bayes/filter/track.h"

/* Whether the likelihoods were near enough to quadratics for a Gaussian to follow them. */
char *check_form(const track *record);
/* Whether the data moved the posterior as it had itself predicted. */
char *check_predictions(const track *record);
/* Extends *text with what became of rows with values missing. */
void check_partial_rows(const track *record, char **text);

#endif
