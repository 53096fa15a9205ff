#include "bayes/posterior/cloud.h"

#include "base/memory.h"
#include "numerics/algebra.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double total_weight(const cloud *self) {
  double sum = 0;
  for (size_t i = 0; i < self->count; i++)
    sum += self->weights[i];
  return sum;
}

cloud cloud_thin(const cloud *source, size_t most) {
  size_t d = source->dimension, room = smaller(source->count, most + 1);
  cloud self = {d, 0, allocate(room * (d + 2), sizeof(double))};
  self.weights = self.points + room * d;
  self.losses = self.weights + room;
  double least = total_weight(source) / (double)most, owed = least / 2;
  for (size_t i = 0; i < source->count && self.count < room; i++) {
    double weight = source->weights[i];
    if (!(weight > 0) || (weight < least && (owed += weight) < least))
      continue;
    owed -= weight < least ? least : 0;
    memcpy(self.points + self.count * d, source->points + i * d, d * sizeof(double));
    self.losses[self.count] = source->losses ? source->losses[i] : 0;
    self.weights[self.count++] = fmax(weight, least);
  }
  return self;
}

void cloud_destroy(cloud *self) {
  free(self->points);
}

double cloud_moments(const cloud *self, component into) {
  size_t d = self->dimension, count = 0;
  double total = *into.share = total_weight(self);
  if (!(total > 0))
    return 0;
  combine_rows(self->points, self->count, d, self->weights, into.mean);
  scale(into.mean, 1 / total, d);
  double *rows = allocate(self->count * d, sizeof *rows);
  for (size_t i = 0; i < self->count; i++) {
    double root = sqrt(self->weights[i] / total);
    for (size_t j = 0; j < d; j++)
      rows[count * d + j] = root * (self->points[i * d + j] - into.mean[j]);
    count += root > 0;
  }
  multiply(AT_B, d, d, count, 1, rows, rows, 0, into.factor);
  free(rows);
  return total * total / dot(self->weights, self->weights, self->count);
}
