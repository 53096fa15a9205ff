/* The posterior that the simulations so far give, and the verdict on it. */
#ifndef BAYES_SIMULATION_ESTIMATE_H
#define BAYES_SIMULATION_ESTIMATE_H

#include "bayes/posterior/prior.h"
#include "bayes/simulation/checks.h"

enum { SHOWN_SIMULATIONS = 200 };

typedef struct {
  size_t dimension, sample_count;
  double *samples;  /* in the coordinates z, with the likeliest first */
  double effective; /* 0 if there are none yet */
  double precision; /* the standard error of the worst mean or deviation; 0 until it is measured */
  double loss;      /* the mean of minus the learnt log density, at points that were kept aside */
  int64_t shown[SHOWN_SIMULATIONS]; /* simulations whose points stand for the posterior */
  double *ranks;
  size_t rank_count;
  /* Each unknown's mean and deviation at the end of the last whole round, and of the one before. */
  double *earlier;
  verdict verdict;
} simulated_posterior;

typedef struct {
  const prior *prior;
  const simulations *all;
  const double *observed;
  uint64_t key;
  bool is_last; /* whether the run may end with it, so that it is worth several networks */
} estimate_request;

simulated_posterior estimate_create(size_t dimension, size_t sample_count);
void estimate_destroy(simulated_posterior *self);
void estimate_bind(simulated_posterior *self, archive *store, size_t simulation_count);
/* Sets `next` to the focus for another round, or to none; the caller frees its values. */
bool estimate_renew(simulated_posterior *self, const estimate_request *request, proposal *next,
                    error *err);

#endif
