/* A way of finding a posterior. posterior.c chooses one, and stands between it and the engine. */
#ifndef BAYES_POSTERIOR_METHOD_H
#define BAYES_POSTERIOR_METHOD_H

#include "bayes/posterior/samples.h"
#include "bayes/posterior/scorer.h"

/* The job's [posterior] table. */
typedef struct {
  double precision;
  size_t width;     /* a round has a multiple of this many points */
  size_t particles; /* the effective points that a temperature needs */
  size_t patience;  /* the evaluations that it may spend without progress */
  size_t samples;
  bool leaps;
  double effort;       /* of the search for modes: the particles over their default */
  const double *start; /* a point near which a mode is expected, or NULL */
} posterior_settings;

/* One that is slow has spent its patience, and might yet converge. */
typedef enum { METHOD_GOES_ON, METHOD_CONVERGED, METHOD_SLOW, METHOD_HOPELESS } method_outlook;

/* For the history. */
typedef struct {
  bool is_generation;
  double temperature, effective, components;
} method_progress;

typedef struct {
  /* Both arguments outlive it. */
  void *(*create)(const posterior_settings *settings, scorer *model);
  double (*bytes)(const posterior_settings *settings, size_t dimension);
  void (*destroy)(void *self);
  void (*bind)(void *self, archive *store);
  /* Adds the next round's points to the scorer, and changes nothing that is saved. */
  bool (*propose)(void *self, error *err);
  method_progress (*take)(void *self, const scored_point *points, size_t count);
  /* What the samples still lack, for the caller to free; NULL once they may be used. */
  char *(*fault)(void *self);
  method_outlook (*outlook)(void *self);
  /* Fills a new table, but for its noises, with the best that there is so far. */
  void (*fill)(void *self, sample_table *into);
  /* Extends *text with a line for each doubt about samples that may be used. */
  void (*doubts)(void *self, char **text);
} posterior_method;

extern const posterior_method importance_method, linearised_method;

/* The standard error to aim for. The worst of many parameters lies further out than that of a few,
 * so past eight it is lowered, until any is as unlikely to be off by four times the precision. */
static inline double precision_among(const posterior_settings *settings, size_t dimension) {
  return settings->precision * 4 / sqrt(16 + 2 * log(fmax((double)dimension / 8, 1)));
}

#endif
