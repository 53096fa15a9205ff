#include "optimise/stand_ins.h"

static bool is_stand_in(double value, double usual) {
  const double least = 1e10, apart = 1e6, digits = 2e-3;
  if (!(value >= fmax(least, apart * usual)))
    return false;
  double power = pow(10, round(log10(value))), leading = value / pow(10, floor(log10(value)));
  bool is_nines = value < power && power - value < digits * power &&
                  scores_agree(leading * 100, round(leading * 100));
  return is_nines || fabs(value / power - 1) < FLT_EPSILON || value == DBL_MAX ||
         (float)value == FLT_MAX;
}

/* A loss, or one of several objectives as a loss. */
static double loss_in(const point_table *points, size_t row, size_t objective) {
  const objective_list *all = &points->settings->system->objectives;
  return all->count && isfinite(points->losses[row])
             ? all->signs[objective] * point_outputs(points, row)[objective]
             : points->losses[row];
}

/* The least size of the others. An objective often ranges over many decades, from one round bound
 * to another, and a front would keep a first point that had none to go by. */
static double usual_beside(const point_table *recent, const point_table *points, size_t row,
                           size_t objective) {
  const double of_objective = 1e9;
  double usual = INFINITY;
  for (size_t other = 0; other < points->count; other++)
    usual = other == row || points->sources[other] == FROM_REPEAT
                ? usual
                : fmin(usual, fabs(loss_in(points, other, objective)));
  for (size_t other = 0; other < recent->count; other++)
    usual = fmin(usual, fabs(loss_in(recent, other, objective)));
  return !points->settings->system->objectives.count ? usual
         : isinf(usual)                              ? of_objective
                                                     : fmax(usual, of_objective);
}

static void strike_by(point_table *points, const point_table *recent, size_t objective) {
  for (size_t row = 0; row < points->count; row++) {
    double loss = loss_in(points, row, objective), *outputs = point_outputs(points, row);
    if (isinf(loss) || !is_stand_in(loss, 0) ||
        !is_stand_in(loss, usual_beside(recent, points, row, objective)))
      continue;
    points->losses[row] = INFINITY;
    for (size_t i = 0; i < points->settings->outputs_told; i++)
      outputs[i] = is_stand_in(fabs(outputs[i]), 0) ? NAN : outputs[i];
  }
}

void strike_stand_ins(point_table *points, const point_table *recent) {
  for (size_t i = 0; i < larger(points->settings->system->objectives.count, 1); i++)
    strike_by(points, recent, i);
}
