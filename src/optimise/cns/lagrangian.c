#include "optimise/cns/lagrangian.h"

#include "base/moments.h"

#include <stdlib.h>
#include <string.h>

/* Our own, tuned on instances 1 to 10 of bbob-constrained: the penalty for one deviation of excess,
 * in deviations of the loss, and how much of it a multiplier takes on in a generation. */
static const double stiffness = 1.1, multiplier_rate = 0.2;

void lagrangian_create(lagrangian *self, const constraint_list *limits) {
  *self = (lagrangian){limits, allocate(limits->count, sizeof(double)), !limits->count};
}

void lagrangian_destroy(lagrangian *self) {
  free(self->multipliers);
}

void lagrangian_bind(lagrangian *self, archive *store) {
  archive_reals(store, "cns/constraints/multipliers", self->multipliers, self->limits->count);
  archive_integer(store, "cns/constraints/centre_is_inside", &self->centre_is_inside);
}

void lagrangian_reset(lagrangian *self) {
  memset(self->multipliers, 0, self->limits->count * sizeof(double));
}

static double deviation_of(const moments *values) {
  return values->count > 1 ? sqrt(values->squares / (double)(values->count - 1)) : 0;
}

static double excess_of(const lagrangian *self, point_rows generation, size_t sample, size_t i) {
  return constraint_excess(&self->limits->items[i],
                           point_outputs(generation.table, generation.first + sample));
}

/* The deviation of the plain Lagrangian, which is what a penalty has to weigh against. */
static double usual_difference(const lagrangian *self, point_rows generation, double *losses) {
  moments values = {0};
  for (size_t sample = 0; sample < generation.count; sample++) {
    double value = losses[sample];
    for (size_t i = 0; isfinite(value) && i < self->limits->count; i++) {
      double excess = excess_of(self, generation, sample, i);
      value += excess == -INFINITY ? 0 : self->multipliers[i] * excess;
    }
    losses[sample] = isfinite(value) ? losses[sample] : INFINITY;
    moments_add(&values, value);
  }
  return deviation_of(&values) > 0 ? deviation_of(&values) : 1;
}

void lagrangian_apply(lagrangian *self, point_rows generation, bool noisy) {
  double *losses = generation.table->losses + generation.first;
  double unit = usual_difference(self, generation, losses);
  double *penalties = allocate(generation.count, sizeof *penalties);
  self->centre_is_inside = true;
  for (size_t i = 0; i < self->limits->count; i++) {
    moments excesses = {0};
    for (size_t sample = 0; sample < generation.count; sample++)
      if (isfinite(losses[sample]))
        moments_add(&excesses, excess_of(self, generation, sample, i));
    double deviation = deviation_of(&excesses), margin = noisy ? deviation : 0;
    self->centre_is_inside &= excesses.mean + margin / 2 <= 0;
    if (!(deviation > 0))
      continue;
    double weight = stiffness * unit / deviation / deviation, *multiplier = &self->multipliers[i];
    for (size_t sample = 0; sample < generation.count; sample++) {
      double pull =
          fmax(*multiplier + weight * (excess_of(self, generation, sample, i) + margin), 0);
      penalties[sample] += (pull - *multiplier) * (pull + *multiplier) / (2 * weight);
    }
    double shown = fmin(fmax(excesses.mean + margin, -deviation), deviation);
    *multiplier = fmax(*multiplier + multiplier_rate * weight * shown, 0);
  }
  for (size_t sample = 0; sample < generation.count; sample++) {
    double value = losses[sample] + penalties[sample];
    losses[sample] = isfinite(value) ? value : INFINITY;
  }
  free(penalties);
}
