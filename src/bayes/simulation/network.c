/* A hidden unit is Barron's squareplus (2021), which needs no libm. The steps are those of AdamW
 * (Loshchilov and Hutter, 2019), and their running mean stands in for a falling rate. */
#include "bayes/simulation/network.h"

#include "base/blas.h"
#include "base/memory.h"
#include "base/noise.h"
#include "numerics/algebra.h"

#include <dsml/system.h>
#include <stdlib.h>
#include <string.h>

/* Our own, set on the first observations of sbibm's problems. */
enum { HIDDEN = 48 };
static const float rate = 4e-3F, steps_of_mean = 200;

/* As `multiply`, in single precision, which is twice as fast. */
static void product(transposes form, size_t rows, size_t columns, size_t inner, const float *a,
                    const float *b, float *c) {
  int m = (int)rows, n = (int)columns, k = (int)inner;
  BLAS(sgemm_(form == A_BT ? "T" : "N", form == AT_B ? "T" : "N", &n, &m, &k, &(float){1}, b,
              form == A_BT ? &k : &n, a, form == AT_B ? &m : &k, &(float){0}, c, &n, 1, 1));
}

static void narrow(float *to, const double *from, size_t count) {
  for (size_t i = 0; i < count; i++)
    to[i] = (float)from[i];
}

/* Each layer's first input is 1. */
static size_t width_into(const network *self, int layer) {
  return 1 + (layer ? HIDDEN : self->inputs) + (layer == NETWORK_LAYERS - 1 ? self->direct : 0);
}

static size_t width_out_of(const network *self, int layer) {
  return layer == NETWORK_LAYERS - 1 ? self->outputs : HIDDEN;
}

static size_t offset_of(const network *self, int layer) {
  return layer ? offset_of(self, layer - 1) +
                     width_into(self, layer - 1) * width_out_of(self, layer - 1)
               : 0;
}

network network_create(size_t inputs, size_t direct, size_t outputs, uint64_t key) {
  network self = {inputs, direct, outputs};
  size_t count = self.weight_count = offset_of(&self, NETWORK_LAYERS);
  self.weights = allocate(5 * count, sizeof(float));
  self.averaged = self.weights + count;
  self.gradient = self.averaged + count;
  self.momentum = self.gradient + count;
  self.squares = self.momentum + count;
  double *normals = allocate(count, sizeof *normals);
  normals_fill(key, normals, offset_of(&self, NETWORK_LAYERS - 1));
  for (int layer = 0; layer < NETWORK_LAYERS; layer++) {
    size_t width = width_into(&self, layer);
    self.rows[layer] = allocate(NETWORK_BATCH * width, sizeof(float));
    scale(normals + offset_of(&self, layer), sqrt(2 / (double)width),
          width * width_out_of(&self, layer));
  }
  narrow(self.weights, normals, count);
  free(normals);
  self.last = allocate(NETWORK_BATCH * outputs, sizeof(float));
  for (int i = 0; i < 2; i++) {
    self.slopes[i] = allocate((size_t)NETWORK_BATCH * HIDDEN, sizeof(float));
    self.back[i] = allocate((size_t)NETWORK_BATCH * HIDDEN, sizeof(float));
  }
  memcpy(self.averaged, self.weights, count * sizeof(float));
  return self;
}

void network_destroy(network *self) {
  free(self->weights);
  free(self->last);
  for (int layer = 0; layer < NETWORK_LAYERS; layer++)
    free(self->rows[layer]);
  for (int i = 0; i < 2; i++) {
    free(self->slopes[i]);
    free(self->back[i]);
  }
}

float *network_output_biases(const network *self, float *weights) {
  return weights + offset_of(self, NETWORK_LAYERS - 1);
}

/* Replaces each sum by its slope. */
DSML_SIMD static void activate(float *restrict sums, float *restrict units) {
  for (size_t j = 0; j < HIDDEN; j++) {
    float root = sqrtf(sums[j] * sums[j] + 1), twice = sums[j] + root;
    units[j] = (twice - 1) / 2;
    sums[j] = twice / (2 * root);
  }
}

void network_run(network *self, const float *weights, const double *inputs, size_t count,
                 double *outputs) {
  for (int layer = 0; layer < NETWORK_LAYERS; layer++) {
    size_t width = width_into(self, layer);
    bool is_last = layer == NETWORK_LAYERS - 1;
    for (size_t i = 0; i < count; i++) {
      float *row = self->rows[layer] + i * width;
      row[0] = 1;
      if (layer)
        activate(self->slopes[layer - 1] + i * HIDDEN, row + 1);
      else
        narrow(row + 1, inputs + i * self->inputs, self->inputs);
      if (is_last)
        narrow(row + 1 + HIDDEN, inputs + (i + 1) * self->inputs - self->direct, self->direct);
    }
    product(A_B, count, width_out_of(self, layer), width, self->rows[layer],
            weights + offset_of(self, layer), is_last ? self->last : self->slopes[layer]);
  }
  for (size_t i = 0; i < count * self->outputs; i++)
    outputs[i] = self->last[i];
}

static void descend(network *self) {
  const float first = 0.9F, second = 0.99F, most_norm = 3, tiny = 1e-12F;
  float *restrict weights = self->weights, *restrict averaged = self->averaged,
                  *restrict gradient = self->gradient, *restrict momentum = self->momentum,
                  *restrict squares = self->squares, steps = (float)++self->steps, norm = 0;
#pragma omp simd reduction(+ : norm)
  for (size_t i = 0; i < self->weight_count; i++)
    norm += gradient[i] * gradient[i];
  if (!isfinite(norm))
    return;
  float clip = fminf(1, most_norm / sqrtf(norm)), share = fmaxf(1 / steps_of_mean, 4 / (steps + 3));
  float step = rate * sqrtf(1 - powf(second, steps)), keep = 1 - rate * (float)self->decay;
#pragma omp simd
  for (size_t i = 0; i < self->weight_count; i++) {
    float own = clip * gradient[i] + tiny; /* subnormal numbers are slow */
    momentum[i] += (1 - first) * (own - momentum[i]);
    squares[i] += (1 - second) * (own * own - squares[i]);
    weights[i] = keep * weights[i] - step * momentum[i] / sqrtf(squares[i] + tiny);
    averaged[i] += share * (weights[i] - averaged[i]);
  }
}

void network_learn(network *self, const double *gradients, size_t count) {
  const float *above = self->last;
  for (size_t i = 0; i < count * self->outputs; i++)
    self->last[i] = fabs(gradients[i]) > 1e-12 ? (float)gradients[i] : 0;
  for (int layer = NETWORK_LAYERS - 1; layer >= 0; layer--) {
    size_t out = width_out_of(self, layer), offset = offset_of(self, layer);
    product(AT_B, width_into(self, layer), out, count, self->rows[layer], above,
            self->gradient + offset);
    if (!layer)
      break;
    float *back = self->back[layer - 1];
    product(A_BT, count, HIDDEN, out, above, self->weights + offset + out, back);
    for (size_t i = 0; i < count * HIDDEN; i++)
      back[i] *= self->slopes[layer - 1][i];
    above = back;
  }
  descend(self);
}
