/* What leaves a posterior in doubt. Each extends *text with lines that say what to do. */
#ifndef BAYES_POSTERIOR_DOUBTS_H
#define BAYES_POSTERIOR_DOUBTS_H

#include "bayes/posterior/weighing.h"

/* `failed` is the share of the posterior's draws that had no score. */
void doubts_of_failures(double failed, char **text);
/* Parameters, or a combination of them, that are about as the prior had them. */
void doubts_of_data(const weighing *found, const prior *before, char **text);
/* Whether a sum of squares suits the deviation that each of its residuals is taken to have. */
void doubts_of_noise(double squares, double count, size_t dimension, double deviation, char **text);

#endif
