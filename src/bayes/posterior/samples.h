/* What users take from a posterior, however it was found: samples of equal weight in their own
 * coordinates, each value's interval, and the evidence. */
#ifndef BAYES_POSTERIOR_SAMPLES_H
#define BAYES_POSTERIOR_SAMPLES_H

#include "bayes/posterior/prior.h"

typedef struct {
  size_t count, width; /* the latter is that of the field */
  double *values, *losses;
  double *noises; /* a residual's deviation for each sample, if that is inferred; else NULL */
  double log_evidence, log_evidence_error, effective, pareto_k;
  double precision; /* in deviations, of samples that come from a model that was learnt; else 0 */
} sample_table;

/* All of it is NAN, and none of its samples is effective. */
sample_table samples_create(size_t count, size_t width, bool has_noises);
void samples_destroy(sample_table *self);
void samples_put(sample_table *self, size_t row, const prior *before, const double *point,
                 double loss);

/* Adds a copy as /posterior/samples and its neighbours. */
void samples_save(const sample_table *self, archive *store);
/* `intervals` has room for one more than the width, and the summary points into it. */
posterior_summary samples_summarise(const sample_table *self, const prior *before,
                                    credible_interval *intervals);

#endif
