/* A mixture of Gaussians with independent coordinates, as a plug-in for cns.library. Its
 * Fisher matrix has no closed form. Each component's parameters are the log of its weight, up to a
 * constant, then its means, then the logs of its deviations. */
#include <dsml/family.h>

typedef struct {
  double *log_weight, *mean, *log_deviation;
} component;

static component component_of(const dsml_distribution *self, double *parameters, size_t k) {
  double *first = parameters + k * (1 + 2 * self->dimension);
  return (component){first, first + 1, first + 1 + self->dimension};
}

static component own(const dsml_distribution *self, size_t k) {
  return component_of(self, self->parameters, k);
}

static size_t heaviest(const dsml_distribution *self) {
  size_t found = 0;
  for (size_t k = 1; k < self->components; k++)
    found = *own(self, k).log_weight > *own(self, found).log_weight ? k : found;
  return found;
}

/* The log of the sum of the components' unnormalised weights. */
static double log_total(const dsml_distribution *self) {
  double top = *own(self, heaviest(self)).log_weight, total = 0;
  for (size_t k = 0; k < self->components; k++)
    total += exp(*own(self, k).log_weight - top);
  return top + log(total);
}

static size_t parameter_count(size_t dimension, size_t components) {
  return components * (1 + 2 * dimension);
}

/* Half of the variance lies between the components and half within them. */
static void start(dsml_distribution *self, const double *mean, const double *spread) {
  double between = self->components > 1 ? sqrt(0.5) : 0, within = sqrt(1 - between * between);
  for (size_t k = 0; k < self->components; k++)
    for (size_t i = 0; i < self->dimension; i++) {
      own(self, k).mean[i] = mean[i] + between * spread[i] * self->normal(self);
      own(self, k).log_deviation[i] = log(within * spread[i]);
    }
}

static void sample(dsml_distribution *self, double *point) {
  double left = self->uniform(self), total = log_total(self);
  size_t k = 0;
  while (k + 1 < self->components && (left -= exp(*own(self, k).log_weight - total)) > 0)
    k++;
  component drawn = own(self, k);
  for (size_t i = 0; i < self->dimension; i++)
    point[i] = drawn.mean[i] + exp(drawn.log_deviation[i]) * self->normal(self);
}

/* Each component's own score, times its share of the density at the point. */
static void score(dsml_distribution *self, const double *point, double *result) {
  double top = -INFINITY, density = 0, total = log_total(self);
  for (size_t k = 0; k < self->components; k++) {
    component part = own(self, k), slope = component_of(self, result, k);
    double log_density = *part.log_weight;
    for (size_t i = 0; i < self->dimension; i++) {
      double precision = exp(-part.log_deviation[i]), z = (point[i] - part.mean[i]) * precision;
      slope.mean[i] = z * precision;
      slope.log_deviation[i] = z * z - 1;
      log_density -= z * z / 2 + part.log_deviation[i];
    }
    top = fmax(top, *slope.log_weight = log_density);
  }
  for (size_t k = 0; k < self->components; k++)
    density += exp(*component_of(self, result, k).log_weight - top);
  for (size_t k = 0; k < self->components; k++) {
    component slope = component_of(self, result, k);
    double share = exp(*slope.log_weight - top) / density;
    *slope.log_weight = share - exp(*own(self, k).log_weight - total);
    for (size_t i = 0; i < self->dimension; i++) {
      slope.mean[i] *= share;
      slope.log_deviation[i] *= share;
    }
  }
}

/* The mixture's own mean may lie between its modes. */
static void locate(dsml_distribution *self, double *centre, double *spread) {
  component leader = own(self, heaviest(self));
  for (size_t i = 0; i < self->dimension; i++) {
    centre[i] = leader.mean[i];
    spread[i] = exp(leader.log_deviation[i]);
  }
}

static void stretch(dsml_distribution *self, const double *factors) {
  for (size_t k = 0; k < self->components; k++)
    for (size_t i = 0; i < self->dimension; i++)
      own(self, k).log_deviation[i] += log(factors[i]);
}

static double clip(double value, double limit) {
  return fmin(fmax(value, -limit), limit);
}

/* The fit says little about a component that was seldom drawn. So steps are bounded, and every
 * component keeps enough weight to be drawn now and then. */
static void move(dsml_distribution *self, const double *step) {
  const double longest = 0.5, lightest = -3;
  for (size_t k = 0; k < self->components; k++) {
    component part = own(self, k), change = component_of(self, (double *)step, k);
    *part.log_weight += clip(*change.log_weight, longest);
    for (size_t i = 0; i < self->dimension; i++) {
      part.mean[i] += clip(change.mean[i], 2 * longest * exp(part.log_deviation[i]));
      part.log_deviation[i] += clip(change.log_deviation[i], longest);
    }
  }
  double top = *own(self, heaviest(self)).log_weight;
  for (size_t k = 0; k < self->components; k++)
    *own(self, k).log_weight = fmax(*own(self, k).log_weight - top, lightest);
}

DSML_EXPORT const dsml_family dsml_family_v1 = {.size = sizeof(dsml_family),
                                                .name = "mixture",
                                                .parameter_count = parameter_count,
                                                .start = start,
                                                .sample = sample,
                                                .locate = locate,
                                                .score = score,
                                                .stretch = stretch,
                                                .move = move};
