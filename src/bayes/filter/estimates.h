/* The filtered and smoothed posteriors as users read them: in the checkpoint, and as CSV. */
#ifndef BAYES_FILTER_ESTIMATES_H
#define BAYES_FILTER_ESTIMATES_H

#include "bayes/filter/track.h"

/* For saving alone. */
void estimates_add(const track *filtered, archive *store);
bool estimates_write(const track *filtered, const char *folder, error *err);
/* For a Gaussian with this mean and deviation. */
credible_interval estimate_interval(const latent_value *value, double mean, double deviation);

#endif
