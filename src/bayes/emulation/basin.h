/* One descent towards a mode, and then the model of that mode.
 *
 *   repeat: fit a model of the loss to the basin's points
 *           take the temperature at which its best few points are the top of the posterior
 *           fit a mixture to the model's posterior at that temperature
 *           draw candidates more widely, and score those that are both probable and in doubt
 *
 * The model's posterior is lowered where the model is in doubt, which keeps it near what is known.
 */
#ifndef BAYES_EMULATION_BASIN_H
#define BAYES_EMULATION_BASIN_H

#include "bayes/emulation/drawn.h"
#include "bayes/emulation/loss_model.h"

enum { MOST_BASINS = 8 };
/* Any other owner of a point is a basin's index. */
enum { OF_PRIOR = -1, OF_NONE = -2, OF_NEAREST = -3, OF_TRANSECT = -4 };
enum { SEED_ALL_DRAWS = -1, SEED_NONE = -2 };
enum { BASIN_DESCENDS, BASIN_FOUND, BASIN_DROPPED };

/* All reals, so that it is stored and copied as one row. The tuning of its model, the shape of its
 * posterior and the components of its mixture follow. */
typedef struct {
  double state, seed;        /* the point at which it began, if any */
  double temperature;        /* 0 until it has had a model */
  double doubt;              /* the model's own deviation over its posterior, in nats */
  double log_mass;           /* of the model's posterior, at a temperature of 1 */
  double top;                /* the greatest height that the model expects */
  double points, components; /* the first, as it was when the model was fitted */
  double mode;               /* its place among the modes that have been met, once it is found */
} basin_figures;

/* A view of such a row, with a model that lasts for one round. */
typedef struct {
  const scored_points *scored;
  const double *owners; /* of those */
  int index;
  basin_figures *is;
  double *tuning;
  component shape;
  double *components;
  loss_model model;
} basin;

size_t basin_size(size_t dimension);
basin basin_view(const scored_points *scored, const double *owners, double *row, int index);
/* Around a point, with this share of the prior's width. */
void basin_begin(basin *self, double seed, const double *point, double width);

/* Its points from the highest, and how far each is below that, for the caller to free. Returns how
 * many are possible. */
size_t basin_rank(const basin *self, ranked **order, size_t *count);
/* Makes self->model, and tunes it if there are new points. False if it has too few. */
bool basin_fit(basin *self);
/* Follows a new model with the temperature, the mixture and the figures. */
bool basin_follow(basin *self, bool is_final, uint64_t key, error *err);
/* Whether it is a restart whose first points are mostly impossible. */
bool basin_is_barren(const basin *self);
/* Whether another basin's model foretells its best points. */
bool basin_leads_to(const basin *self, const basin *other);
/* Whether a point that was scored lies within its posterior. */
bool basin_holds(const basin *self, size_t index);
/* How many points to score next, and those points. It may give fewer. */
size_t basin_wants(const basin *self);
bool basin_choose(basin *self, uint64_t key, size_t count, drawn_points *chosen, error *err);

/* From the mixtures of some basins alike, each made wider by a factor. A draw that the prior rules
 * out has a log prior of minus infinity. */
bool basins_draw(const basin *each, size_t basin_count, double widening, uint64_t key, size_t count,
                 drawn_points *into, error *err);

/* The density of such draws, not widened. */
double basins_log_source(const basin *each, size_t basin_count, const double *point);

/* Points are looked for with so many times less fear of the unknown than samples have. */
enum { HOPEFULNESS = 4 };

/* The power of a posterior whose draws, if it is a Gaussian, are worth 0.6 as many of its own. */
static inline double flatter_power(size_t dimension) {
  return 1 - sqrt(1 - pow(0.6, 2 / (double)larger(dimension, 3)));
}

/* At its temperature. A restart's prior is flattened too, or that would draw it to the middle. */
static inline double basin_height(const basin *self, double log_prior, double loss) {
  double heat = self->is->temperature;
  return (self->is->seed == SEED_ALL_DRAWS ? log_prior : log_prior / heat) - loss / heat;
}

static inline double wary_loss(const loss_forecast *said, size_t i, double temperature) {
  return said->losses[i] + said->deviations[i] * said->deviations[i] / (2 * temperature);
}

#endif
