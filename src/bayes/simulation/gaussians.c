#include "bayes/simulation/gaussians.h"

#include "base/memory.h"
#include "base/noise.h"
#include "base/pcg.h"
#include "numerics/algebra.h"

#include <math.h>
#include <string.h>

proposal gaussians_create(size_t dimension, size_t count) {
  return (proposal){dimension, count, allocate(count * component_size(dimension), sizeof(double))};
}

proposal gaussians_copy(const proposal *source) {
  proposal self = gaussians_create(source->dimension, source->count);
  memcpy(self.values, source->values, self.count * component_size(self.dimension) * sizeof(double));
  return self;
}

double gaussians_log_density(const proposal *self, const double *point, size_t *likeliest) {
  double y[MOST_SIMULATED_UNKNOWNS], top = -INFINITY, sum = 0;
  for (size_t k = 0; k < self->count; k++) {
    component own = proposal_component(self, k);
    double term = log(*own.share) - *own.log_determinant -
                  component_whiten(own, self->dimension, point, y) / 2;
    if (term > top) {
      sum = sum * exp(top - term) + 1;
      top = term;
      if (likeliest)
        *likeliest = k;
    } else if (term > top - 30) {
      sum += exp(term - top);
    }
  }
  return top + log(sum) - (double)self->dimension * log(2 * M_PI) / 2;
}

size_t gaussians_draw(const proposal *self, uint64_t key, double *point) {
  size_t d = self->dimension, k = 0;
  pcg32 stream = pcg_from_key(key_child(key, 0));
  double left = pcg_uniform(&stream), normals[MOST_SIMULATED_UNKNOWNS];
  while (k + 1 < self->count && (left -= *proposal_component(self, k).share) > 0)
    k++;
  normals_fill(key_child(key, 1), normals, d);
  component own = proposal_component(self, k);
  for (size_t j = 0; j < d; j++)
    point[j] = own.mean[j] + dot(own.factor + j * d, normals, j + 1);
  return k;
}

double gaussians_below(const proposal *self, size_t coordinate, double value) {
  double sum = 0;
  for (size_t k = 0; k < self->count; k++) {
    component own = proposal_component(self, k);
    const double *row = own.factor + coordinate * self->dimension;
    sum += *own.share *
           erfc((own.mean[coordinate] - value) / sqrt(2 * dot(row, row, coordinate + 1))) / 2;
  }
  return sum;
}

double gaussians_mean(const proposal *self, size_t coordinate) {
  double sum = 0;
  for (size_t k = 0; k < self->count; k++)
    sum += *proposal_component(self, k).share * proposal_component(self, k).mean[coordinate];
  return sum;
}

double gaussians_deviation(const proposal *self, size_t coordinate) {
  double sum = 0, mean = gaussians_mean(self, coordinate);
  for (size_t k = 0; k < self->count; k++) {
    component own = proposal_component(self, k);
    const double *row = own.factor + coordinate * self->dimension;
    sum += *own.share * (pow(own.mean[coordinate] - mean, 2) + dot(row, row, coordinate + 1));
  }
  return sqrt(sum);
}
