/* The posterior by importance sampling, and how far it can be trusted. All points count, each
 * against all proposals, so a heavy one is not forgotten until later stages have covered its place.
 * But a proposal flatters the points that it was fitted to, which would lower the evidence. For
 * that, each is weighed against its own stage's alone, as far back as the stages are about as good.
 */
#ifndef BAYES_POSTERIOR_WEIGHING_H
#define BAYES_POSTERIOR_WEIGHING_H

#include "base/pcg.h"
#include "bayes/posterior/cloud.h"
#include "bayes/posterior/draws.h"

/* The outermost fortieth of the weight on one side. */
typedef struct {
  double edge, effective;
} tail_check;

typedef struct {
  cloud points; /* it owns only the weights, which sum to 1 */
  double effective;
  double log_evidence, log_evidence_error;
  /* The largest standard error of a parameter's mean or deviation, over that deviation. */
  double error, precision; /* and the one that is asked for */
  /* Of each coordinate and then of the log density, the low tail and the high one. */
  tail_check tails[2 * (MOST_UNKNOWNS + 1)];
  double *leverages; /* of each point: its largest squared distance from a mean, in deviations */
  size_t thinnest;
  bool has_thin_tail; /* whether the proposals have given any far less than its share */
  double shortfall;   /* how many times its points the checks seem to need; they pass at 1 */
  /* The shape of the weights' tail. Past 0.7 their mean converges too slowly to be of use (Vehtari,
   * Simpson, Gelman, Yao and Gabry, "Pareto smoothed importance sampling", 2024). */
  double pareto_k;
  bool is_heavy; /* by that, or by the same for the points' shares of any variance */
  double failed; /* the share of those points whose score failed */
} weighing;

/* It lasts until the draws change. */
void weighing_create(weighing *self, const draws *scored, double precision);
void weighing_destroy(weighing *self);
/* Whether there are points enough, and it is the far ones that leave a deviation in doubt. */
static inline bool weighing_has_long_tails(const weighing *self) {
  double worth = self->effective * self->precision * self->precision;
  return worth > 1 && self->error > self->precision &&
         2 * self->effective > (double)self->points.count;
}

bool weighing_is_in_thin_tail(const weighing *self, const draws *scored, size_t index);
/* Proposals that grow from a mode may never come to the far end of a thin valley, and no weight
 * then shows it. But climbs have come that way. Adds to `gaps` those of their points, each with its
 * log density, that are well within the posterior, and would be heavy if they had been drawn. */
void weighing_find_gaps(const weighing *self, const draws *scored, const row_table *trails,
                        row_table *gaps);
/* The check that it fails worst, for the caller to free. */
char *weighing_fault(const weighing *self, const prior *before);
/* The draws of so many samples of equal weight, in a random order. It needs an effective point. */
void weighing_resample(const weighing *self, const prior *before, uint64_t key, size_t *chosen,
                       size_t count);

void shuffle(size_t *items, size_t count, pcg32 *stream);
/* Of weights that sum to 1. */
bool weights_are_heavy(const double *weights, size_t count, double *pareto_k);
/* Of the generalised Pareto distribution that fits these values, which rise from above 0. */
double pareto_shape(const double *values, size_t count);

#endif
