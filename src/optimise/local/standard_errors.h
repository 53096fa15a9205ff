/* The standard errors of a fit, however its minimum was found. As a proposer, it measures the
 * slopes at the answer when it is asked to. Where it has not, the recent evaluations stand in. Real
 * parameters have errors, and any others are held. */
#ifndef OPTIMISE_LOCAL_STANDARD_ERRORS_H
#define OPTIMISE_LOCAL_STANDARD_ERRORS_H

#include "optimise/local/error_probes.h"
#include "optimise/proposer.h"

/* What there is to say of them. These are stored. */
enum {
  ERRORS_FOUND,
  ERRORS_NO_FREEDOM,
  ERRORS_OFF_MINIMUM,
  ERRORS_TOO_ROUGH,
  ERRORS_TOO_NOISY,
  ERRORS_UNFINISHED
};

typedef struct {
  evaluator *known; /* NULL if the job is no fit, or has no real parameter or too many */
  size_t *reals;
  error_probes probes;
  int64_t told;  /* how many of their points have been */
  int64_t state; /* of the latest measurement */
  double loss;   /* where it began; NAN before the first */
  double *point; /* the real parameters there */
  double span;   /* of its probes, in standard errors */
  fit_covariance measured, candidate;
  double *errors; /* room for one per value of the field */
} standard_errors;

extern const proposer errors_proposer;

/* False, and left zeroed, if the job can have none. The rest may be asked of such a one. */
bool standard_errors_create(standard_errors *self, evaluator *known);
/* When a descent or a search has ended. Begins to measure, unless that was done at this answer. */
void standard_errors_consider(standard_errors *self);

/* Differences mean nothing under noise. */
static inline bool standard_errors_are_under_way(const standard_errors *self) {
  return self->known && (size_t)self->told < self->probes.points.count &&
         !self->known->answer.noisy;
}

/* The answer's, one for each value of the field; NULL if they are not known. */
const double *standard_errors_of_answer(standard_errors *self);
/* Extends *text with a line for each reason to lack those, and for what they take as fixed. */
void standard_errors_doubts(standard_errors *self, char **text);

#endif
