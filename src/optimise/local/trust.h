/* A descent within a trust region, on a model that is fitted to the archive: see trust.c. It is
 * passive: it lists the points that it needs, its probes, and moves on once all have been scored.
 */
#ifndef OPTIMISE_LOCAL_TRUST_H
#define OPTIMISE_LOCAL_TRUST_H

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

void trust_create(trust_descent *self, evaluator *known);
void trust_destroy(trust_descent *self);
void trust_bind(trust_descent *self, archive *store);
/* `spread` has one for each number, which is 0 to hold it. */
void trust_begin(trust_descent *self, const void *values, const double *spread, bool yields);
/* Goes on with a check at the region's centre, where another descent has found these curvatures. */
void trust_check(trust_descent *self, double loss, const double *curvatures);
/* Once the archive has all of the probes. The next are `width` at the most, but for a survey's. */
void trust_advance(trust_descent *self, size_t width, uint64_t key);

#endif
