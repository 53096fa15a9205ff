/* What users take from a posterior: samples of equal weight in their own coordinates, and each
 * value's interval. */
#ifndef BAYES_POSTERIOR_SAMPLES_H
#define BAYES_POSTERIOR_SAMPLES_H

#include "bayes/posterior/weighing.h"

typedef struct {
  size_t count, width; /* the latter is that of the field */
  double *values, *losses;
} sample_table;

/* Without an effective point, all is NAN. */
void samples_fill(sample_table into, const weighing *found, const draws *scored, uint64_t key);
credible_interval samples_interval(sample_table self, size_t column);

#endif
