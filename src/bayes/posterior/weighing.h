/* The posterior by importance sampling, and how far it can be trusted. A proposal is fitted to
 * earlier points and flatters them, so here each point is weighed against its own stage's alone.
 * The stages are the last ones, as far back as they are about as good. */
#ifndef BAYES_POSTERIOR_WEIGHING_H
#define BAYES_POSTERIOR_WEIGHING_H

#include "bayes/posterior/cloud.h"
#include "bayes/posterior/draws.h"

typedef struct {
  size_t first; /* of the draws */
  cloud points; /* from there on; it owns only the weights, which sum to 1 */
  double effective, heaviest;
  double log_evidence, log_evidence_error;
  /* The largest standard error of a coordinate's mean or deviation, over that deviation. */
  double error;
  /* The shape of the weights' tail. Past 0.7 their mean converges too slowly to be of use (Vehtari,
   * Simpson, Gelman, Yao and Gabry, "Pareto smoothed importance sampling", 2024). */
  double pareto_k;
  double failed; /* the share of those points whose score failed */
} weighing;

/* It lasts until the draws change. */
void weighing_create(weighing *self, const draws *scored);
void weighing_destroy(weighing *self);
bool weighing_is_heavy(const weighing *self);
/* The draws of so many samples of equal weight, in a random order. It needs an effective point. */
void weighing_resample(const weighing *self, const draws *scored, uint64_t key, size_t *chosen,
                       size_t count);

/* Of the generalised Pareto distribution that fits these values, which rise from above 0. */
double pareto_shape(const double *values, size_t count);

#endif
