/* The interface for a family of distributions that CNS searches with, version 1. There is nothing
 * to link.
 *
 * A plug-in is a shared library that exports one table, and a job names it as cns.library:
 *
 *   DSML_EXPORT const dsml_family dsml_family_v1 = {
 *       .size = sizeof(dsml_family), .name = "mine", .parameter_count = parameter_count,
 *       .start = start, .sample = sample, .score = score, .locate = locate};
 *
 * A distribution is a vector of parameters, which the host owns, saves and moves along the natural
 * gradient. Unless the family has move, every finite vector must be valid: keep the log of a scale.
 * Points are unbounded: the host maps them to the job's bounds and kinds. Callbacks keep no state.
 *
 * Structs start with their size and only grow at the end, so a compiled plug-in keeps working. */
#ifndef DSML_FAMILY_H
#define DSML_FAMILY_H

#include <dsml/system.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dsml_distribution dsml_distribution;
struct dsml_distribution {
  size_t size;
  size_t dimension;   /* of a point */
  size_t components;  /* the job's cns.components, to use as the family sees fit */
  double *parameters; /* only start, move and stretch may change them */

  /* Randomness, for start and sample. */
  double (*normal)(dsml_distribution *);
  double (*uniform)(dsml_distribution *); /* in (0, 1) */
};

typedef struct dsml_family {
  size_t size;
  const char *name;

  /* Required. The length of the parameter vector; 0 if the family cannot serve these sizes. */
  size_t (*parameter_count)(size_t dimension, size_t components);
  /* Required. Sets the parameters from each coordinate's starting mean and deviation. */
  void (*start)(dsml_distribution *, const double *mean, const double *spread);
  /* Required. Draws one point. */
  void (*sample)(dsml_distribution *, double *point);
  /* Required. Writes the point to recommend, and each coordinate's deviation around it. */
  void (*locate)(dsml_distribution *, double *centre, double *spread);
  /* Writes the gradient, in the parameters, of the log of the density at a point. The host then
   * finds the natural gradient by least squares. Required unless the next is given. */
  void (*score)(dsml_distribution *, const double *point, double *score);
  /* The closed form: writes the inverse of the Fisher matrix times the score at a point. */
  void (*natural_score)(dsml_distribution *, const double *point, double *direction);
  /* Multiplies each coordinate's deviation by its factor. With it the host can widen the search on
   * a plateau, keep it within the scale of the bounds, and keep integers moving. */
  void (*stretch)(dsml_distribution *, const double *factors);
  /* Takes a step, in place of the host's adding it to the parameters. Here a family can shorten a
   * step that too few samples support, or keep its parameters within limits. */
  void (*move)(dsml_distribution *, const double *step);
} dsml_family;

#ifdef __cplusplus
}
#endif

#endif
