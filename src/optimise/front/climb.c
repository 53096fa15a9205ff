/* An evolution strategy of one parent on the forecast, which costs no evaluation:
 *
 *   take the members near the centre's forecast, and the forecasts of the points under way
 *   for each step:
 *     move along the slopes, along the way between two fitted points, or at random
 *     come back within the reach, the bounds and the constraints
 *     keep that if it adds more to those members, and widen the steps; else narrow them */
#include "optimise/front/climb.h"

#include "base/normal.h"
#include "numerics/algebra.h"
#include "numerics/ranking.h"

#include <stdlib.h>

enum { MOST_RIVALS = 48, MOST_PROJECTIONS = 4, MOST_FOR_VOLUMES = 4 };
/* Our own. The chances of two kinds of step, and how much shorter than the forecast's a climb's
 * reach may be. */
static const double chance_of_slopes = 0.25, chance_of_pair = 0.25, reach_range = 4;
static const double usual_margin = 0.003; /* as a part of what a constraint changes by */
/* A point that misses an equality by this part of that is mended later, from where it is. */
static const double near_miss = 0.02;
/* Past this part of the squared distance to the last rival, the whole front is compared. */
static const double within_horizon = 0.5;
static const double infeasible = -1e3; /* below the merit of any feasible point */

typedef struct {
  const forecast *model;
  const front *best;
  size_t d, numbers;
  point_cloud rivals;
  double home[MOST_OBJECTIVES], horizon; /* no member but the rivals is within that distance */
  double *outputs;
  bool goes_by_lead; /* in place of the hypervolume, where that takes too long */
} climber;

static void find_rivals(climber *self, const point_table *pending) {
  const double believed_within = 4;
  const front *best = self->best;
  size_t width = front_width(best), count = best->members.count;
  double z[MOST_IN_MODEL] = {0}, *squares = allocate(count, sizeof *squares);
  forecast_predict(self->model, z, self->outputs);
  front_scale(self->best, self->outputs, self->home);
  for (size_t member = 0; member < count; member++)
    squares[member] = square_between(self->home, front_scaled(best, member), width);
  ranked order[MOST_RIVALS];
  size_t kept = rank_least(squares, count, width == 2 ? MOST_RIVALS / 3 : MOST_RIVALS, order);
  self->horizon = kept < count ? order[kept - 1].loss : INFINITY;
  point_cloud *rivals = &self->rivals;
  *rivals = (point_cloud){allocate(kept + pending->count, width * sizeof(double)), 0, width,
                          best->reference};
  while (rivals->count < kept) {
    memcpy(rivals->rows + rivals->count * width, front_scaled(best, order[rivals->count].sample),
           width * sizeof(double));
    rivals->count++;
  }
  for (size_t i = 0; i < pending->count; i++) {
    forecast_locate(self->model, point_values(pending, i), z);
    if (dot(z, z, self->d) > believed_within * believed_within)
      continue;
    forecast_predict(self->model, z, self->outputs);
    front_scale(self->best, self->outputs, rivals->rows + rivals->count++ * width);
  }
  free(squares);
}

/* Newton's steps towards the constraints that the forecast breaks, one after another. They aim
 * inside by a part of the way, for the forecast's own error. Returns whether all are met. */
static bool project(climber *self, double *z, void *values, double reach) {
  const constraint_list *limits = self->best->settings->constraints;
  for (int pass = 0;; pass++) {
    forecast_settle(self->model, z, values);
    forecast_predict(self->model, z, self->outputs);
    bool has_moved = false, meets_all = true;
    double length = sqrt(dot(z, z, self->d));
    for (const constraint *each = limits->items; each < limits->items + limits->count; each++) {
      const double *slopes = forecast_slopes(self->model, each->output);
      double square = dot(slopes, slopes, self->numbers);
      double margin = each->is_equality
                          ? fabs(each->bound - each->limit)
                          : usual_margin * sqrt(square) * (length + self->model->reach);
      double excess =
          constraint_excess(each, self->outputs) + front_margin(self->best, each, self->outputs, 0);
      if (!(excess + (each->is_equality ? 0 : margin / 2) > 0))
        continue;
      meets_all &= excess <= (each->is_equality ? near_miss * sqrt(square) * length : 0);
      if (pass < MOST_PROJECTIONS && square > 0) {
        add_multiple(z, -each->sign * (excess + margin) / square, slopes, self->numbers);
        has_moved = true;
      }
    }
    if (!has_moved)
      return meets_all;
    scale(z, fmin(reach / sqrt(dot(z, z, self->d)), 1), self->d);
  }
}

