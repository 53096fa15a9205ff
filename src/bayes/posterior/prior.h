/* The parameters of a posterior, and their prior. A point has a coordinate for each that is not
 * held still: its value, or the logarithm of that, in units of its prior's width.
 *
 *   log density of a point = prior_log_density + its log factor
 *
 * The factor holds all that joins parameters: the model's log_prior and feasible. */
#ifndef BAYES_POSTERIOR_PRIOR_H
#define BAYES_POSTERIOR_PRIOR_H

#include "algorithm/algorithm.h"
#include "space/axis.h"
#include "space/marginal.h"

/* Fitting a quadratic costs the sixth power of their number. */
enum { MOST_UNKNOWNS = 50 };

typedef struct {
  const char *name;
  axis axis;
  double unit;
  marginal marginal; /* of the coordinate; a periodic one's is one period long */
  /* It has no prior but log_prior. The marginal then only gives its bounds, and prior_draw. */
  bool is_flat;
  double start; /* the coordinate of a start that is no part of its prior, or NAN */
} unknown;

enum { PRIOR_EXAMPLES = 500, PRIOR_WITNESSES = 128 };

typedef struct {
  const simulator *system;
  const field *field;
  size_t dimension;
  unknown *unknowns;
  void *state; /* with the values that are held still */
  uint64_t key;
  bool has_flat;

  /* Whether any factor differs from 1. The rest is then set by prior_prepare, in joint.h. */
  bool is_joint;
  double *examples;                  /* points that are possible */
  size_t example_count;              /* 0 or PRIOR_EXAMPLES */
  int64_t are_draws;                 /* whether they are draws from the whole prior */
  double log_mass, log_mass_error;   /* what log_prior is divided by */
  double witnesses[PRIOR_WITNESSES]; /* factors, by which a resumed run sees a change */
} prior;

/* Bad values are left in the job's options. */
void prior_read(prior *self, algorithm_setup *setup);
void prior_destroy(prior *self);
void prior_bind(prior *self, archive *store);

/* These two are of the parameters' own priors, without the factor. */
double prior_log_density(const prior *self, const double *point);
void prior_draw(const prior *self, uint64_t key, double *point);
/* Minus infinity where a point is impossible. It costs no evaluation, and is quickest for many. */
bool prior_log_factors(const prior *self, const double *points, size_t count, double *factors,
                       error *err);

/* Fills PRIOR_WITNESSES factors, at some of the examples and at some plain draws. */
bool prior_witness(const prior *self, double *factors, error *err);

/* To and from coordinates in which the parameters' own priors are the standard normal. */
void prior_to_normal(const prior *self, const double *point, double *z);
void prior_from_normal(const prior *self, const double *z, double *point);

/* Writes the field for a point, and back. A value on or beyond a bound comes just inside. */
void prior_decode(const prior *self, const double *point, void *values);
void prior_encode(const prior *self, const void *values, double *point);

#endif
