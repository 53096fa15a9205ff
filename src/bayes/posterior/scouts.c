#include "bayes/posterior/scouts.h"

#include "base/noise.h"
#include "base/pcg.h"
#include "numerics/algebra.h"
#include "numerics/ranking.h"

#include <string.h>

enum { MOST_SCOUTS = 20000 };

/* Takes standard normals, which stand for the prior's quantiles. */
static void shape(double *z, size_t d, size_t position) {
  ranked order[MOST_UNKNOWNS];
  rank_losses(z, d, order);
  double side = position % 2 ? -1 : 1, far = 0.25 * (double)(position / 8 % 8);
  for (size_t j = 0; j < d; j++)
    switch (position / 2 % 4) {
    case 0:
      z[j] = side * order[j].loss;
      break;
    case 1:
      z[j] = z[j] / 2 + side * far;
      break;
    default:
      break;
    }
}

/* A box may be a period that the job has not declared, and a mode near one end of it then goes on
 * at the other. False if coordinate j is not near an end. */
static bool cross_bound(const mode_list *modes, component own, size_t j, double *point) {
  const double near = 6, past = 0.5; /* in deviations; our own */
  chart ours = modes->ground->chart;
  const marginal *box = &ours.prior->unknowns[j].marginal;
  const double *row = own.factor + j * ours.prior->dimension;
  double place[MOST_UNKNOWNS], variance = dot(row, row, j + 1);
  chart_point(ours, own.mean, point);
  bool is_low = point[j] - box->low < box->high - point[j];
  double apart = (is_low ? box->low : box->high) - point[j];
  double deviation = sqrt(variance) / bend_slope(&ours.bends[j], point[j]);
  if (!ours.bends[j].low_margin || !ours.bends[j].high_margin || fabs(apart) > near * deviation)
    return false;
  for (size_t k = 0, d = ours.prior->dimension; k < d; k++)
    place[k] = own.mean[k] + (k != j) * apart / deviation *
                                 dot(own.factor + k * d, row, smaller(j, k) + 1) / sqrt(variance);
  chart_point(ours, place, point);
  point[j] = is_low ? box->high - past * deviation : box->low + past * deviation;
  return true;
}

/* Lateral noise brings a point as near to the known mode as to another, so there is little. */
static void oppose(const mode_list *modes, component own, double *z, size_t position) {
  const prior *before = modes->ground->chart.prior;
  size_t d = before->dimension;
  double point[MOST_UNKNOWNS], known[MOST_UNKNOWNS];
  chart_point(modes->ground->chart, own.mean, point);
  prior_to_normal(before, point, known);
  scale(z, 0.15 * (double)(1 + position % 4), d);
  for (size_t j = 0; j < d; j++)
    z[j] -= fmin(fmax((double)(1 + position / 4 % 3) * known[j], -2), 2);
}

void scouts_place(const scout_list *self, scout_kind kind, uint64_t number, size_t position,
                  double *point) {
  const double near_middle = 0.01; /* a model may have no value at the very middle, which is 0 */
  const scorer *model = self->modes->ground->model;
  const prior *before = model->prior;
  size_t d = before->dimension;
  if (kind == SCOUT_OPPOSITE && position < d &&
      cross_bound(self->modes, modes_at(self->modes, (size_t)self->latest), position, point))
    return;
  normals_fill(key_child(scorer_key(model, KEY_SCOUTS), number), point, d);
  if (kind == SCOUT_LIKELY && position == 1)
    scale(point, near_middle, d);
  else if (kind == SCOUT_SHAPED)
    shape(point, d, position);
  else if (kind == SCOUT_OPPOSITE)
    oppose(self->modes, modes_at(self->modes, (size_t)self->latest), point, position);
  prior_from_normal(before, point, point);
  if (kind == SCOUT_LIKELY && !position && self->start)
    memcpy(point, self->start, d * sizeof *point);
  else if (kind == SCOUT_LIKELY && position > 1 && position < before->example_count)
    memcpy(point, before->examples + position * d, d * sizeof *point);
}

void scouts_add(scout_list *self, const scored_point *scored) {
  size_t d = self->table.width - 2;
  if (!isfinite(terrain_depth(self->modes->ground, scored)) || self->table.count == MOST_SCOUTS)
    return;
  double *row = memcpy(rows_add(&self->table, 1), scored->point, d * sizeof *row);
  row[d] = scored->log_prior;
  row[d + 1] = scored->loss;
}

bool scouts_choose(scout_list *self, bool by_height, double *point, double *loss) {
  size_t d = self->table.width - 2;
  double least = INFINITY, *best = NULL, place[MOST_UNKNOWNS];
  for (size_t i = 0; i < self->table.count; i++) {
    double *row = rows_at(&self->table, i);
    scored_point own = {row, row[d], row[d + 1]};
    double depth = terrain_depth(self->modes->ground, &own);
    double rank = by_height || !isfinite(depth) ? depth : modes_explain(self->modes, &own);
    chart_place(self->modes->ground->chart, row, place);
    if (rank < least && !modes_hold(self->modes, place)) {
      least = rank;
      best = row;
    }
  }
  if (!best)
    return false;
  memcpy(point, best, d * sizeof *point);
  *loss = best[d + 1];
  memmove(best, rows_at(&self->table, --self->table.count), self->table.width * sizeof *best);
  return true;
}
