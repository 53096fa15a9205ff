#include "bayes/posterior/modes.h"

#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

/* Our own, in nats. Laplace's approximation may miss a skewed mode's mass by several. */
static const double notable_within = 12;

static size_t dimension_of(const mode_list *self) {
  return self->ground->chart.prior->dimension;
}

/* The log of a Gaussian's mass over its greatest density. */
static double log_volume(component own, size_t d) {
  return *own.log_determinant + (double)d / 2 * log(2 * M_PI);
}

bool modes_add(mode_list *self, const climb *found) {
  const double for_rounding = 1e-14;
  size_t d = dimension_of(self), size = self->table.width, at = 0;
  proposal room = {d, 1, allocate(size, sizeof(double))};
  component own = proposal_component(&room, 0);
  memcpy(own.mean, found->centre, d * sizeof(double));
  multiply(AT_B, d, d, d, 1, found->axes, found->axes, 0, own.factor);
  for (size_t j = 0; j < d; j++)
    own.factor[j * d + j] *= 1 + for_rounding;
  bool ok = component_factorise(own, d);
  *own.share = log_volume(own, d) - found->last_depth;
  while (ok && at < self->table.count && *modes_at(self, at).share >= *own.share)
    at++;
  if (ok) {
    size_t after = self->table.count - at;
    rows_add(&self->table, 1);
    memmove(rows_at(&self->table, at + 1), rows_at(&self->table, at),
            after * size * sizeof(double));
    memcpy(rows_at(&self->table, at), room.values, size * sizeof(double));
  }
  free(room.values);
  return ok;
}

double modes_depth(const mode_list *self) {
  return self->table.count
             ? log_volume(modes_at(self, 0), dimension_of(self)) - *modes_at(self, 0).share
             : INFINITY;
}

size_t modes_notable(const mode_list *self) {
  size_t count = 0;
  while (count<self->table.count && * modes_at(self, count).share> * modes_at(self, 0).share -
         notable_within)
    count++;
  return count;
}

/* The squared length of a step from a mode, in its deviations. It goes the short way round. */
static double square_of(const mode_list *self, component own, double *step) {
  const prior *before = self->ground->chart.prior;
  for (size_t j = 0; j < before->dimension; j++)
    if (period_of(&before->unknowns[j]))
      step[j] = remainder(step[j], period_of(&before->unknowns[j]));
  solve_lower(own.factor, before->dimension, step);
  return dot(step, step, before->dimension);
}

static double square_to(const mode_list *self, component own, const double *place) {
  double step[MOST_UNKNOWNS];
  for (size_t j = 0; j < dimension_of(self); j++)
    step[j] = place[j] - own.mean[j];
  return square_of(self, own, step);
}

bool modes_hold(const mode_list *self, const double *place) {
  for (size_t k = 0; k < self->table.count; k++)
    if (square_to(self, modes_at(self, k), place) < (double)dimension_of(self) + 3)
      return true;
  return false;
}

/* Far from a mode the chart's bends matter, so the quadratic is tried both with and without. */
double modes_explain(const mode_list *self, const scored_point *scored) {
  chart ours = self->ground->chart;
  size_t d = dimension_of(self);
  double place[MOST_UNKNOWNS], peak[MOST_UNKNOWNS], step[MOST_UNKNOWNS], most = -INFINITY;
  double depth = scored->loss - scored->log_prior,
         jacobian = chart_place(ours, scored->point, place);
  for (size_t k = 0; k < self->table.count; k++) {
    component own = modes_at(self, k);
    chart_point(ours, own.mean, peak);
    double least = log_volume(own, d) - *own.share, at_peak = chart_place(ours, peak, step);
    for (size_t j = 0; j < d; j++)
      step[j] = (scored->point[j] - peak[j]) * bend_slope(&ours.bends[j], peak[j]);
    /* A nat more on each side keeps the ratio near 1 close to the mode. */
    most = fmax(most, (depth + jacobian - least + 1) / (square_to(self, own, place) / 2 + 1));
    most = fmax(most, (depth + at_peak - least + 1) / (square_of(self, own, step) / 2 + 1));
  }
  return most;
}

/* Under a logarithm, mass that lies against the bound would be a long tail. */
void modes_chart(const mode_list *self, chart other) {
  const double widest = 0.5; /* in margins, which is relative to the distance; our own */
  for (size_t j = 0, d = dimension_of(self); j < d; j++) {
    bend *own = memcpy(&other.bends[j], &self->ground->chart.bends[j], sizeof *own);
    for (size_t k = 0; k < modes_notable(self); k++) {
      const double *row = modes_at(self, k).factor + j * d;
      if (sqrt(dot(row, row, j + 1)) > widest * fmax(own->low_margin, own->high_margin))
        *own = (bend){0};
    }
  }
}

void modes_propose(const mode_list *self, chart other, double share, proposal *into) {
  chart ours = self->ground->chart;
  size_t d = dimension_of(self), first = into->count;
  size_t count = smaller(modes_notable(self), MOST_IN_PROPOSAL - first);
  double point[MOST_UNKNOWNS], sum = 0;
  for (size_t k = 0; k < count; k++) {
    component from = modes_at(self, k), own = proposal_component(into, into->count++);
    memcpy(own.share, from.share, self->table.width * sizeof(double));
    chart_point(ours, from.mean, point);
    chart_place(other, point, own.mean);
    for (size_t j = 0; j < d; j++) {
      double ratio = bend_slope(&other.bends[j], point[j]) / bend_slope(&ours.bends[j], point[j]);
      scale(own.factor + j * d, ratio, j + 1);
      *own.log_determinant += log(ratio);
    }
    /* A small mode gets more than its share, since it may count for much in a deviation. */
    sum += *own.share = exp((*from.share - *modes_at(self, 0).share) / 2);
  }
  for (size_t k = 0; count && k < into->count; k++)
    *proposal_component(into, k).share *= k < first ? 1 - share : (first ? share : 1) / sum;
}

cloud modes_cloud(const mode_list *self) {
  size_t d = dimension_of(self), count = modes_notable(self);
  cloud all = {d, count, allocate(count * (d + 1), sizeof(double))};
  all.weights = all.points + count * d;
  for (size_t k = 0; k < count; k++) {
    chart_point(self->ground->chart, modes_at(self, k).mean, all.points + k * d);
    all.weights[k] = exp(*modes_at(self, k).share - *modes_at(self, 0).share);
  }
  return all;
}
