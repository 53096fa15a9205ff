/* What a trust-region descent knows. */
#ifndef OPTIMISE_LOCAL_TRUST_STATE_H
#define OPTIMISE_LOCAL_TRUST_STATE_H

#include "optimise/local/surface.h"
#include "optimise/local/survey.h"

enum { TRUST_IDLE, TRUST_SURVEY, TRUST_STEP, TRUST_CHECK, TRUST_STAGES };
/* How a descent has ended. On a grid it has narrowed to a step, and cannot move that number. One
 * that yields ends after its survey if the loss is smooth. */
enum { DESCENT_GAVE_UP, DESCENT_IN_NOISE, DESCENT_CONVERGED, DESCENT_ON_GRID, DESCENT_SURVEYED };
enum { MOST_TRIALS = 6 };

typedef struct {
  region region;
  survey survey;
  roughness roughness;
  point_table probes; /* the first are the trial steps */
  double *multipliers, *penalties;
  double promised[MOST_TRIALS]; /* the fall in merit that the model gave each of those */
  size_t width;                 /* the most probes at a time */

  int64_t stage, ending, trials, yields;
  int64_t told; /* how many of the probes have been scored */
  int64_t spent;
  int64_t is_sound;   /* whether the slopes were well enough known for the last trial */
  int64_t has_missed; /* whether that failed to gain */
  int64_t repairs;    /* probes since then, to improve the slopes */
  int64_t is_blurred; /* whether noise or rounding kept the region from shrinking */
  int64_t idle;       /* probes since the merit last fell by more than the noise */
  double unnoticed;   /* what it has fallen by since then */
  double loss, first_loss;
  double height; /* what the loss has fallen by, or would rise by at the scale of its numbers */
} trust_descent;

static inline const search_settings *trust_settings(const trust_descent *self) {
  return self->region.known->settings;
}

static inline const point_table *trust_recent(const trust_descent *self) {
  return &self->region.known->archive.recent;
}

static inline size_t trust_dimension(const trust_descent *self) {
  return (size_t)self->region.count;
}

static inline bool trust_is_fit(const trust_descent *self) {
  return trust_settings(self)->system->has_residuals;
}

static inline bool trust_is_noisy(const trust_descent *self) {
  return self->region.known->answer.noisy;
}

/* The loss, plus a penalty in proportion to each broken constraint (Han, 1977; Powell, 1978). */
static inline double trust_merit(const trust_descent *self, const double *values,
                                 const double *margins) {
  double merit = *values;
  for (size_t i = 0; i < trust_settings(self)->constraints->count; i++)
    merit += self->penalties[i] * fmax(values[1 + i] + (margins ? margins[i] : 0), 0);
  return isfinite(merit) ? merit : INFINITY;
}

static inline void trust_enter(trust_descent *self, int stage) {
  self->stage = stage;
  self->trials = self->told = 0;
  self->probes.count = 0;
}

static inline void trust_end(trust_descent *self, int ending) {
  trust_enter(self, TRUST_IDLE);
  self->ending = ending;
}

/* The roughness is in the region's coordinates, and keeps its meaning. */
static inline void trust_resize(trust_descent *self, double factor) {
  region_resize(&self->region, factor);
  self->roughness.length /= factor;
  self->roughness.curvature *= factor * factor;
}

#endif
