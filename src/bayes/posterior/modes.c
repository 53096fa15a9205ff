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
  while (count < self->table.count &&
         *modes_at(self, 0).share - notable_within < *modes_at(self, count).share)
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

size_t modes_holder(const mode_list *self, const double *place) {
  size_t k = 0;
  while (k < self->table.count &&
         !(square_to(self, modes_at(self, k), place) < (double)dimension_of(self) + 3))
    k++;
  return k;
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

static double deviation_of(component own, size_t d, size_t j) {
  return sqrt(dot(own.factor + j * d, own.factor + j * d, j + 1));
}

/* Under a logarithm, mass that lies against the bound would be a long tail. */
void modes_chart(const mode_list *self, chart other) {
  /* Our own. In margins, which is relative to the distance; and in widths of the prior. */
  const double widest_for_log = 0.5, widest_for_line = 0.5;
  for (size_t j = 0, d = dimension_of(self); j < d; j++) {
    bend *own = memcpy(&other.bends[j], &self->ground->chart.bends[j], sizeof *own);
    const unknown *which = &other.prior->unknowns[j];
    double widest = 0;
    for (size_t k = 0; k < modes_notable(self); k++)
      widest = fmax(widest, deviation_of(modes_at(self, k), d, j));
    if (own->low_margin && own->high_margin && which->marginal.family == PRIOR_UNIFORM &&
        widest > widest_for_line)
      *own = probit_for(which);
    else if (widest > widest_for_log * fmax(own->low_margin, own->high_margin))
      *own = (bend){0};
  }
}

/* Each coordinate keeps two of its quantiles. */
static void change_chart(chart from, chart to, component own) {
  const double reach = 1.5; /* in deviations */
  size_t d = from.prior->dimension;
  double point[MOST_UNKNOWNS], turned[MOST_UNKNOWNS];
  chart_point(from, own.mean, point);
  chart_place(to, point, turned);
  for (size_t j = 0; j < d; j++) {
    double half = reach * deviation_of(own, d, j);
    double low = bend_to(&to.bends[j], bend_from(&from.bends[j], own.mean[j] - half));
    double high = bend_to(&to.bends[j], bend_from(&from.bends[j], own.mean[j] + half));
    bool moves = !period_of(&from.prior->unknowns[j]) && isfinite(high - low) && high > low;
    own.mean[j] = moves ? (low + high) / 2 : turned[j];
    scale(own.factor + j * d, moves ? (high - low) / 2 / half : 1, j + 1);
    *own.log_determinant += moves ? log((high - low) / 2 / half) : 0;
  }
}

/* A small mode gets more than its share of the draws, and more again if it lies so far off that it
 * makes much of a variance. `part` has the masses for shares. */
static double share_out(const proposal *part) {
  size_t d = part->dimension, count = part->count;
  double wanted[MOST_IN_PROPOSAL], total = 0, sum = 0;
  for (size_t k = 0; k < count; k++)
    total += *proposal_component(part, k).share;
  for (size_t k = 0; k < count; k++)
    wanted[k] = sqrt(*proposal_component(part, k).share /= total);
  for (size_t j = 0; j < d; j++) {
    double mean = 0, variance = 0, parts[MOST_IN_PROPOSAL];
    for (size_t k = 0; k < count; k++)
      mean += *proposal_component(part, k).share * proposal_component(part, k).mean[j];
    for (size_t k = 0; k < count; k++) {
      component own = proposal_component(part, k);
      variance += parts[k] =
          *own.share * (pow(own.mean[j] - mean, 2) + pow(deviation_of(own, d, j), 2));
    }
    for (size_t k = 0; k < count; k++)
      wanted[k] = fmax(wanted[k], parts[k] / variance);
  }
  for (size_t k = 0; k < count; k++)
    sum += *proposal_component(part, k).share = wanted[k];
  return sum;
}

void modes_propose(const mode_list *self, chart other, double share, proposal *into) {
  size_t first = into->count, count = smaller(modes_notable(self), MOST_IN_PROPOSAL - first);
  for (size_t k = 0; k < count; k++) {
    component from = modes_at(self, k), own = proposal_component(into, into->count++);
    memcpy(own.share, from.share, self->table.width * sizeof(double));
    change_chart(self->ground->chart, other, own);
    *own.share = exp(*from.share - *modes_at(self, 0).share);
  }
  double sum =
      share_out(&(proposal){into->dimension, count, into->values + first * self->table.width});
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
