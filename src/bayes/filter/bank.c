#include "bayes/filter/bank.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* Filter 0 has no diffusion. The rungs of a ladder follow, half a decade apart, on which all values
 * drift. With a few latent values, each also has rungs a decade apart on which it drifts alone. */
enum { RUNGS = 19, LONE_RUNGS = 7, MOST_LONE = 8 };

/* In nats, and our own. A filter that trails the best by the first starts again from the best one's
 * belief: it then asks the model for nothing wild, and can come back if the drift changes. Once the
 * top rung leads the one below by the second, the ladder moves up. */
static const double hopeless = 30, decisive = 3;

size_t bank_size(size_t dimension, bool diffusion_given) {
  size_t lone = dimension > 1 && dimension <= MOST_LONE ? dimension * LONE_RUNGS : 0;
  return diffusion_given ? 1 : 1 + RUNGS + lone;
}

static size_t belief_bytes(const bank *self) {
  return belief_size(self->model->dimension) * sizeof(double);
}

static double log_weight(const bank *self, size_t filter) {
  return *bank_belief(self, filter).evidence;
}

size_t bank_likeliest(const bank *self) {
  size_t best = 0;
  for (size_t filter = 1; filter < self->count; filter++)
    if (log_weight(self, filter) > log_weight(self, best))
      best = filter;
  return best;
}

/* Returns the log of what the weights summed to. */
static double normalise(bank *self) {
  double top = log_weight(self, bank_likeliest(self)), sum = 0;
  for (size_t filter = 0; filter < self->count; filter++)
    sum += exp(log_weight(self, filter) - top);
  for (size_t filter = 0; filter < self->count; filter++)
    *bank_belief(self, filter).evidence = log_weight(self, filter) - top - log(sum);
  return top + log(sum);
}

static double decades_below_top(size_t filter) {
  return filter <= RUNGS ? (double)(RUNGS - filter) / 2
                         : (double)((filter - RUNGS - 1) % LONE_RUNGS);
}

/* Uniform in the fourth root of D. Equal weights would favour no drift, which a short record cannot
 * tell from any of the many low rungs. */
static double log_prior(size_t filter) {
  return -decades_below_top(filter) * log(10) / 4;
}

void bank_create(bank *self, const likelihood *model, const double *given) {
  size_t d = model->dimension;
  *self = (bank){.model = model, .given = given, .count = bank_size(d, given), .reach = 1};
  self->beliefs = allocate(self->count, belief_bytes(self));
  for (size_t filter = 0; filter < self->count; filter++) {
    belief prior = bank_belief(self, filter);
    *prior.evidence = given ? 0 : log_prior(filter);
    for (size_t i = 0; i < d; i++) {
      prior.mean[i] = model->latent[i].prior.mean;
      prior.factor[i * d + i] = model->latent[i].prior.deviation;
    }
  }
  normalise(self);
}

void bank_destroy(bank *self) {
  free(self->beliefs);
}

void bank_copy(bank *self, const bank *from) {
  memmove(self->beliefs, from->beliefs, self->count * belief_bytes(self));
  self->reach = from->reach;
}

void bank_bind(bank *self, archive *store, const char *group) {
  char *beliefs = text_format("%s/beliefs", group), *reach = text_format("%s/reach", group);
  size_t shape[] = {self->count, belief_size(self->model->dimension)};
  archive_bind(store, beliefs, DSML_F64, 2, shape, self->beliefs);
  archive_real(store, reach, &self->reach);
  free(beliefs);
  free(reach);
}

static double diffusion_of(const bank *self, size_t filter, size_t value, double interval) {
  if (self->given)
    return self->given[value];
  if (!filter || interval <= 0 || (filter > RUNGS && (filter - RUNGS - 1) / LONE_RUNGS != value))
    return 0;
  double deviation = self->model->latent[value].prior.deviation;
  return self->reach * pow(10, -decades_below_top(filter)) * deviation * deviation / interval;
}

void bank_diffuse(bank *self, double elapsed, double interval) {
  double variances[MAX_LATENT];
  for (size_t filter = 0; filter < self->count; filter++) {
    for (size_t value = 0; value < self->model->dimension; value++)
      variances[value] = elapsed * diffusion_of(self, filter, value, interval);
    belief_widen(bank_belief(self, filter), variances);
  }
}

double bank_reweigh(bank *self) {
  double log_predictive = normalise(self);
  size_t best = bank_likeliest(self);
  for (size_t filter = 0; filter < self->count; filter++)
    if (log_weight(self, filter) < log_weight(self, best) - hopeless) {
      memcpy(bank_belief(self, filter).mean, bank_belief(self, best).mean, belief_bytes(self));
      *bank_belief(self, filter).evidence -= hopeless;
    }
  if (!self->given && best == RUNGS &&
      log_weight(self, RUNGS) > log_weight(self, RUNGS - 1) + decisive) {
    memmove(bank_belief(self, 1).mean, bank_belief(self, 2).mean, (RUNGS - 1) * belief_bytes(self));
    self->reach *= sqrt(10);
  }
  normalise(self);
  return log_predictive;
}

void bank_summarise(const bank *self, double interval, double *mean, double *covariance,
                    double *diffusion) {
  size_t d = self->model->dimension, best = bank_likeliest(self);
  for (size_t i = 0; i < d; i++) {
    mean[i] = 0;
    for (size_t filter = 0; filter < self->count; filter++)
      mean[i] += exp(log_weight(self, filter)) * bank_belief(self, filter).mean[i];
    diffusion[i] = diffusion_of(self, best, i, interval);
  }
  memset(covariance, 0, d * d * sizeof(double));
  for (size_t filter = 0; filter < self->count; filter++) {
    belief part = bank_belief(self, filter);
    double weight = exp(*part.evidence);
    for (size_t i = 0; i < d; i++)
      for (size_t j = 0; j < d; j++)
        covariance[i * d + j] += weight * (belief_covariance(part, i, j) +
                                           (part.mean[i] - mean[i]) * (part.mean[j] - mean[j]));
  }
}
