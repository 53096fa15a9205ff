/* Independent Laplace distributions: the locations, then the logs of the scales. */
#include <dsml/family.h>

static size_t parameter_count(size_t dimension, size_t components) {
  return 2 * dimension;
}

static void start(dsml_distribution *self, const double *mean, const double *spread) {
  double *location = self->parameters, *log_scale = location + self->dimension;
  for (size_t i = 0; i < self->dimension; i++) {
    location[i] = mean[i];
    log_scale[i] = log(spread[i] / sqrt(2));
  }
}

static void sample(dsml_distribution *self, double *point) {
  const double *location = self->parameters, *log_scale = location + self->dimension;
  for (size_t i = 0; i < self->dimension; i++) {
    double up = -log(self->uniform(self)), down = -log(self->uniform(self));
    point[i] = location[i] + exp(log_scale[i]) * (up - down);
  }
}

static void locate(dsml_distribution *self, double *centre, double *spread) {
  const double *location = self->parameters, *log_scale = location + self->dimension;
  for (size_t i = 0; i < self->dimension; i++) {
    centre[i] = location[i];
    spread[i] = sqrt(2) * exp(log_scale[i]);
  }
}

static void score(dsml_distribution *self, const double *point, double *slope) {
  const double *location = self->parameters, *log_scale = location + self->dimension;
  for (size_t i = 0; i < self->dimension; i++) {
    double scale = exp(log_scale[i]), z = (point[i] - location[i]) / scale;
    slope[i] = copysign(1 / scale, z);
    slope[self->dimension + i] = fabs(z) - 1;
  }
}

DSML_EXPORT const dsml_family dsml_family_v1 = {.size = sizeof(dsml_family),
                                                .name = "laplace",
                                                .parameter_count = parameter_count,
                                                .start = start,
                                                .sample = sample,
                                                .locate = locate,
                                                .score = score};
