/* The posterior of a model whose residuals are linear in its parameters, about one point:
 *
 *   residuals = those at the centre + slopes' (point - centre)
 *
 * with a Gaussian for each parameter's prior. On the axes that make both diagonal it is known in
 * closed form for every noise, and so is the noise's own posterior. */
#ifndef BAYES_POSTERIOR_LINEARISED_H
#define BAYES_POSTERIOR_LINEARISED_H

#include "bayes/posterior/scorer.h"

typedef struct {
  const scorer *model;
  size_t dimension;
  double *centre;
  double *axes;                /* a row for each, one deviation of the prior long */
  double *information;         /* along each: the squared length of the residuals' slope */
  double *pull, *prior_pull;   /* the slopes of half the sum of squares, and of the prior's depth */
  double squares, log_volume;  /* at the centre; and of the axes */
  double log_noise, log_width; /* the mean and the deviation of the noise's logarithm */
} linearised;

void linearised_create(linearised *self, const scorer *model);
void linearised_destroy(linearised *self);
void linearised_bind(linearised *self, archive *store);

/* About its centre. `slopes` has a row for each parameter, and is overwritten. */
bool linearised_fit(linearised *self, const double *residuals, double *slopes);
/* Puts in `step` that from the centre to the mean, and returns its squared length in deviations. */
double linearised_step(const linearised *self, double *step);
/* The depth of the posterior at the likeliest noise. */
double linearised_depth(const linearised *self, const scored_point *scored);

/* Turns rows of standard normals, each one longer than a point, into points. A row's last gives the
 * noise that goes with it. */
void linearised_draw(const linearised *self, const double *normals, size_t count, double *points);
/* The log of the true density of a draw and its noise, over the density that it was drawn from. */
double linearised_log_weight(const linearised *self, const double *normals,
                             const scored_point *scored);

#endif
