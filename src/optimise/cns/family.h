/* A family of distributions, as the search sees it: a batch at a time. Families written against
 * <dsml/family.h>, a sample at a time, come through scored_family. */
#ifndef OPTIMISE_CNS_FAMILY_H
#define OPTIMISE_CNS_FAMILY_H

#include "base/archive.h"
#include "optimise/cns/selection.h"

#include <dsml/family.h>

/* It outlives the distribution. */
typedef struct {
  size_t dimension;
  const size_t *choices; /* the categorical's: how many each coordinate has */
  const dsml_family *table;
  size_t components;
  update_rule rule;
  double hang_limit; /* these two are a scored family's */
  size_t parameter_count;
  bool draws_singly; /* whether samples are drawn one by one, and learnt from in any order */
} family_request;

/* Each array has a row of `dimension` values per sample. */
typedef struct {
  size_t count;
  double *points;
  double *noise; /* for the own use of a family of numbers, from draw to learn */
} sample_set;

typedef struct {
  /* The memory for batches of up to this many samples, without the batch itself. */
  double (*bytes)(const family_request *request, double samples);
  void *(*create)(const family_request *request);
  void (*destroy)(void *self);
  /* Lists the state, and when saving adds what users read, such as cns/covariance. */
  void (*bind)(void *self, archive *store);

  /* Starts anew. A categorical coordinate's mean is a choice to favour, a choice_held, or NAN. */
  void (*reset)(void *self, uint64_t key, const double *mean, const double *spread);
  void (*draw)(void *self, uint64_t key, const sample_set *samples);
  /* One step of the natural gradient. */
  void (*learn)(void *self, const sample_set *samples, const selection *chosen);
  /* The point to recommend, and each coordinate's standard deviation. */
  void (*locate)(void *self, double *centre, double *spread);
  /* Multiplies each coordinate's deviation. NULL if the family cannot. */
  void (*stretch)(void *self, const double *factors);
  /* Sets the samples' noise to what would draw their points now. NULL if learn needs only points.
   */
  void (*standardise)(void *self, const sample_set *samples);
  /* Sets the mean. NULL if the family has no such parameter. */
  void (*move)(void *self, const double *mean);
} family;

/* The mean that keeps a categorical coordinate at one choice for the whole search. */
static inline double choice_held(double choice) {
  return -1 - choice;
}

extern const family gaussian_family, diagonal_family, low_rank_family, categorical_family,
    scored_family;

#endif
