/* The posterior of a model of the loss, and its check on points that the model has not seen.
 *
 * The check's points are drawn from a flatter posterior, so that they look at the tails. Each is
 * weighed once by the model and once by its true loss. Twice Hellinger's distance between the two
 * is about the deviation of the model's error in nats, and no mean can be off by much more than so
 * many deviations. A deviation can be, through a long tail, so some points go where the variances
 * come from, and the change in each deviation is measured too. The worst is what a run states. */
#ifndef BAYES_EMULATION_VERDICT_H
#define BAYES_EMULATION_VERDICT_H

#include "bayes/emulation/basin.h"
#include "bayes/posterior/samples.h"

typedef struct {
  row_table samples;   /* each point is followed by the model's loss */
  row_table checks;    /* each point is followed by its log weight: by the model, then in truth */
  row_table offsets;   /* of each check's values from their means, in deviations; never saved */
  double log_evidence; /* of the model's posterior */
  double
      effective; /* independent draws that would give its worst moment as well as the samples do */
  double doubt;  /* what the model expects its error to be */
  double error, log_ratio; /* once it is judged; the true evidence over the model's */
  double failed;           /* the share of the posterior in which the check's scores did */
  int64_t missed; /* points near the top that no model has, and modes that were found later */
} verdict;

void verdict_create(verdict *self, size_t dimension);
void verdict_destroy(verdict *self);
void verdict_bind(verdict *self, archive *store);

/* From basins with models. Each is trusted wherever it promises most. */
bool verdict_draw(verdict *self, const basin *each, size_t basin_count, uint64_t key,
                  size_t samples, size_t checks, error *err);
/* With the points of its checks, as they were scored. */
void verdict_judge(verdict *self, const scored_point *points);
/* The standard error of a mean, in deviations: the model's error, and that of its sampling. */
double verdict_precision(const verdict *self);

void verdict_fill(const verdict *self, const prior *before, sample_table *into);
/* Adds points of the check, as often as their true weights say, in the user's coordinates. */
void verdict_save_scored(const verdict *self, const prior *before, archive *store);

#endif
