/* What the recent evaluations say of the whole space: a Gaussian process for the loss, and one for
 * each hazard, which is failure or a constraint. All of it is a function of those evaluations
 * alone. It is kept only to save time, and none of it is stored. */
#ifndef OPTIMISE_GLOBAL_BELIEFS_H
#define OPTIMISE_GLOBAL_BELIEFS_H

#include "numerics/ranking.h"
#include "optimise/evaluator.h"
#include "optimise/global/cube.h"

enum { OF_LOSS, OF_FAILURE, OF_CONSTRAINTS, MODELS = OF_CONSTRAINTS + 4 };
/* A prediction costs the square of their sum. */
enum { MOST_MODELLED = 300, MOST_BELIEVED = 132 };

/* Without noise, points that are closer than this are one. Telling them apart is a local model's
 * work. */
static const double same_place = 1e-3;

typedef struct {
  const evaluator *known;
  cube cube;
  uint64_t digest;        /* of the recent rows */
  uint64_t fitted_digest; /* of those that the hyperparameters are from */
  double *points;         /* of each recent row, in the cube */
  struct {
    gaussian_process process; /* a hazard is avoided where it is below 0 */
    bool is_used, is_fitted;
    size_t count; /* of its points, without those that are pending */
  } models[MODELS];
  /* The most binding constraints have a model each, and the others share the last. */
  ranked *binding;
  double *excess_sizes;
  double ceiling; /* a loss that is not below this is a failure, or stands for one */

  bool has_score, is_informed; /* the second if any model has seen two values */
  size_t count;                /* of the rows that are modelled */
  ranked order[MOST_MODELLED]; /* those rows, with the most trusted answer first */
  size_t feasible;             /* how many of them are feasible; those come first */
  double record;               /* the warped loss to beat */
} beliefs;

void beliefs_create(beliefs *self, const evaluator *known);
void beliefs_destroy(beliefs *self);
/* Brings them up to date, and forgets the pending points. */
void beliefs_refresh(beliefs *self);
/* For up to GP_LANES points: the loss, and the log of the chance that they avoid every hazard, in
 * which failure counts so many times. */
void beliefs_predict(beliefs *self, const double *points, size_t count, double failure_weight,
                     gp_forecast *loss, double *log_chances);
/* Takes a point whose score is yet to come. Returns the warped loss that it is expected to reach,
 * or infinity if it is not expected to be feasible. */
double beliefs_expect(beliefs *self, const double *point);

static inline const double *beliefs_point(const beliefs *self, size_t row) {
  return self->points + row * self->cube.domain.dimension;
}

#endif