static double merit_of(climber *self, double *z, void *values, double reach) {
  const double slack = 2; /* for what the constraints add to a step */
  bool is_feasible = project(self, z, values, slack * reach);
  if (forecast_expects_failure(self->model, z) || !isfinite(dot(z, z, self->d)))
    return -INFINITY;
  if (!is_feasible)
    return infeasible -
           log1p(constraints_violation(self->best->settings->constraints, self->outputs));
  double scaled[MOST_OBJECTIVES];
  front_scale(self->best, self->outputs, scaled);
  bool sees_rivals =
      square_between(scaled, self->home, self->rivals.width) < self->horizon * within_horizon;
  point_cloud others = sees_rivals ? self->rivals : front_cloud(self->best);
  double lead = lead_over(self->rivals, scaled);
  if (lead > 0 && !sees_rivals)
    lead = fmin(lead, lead_over(others, scaled));
  if (!(lead > 0) || self->goes_by_lead)
    return fmax(lead, infeasible);
  double gain = hypervolume_added(self->rivals, scaled);
  return sees_rivals ? gain : fmin(gain, hypervolume_added(others, scaled));
}

static void draw_direction(const climber *self, pcg32 *stream, double *direction) {
  const forecast *model = self->model;
  double kind = pcg_uniform(stream);
  memset(direction, 0, self->d * sizeof *direction);
  if (kind < chance_of_slopes) {
    for (size_t i = 0; i < self->rivals.width; i++)
      add_multiple(direction, log(pcg_uniform(stream)) * scaling_slope(&self->best->scales, i),
                   forecast_slopes(model, i), self->numbers);
  } else if (kind < chance_of_slopes + chance_of_pair) {
    for (int sign = -1; sign <= 1; sign += 2)
      add_multiple(direction, sign, model->points + pcg_next(stream) % model->count * self->d,
                   self->numbers);
  } else {
    size_t sure = pcg_next(stream) % self->numbers;
    double share = pow((double)self->numbers, -pcg_uniform(stream));
    for (size_t j = 0; j < self->numbers; j++)
      direction[j] = j == sure || pcg_uniform(stream) < share ? pcg_normal(stream) : 0;
  }
}

double climb(const forecast *model, const front *best, const point_table *pending, size_t steps,
             pcg32 *stream, void *values) {
  const search_space *space = &best->settings->space;
  climber self = {model,
                  best,
                  space->dimension,
                  space->counts[NUMBERS],
                  .outputs = allocate(best->settings->outputs_told, sizeof(double)),
                  .goes_by_lead = front_width(best) > MOST_FOR_VOLUMES};
  find_rivals(&self, pending);
  void *tried = memcpy(allocate(1, space->field->bytes), values, space->field->bytes);
  double reach = model->reach * pow(reach_range, -pcg_uniform(stream)), size = reach / 2;
  reach = steps ? reach : 1;
  double z[MOST_IN_MODEL] = {0}, next[MOST_IN_MODEL], direction[MOST_IN_MODEL];
  double merit = merit_of(&self, z, values, reach);
  for (size_t step = 0; self.numbers && step < steps; step++) {
    draw_direction(&self, stream, direction);
    double length = sqrt(dot(direction, direction, self.d));
    if (!(length > 0 && length < INFINITY))
      continue;
    memcpy(next, z, self.d * sizeof *z);
    add_multiple(next, size * exp(pcg_normal(stream)) / length, direction, self.d);
    scale(next, fmin(reach / sqrt(dot(next, next, self.d)), 1), self.d);
    double own = merit_of(&self, next, tried, reach);
    size = fmin(size * (own > merit ? 1.4 : 0.92), reach);
    if (own > merit) {
      merit = own;
      memcpy(z, next, self.d * sizeof *z);
      memcpy(values, tried, space->field->bytes);
    }
  }
  if (self.goes_by_lead && merit > 0) {
    self.goes_by_lead = false;
    merit = merit_of(&self, z, values, reach);
  }
  free(tried);
  free(self.rivals.rows);
  free(self.outputs);
  return merit;
}
