#include "bayes/posterior/doubts.h"

#include "base/text.h"
#include "numerics/algebra.h"

#include <stdlib.h>

/* The limits are our own, unless a source is given. */
static const double most_failed = 0.01, least_distance = 0.05;
/* A combination is open if it keeps so much of the prior's variance, while another keeps so little.
 * It names a parameter that has this part of an even share in it. */
static const double open_variance = 0.85, settled_variance = 0.1, named_share = 0.3;

void doubts_of_failures(double failed, char **text) {
  if (failed > most_failed)
    text_append(text,
                "%.2g%% of the evaluations within the posterior failed, and count as impossible; "
                "mend the model, or return an infinite loss where they really are\n",
                100 * failed);
}

/* Kolmogorov's distance from the prior, over a few bins. */
static double distance_from_prior(const cloud *points, const marginal *before, size_t j) {
  enum { BINS = 20 };
  double bins[BINS] = {0}, gap = 0, widest = 0;
  for (size_t i = 0; i < points->count; i++) {
    double below = marginal_below(before, points->points[i * points->dimension + j]);
    bins[(int)fmin(fmax(below * BINS, 0), BINS - 1)] += points->weights[i];
  }
  for (int bin = 0; bin < BINS; bin++)
    widest = fmax(widest, fabs(gap += bins[bin] - 1.0 / BINS));
  return widest;
}

/* Kurtosis less the square of the skewness is 1 for two narrow modes, and 1.8 for a uniform. */
static bool is_one_lump(const cloud *points, const double *direction, double mean,
                        double variance) {
  const double least_of_lump = 1.65;
  double third = 0, fourth = 0;
  for (size_t i = 0; i < points->count; i++) {
    double y = (dot(direction, points->points + i * points->dimension, points->dimension) - mean) /
               sqrt(variance);
    third += points->weights[i] * y * y * y;
    fourth += points->weights[i] * y * y * y * y;
  }
  return fourth - third * third > least_of_lump;
}

/* The names in the widest direction, if that has kept most of the prior's variance, which is 1. */
static char *open_combination(const cloud *points, const prior *before) {
  size_t d = points->dimension, named = 0;
  proposal room = {d, 1, allocate(component_size(d), sizeof(double))};
  component whole = proposal_component(&room, 0);
  double variances[MOST_UNKNOWNS];
  const double *widest = whole.factor + (d - 1) * d;
  cloud_moments(points, whole);
  bool is_open = eigenvectors(whole.factor, d, variances) && variances[d - 1] > open_variance &&
                 variances[0] < settled_variance &&
                 is_one_lump(points, widest, dot(widest, whole.mean, d), variances[d - 1]);
  char *names = NULL;
  for (size_t j = 0; is_open && j < d; j++)
    if (fabs(widest[j]) > named_share / sqrt((double)d))
      text_append(&names, "%s%s", named++ ? ", " : "", before->unknowns[j].name);
  free(room.values);
  return names;
}

void doubts_of_data(const weighing *found, const prior *before, char **text) {
  const double by_chance = 1.6; /* Kolmogorov's distribution passes it once in a hundred times */
  double near = fmax(least_distance, by_chance / sqrt(found->effective));
  char *names = NULL;
  for (size_t j = 0; j < before->dimension; j++)
    if (distance_from_prior(&found->points, &before->unknowns[j].marginal, j) < near)
      text_append(&names, "%s%s", names ? ", " : "", before->unknowns[j].name);
  if (names)
    text_append(text,
                "the data does not determine %s: the posterior is about the same as the prior; add "
                "data that depends on it, or hold it still\n",
                names);
  else if ((names = open_combination(&found->points, before)))
    text_append(text,
                "the data does not determine one combination of %s, whose spread comes from the "
                "prior; add data, or hold one of them still\n",
                names);
  free(names);
}

/* The cube root of chi-square is about normal (Wilson and Hilferty, 1931). At the best point
 * scored, the fit has taken up between none and all of the parameters' degrees of freedom. */
static double surprise(double chi_square, double freedom) {
  return (cbrt(chi_square / freedom) - 1 + 2 / (9 * freedom)) / sqrt(2 / (9 * freedom));
}

void doubts_of_noise(double squares, double count, size_t dimension, double deviation,
                     char **text) {
  const double rare = 3.1; /* a normal passes it once in a thousand times */
  double chi_square = squares / deviation / deviation, freedom = count - (double)dimension;
  if (freedom >= 1 && (surprise(chi_square, count) > rare || surprise(chi_square, freedom) < -rare))
    text_append(text,
                "the residuals have a deviation of %.3g, and the likelihood takes it for %.3g, so "
                "the intervals may be wrong; set posterior.noise to a number or \"unknown\", or "
                "mend the model\n",
                sqrt(squares / freedom), deviation);
}
