#include "optimise/front/scaling.h"

#include "numerics/ranking.h"

#include <stdlib.h>

/* Our own. The knee is so many times further from the best than this part of the members is. */
static const double knee_in_usual = 5, usual_rank = 0.75;

void scaling_bind(scaling *self, archive *store) {
  size_t count = self->objectives->count;
  archive_reals(store, "cns/front/scaling/best", self->best, count);
  archive_reals(store, "cns/front/scaling/knee", self->knee, count);
  archive_reals(store, "cns/front/scaling/unit", self->unit, count);
}

/* Smooth at the knee, and never more than twice that. */
static double bend(double distance, double knee) {
  return distance > knee && knee > 0 ? knee * (2 - knee / distance) : distance;
}

void scaling_measure(scaling *self, const point_table *members) {
  size_t count = members->count;
  double *losses = allocate(count, sizeof *losses);
  ranked *order = allocate(count, sizeof *order);
  for (size_t i = 0; count && i < self->objectives->count; i++) {
    for (size_t row = 0; row < count; row++)
      losses[row] = self->objectives->signs[i] * point_outputs(members, row)[i];
    rank_losses(losses, count, order);
    self->best[i] = self->objectives->signs[i] * order->loss;
    size_t first = end_of_tie(order, 0, count);
    self->knee[i] = 0;
    if (first == count)
      continue;
    double usual = order[first + (size_t)(usual_rank * (double)(count - first))].loss - order->loss;
    self->knee[i] = knee_in_usual * usual;
    self->unit[i] = bend(order[count - 1].loss - order->loss, self->knee[i]);
  }
  free(order);
  free(losses);
}

void scaling_guess(scaling *self, const double *outputs) {
  for (size_t i = 0; i < self->objectives->count; i++)
    if (!self->unit[i])
      self->unit[i] = fabs(outputs[i] - self->best[i]);
}

void scaling_apply(const scaling *self, const double *outputs, double *scaled) {
  for (size_t i = 0; i < self->objectives->count; i++)
    scaled[i] = bend(self->objectives->signs[i] * (outputs[i] - self->best[i]), self->knee[i]) *
                fabs(scaling_slope(self, i));
}

double scaling_slope(const scaling *self, size_t objective) {
  return self->objectives->signs[objective] / (self->unit[objective] ? self->unit[objective] : 1);
}
