/* Filters that run side by side, one for each candidate diffusion D. The posterior is their
 * mixture, weighted by how well each has predicted the data so far. Nothing here looks ahead in the
 * data, so rows may be appended. */
#ifndef BAYES_FILTER_BANK_H
#define BAYES_FILTER_BANK_H

#include "bayes/filter/likelihood.h"

typedef struct {
  const likelihood *model;
  const double *given; /* D per latent value; NULL to choose it */
  size_t count;
  double *beliefs; /* belief_size doubles for each filter */
  double reach;    /* the largest candidate, in prior variances per mean interval */
} bank;

size_t bank_size(size_t dimension, bool diffusion_given);
void bank_create(bank *self, const likelihood *model, const double *given);
void bank_destroy(bank *self);
void bank_copy(bank *self, const bank *from);
void bank_bind(bank *self, archive *store, const char *group);

static inline belief bank_belief(const bank *self, size_t filter) {
  size_t d = self->model->dimension;
  return belief_view(self->beliefs + filter * belief_size(d), d);
}

size_t bank_likeliest(const bank *self);
/* `interval` is the mean time between the rows so far. */
void bank_diffuse(bank *self, double elapsed, double interval);
/* After an observation. Returns the log of its predictive density under the mixture. */
double bank_reweigh(bank *self);
/* The mixture's moments, and the likeliest D. */
void bank_summarise(const bank *self, double interval, double *mean, double *covariance,
                    double *diffusion);

#endif
