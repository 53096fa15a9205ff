/* The loss around one mode, from the points that were scored there. Where there are residuals it is
 * those that are modelled, since they are far nearer to a plane than the loss is to a bowl. */
#ifndef BAYES_EMULATION_LOSS_MODEL_H
#define BAYES_EMULATION_LOSS_MODEL_H

#include "bayes/emulation/kriging.h"
#include "bayes/emulation/scored.h"
#include "bayes/posterior/proposal.h"
#include "numerics/ranking.h"

/* Zeroed, there is none. */
typedef struct {
  const scored_points *scored;
  kriging process;
  size_t best;
  double *frame;       /* a component: the shape that is made round, about the best point */
  double *deviations;  /* of each coordinate in that */
  double radius, unit; /* what places and values are divided by */
  double span;         /* the square of the distance to which it is believed */
  double *walls;       /* places at which the model is far too hopeful, or which are impossible */
  size_t wall_count;
} loss_model;

typedef struct {
  size_t count;
  double *losses, *deviations;
  double *places, *roots, *variances; /* as the process has them */
} loss_forecast;

/* The points with which its polynomial is well known. */
size_t loss_model_needs(const scored_points *scored);
/* `order` ranks some points from the highest, by how far each is below that. */
void loss_model_create(loss_model *self, const scored_points *scored, const ranked *order,
                       size_t count, component frame, double *tuning, int passes);
void loss_model_destroy(loss_model *self);

loss_forecast loss_model_forecast(const loss_model *self, const double *points, size_t count);
void loss_forecast_destroy(loss_forecast *self);

#endif
