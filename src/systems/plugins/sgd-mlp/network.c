#include "network.h"

#include "base/blas.h"
#include "base/memory.h"

#include <string.h>

/* A unit that a large step has switched off still has a gradient, and so can come back. */
static const float leak = 0.1F;

size_t network_size(const architecture *shape) {
  size_t size = 0;
  for (size_t layer = 0; layer < shape->layers; layer++)
    size += layer_size(shape, layer);
  return size;
}

static void *carve(char *scratch, size_t *used, size_t bytes) {
  size_t start = *used;
  *used += round_up(bytes, 64);
  return scratch ? scratch + start : NULL;
}

size_t network_place(network *self, void *scratch) {
  const architecture *shape = self->shape;
  size_t used = 0, widest = 0, column_bytes = shape->most_rows * sizeof(float);
  self->targets = carve(scratch, &used, shape->most_rows * sizeof(double));
  for (size_t i = 0; i <= shape->layers; i++) {
    self->values[i] = carve(scratch, &used, shape->widths[i] * column_bytes);
    widest = i ? larger(widest, shape->widths[i]) : 0;
  }
  for (size_t i = 0; i < COUNT_OF(self->errors); i++)
    self->errors[i] = carve(scratch, &used, widest * column_bytes);
  self->gradient = carve(scratch, &used, network_size(shape) * sizeof(float));
  return used;
}

void network_randomise(const network *self, dsml_call *call) {
  for (size_t layer = 0; layer < self->shape->layers; layer++) {
    size_t inputs = self->shape->widths[layer], outputs = self->shape->widths[layer + 1];
    for (size_t i = 0; i < inputs; i++) {
      const double *xi = call->normals(call, outputs);
      for (size_t j = 0; j < outputs; j++)
        self->weights[layer][i * outputs + j] = (float)(xi[j] / sqrt((double)inputs));
    }
  }
}

DSML_SIMD static void scale_row(const network *self, const examples *set, size_t row,
                                float *restrict to) {
  const size_t width = set->width;
  const float *mean = self->input_mean, *scale = self->input_scale;
  if (set->bytes)
    for (size_t i = 0; i < width; i++)
      to[i] = ((float)set->bytes[row * width + i] - mean[i]) * scale[i];
  else
    for (size_t i = 0; i < width; i++)
      to[i] = (set->values[row * width + i] - mean[i]) * scale[i];
}

void network_add_row(network *self, const examples *set, size_t row) {
  scale_row(self, set, row, self->values[0] + self->rows * set->width);
  self->targets[self->rows++] = set->targets[row];
}

/* Passes each of `values` whole where its gate is positive. The gates may be the values. */
DSML_SIMD static void rectify(float *values, const float *gates, size_t count) {
#pragma omp simd
  for (size_t i = 0; i < count; i++)
    values[i] *= gates[i] > 0 ? 1 : leak;
}

typedef enum { A_B, A_BT, AT_B } transposes;

/* c = keep c + factor a b. Read by columns, each is its transpose, so the factors change places. */
static void multiply(transposes form, size_t rows, size_t columns, size_t inner, float factor,
                     const float *a, const float *b, float keep, float *c) {
  int m = (int)rows, n = (int)columns, k = (int)inner;
  BLAS(sgemm_(form == A_BT ? "T" : "N", form == AT_B ? "T" : "N", &n, &m, &k, &factor, b,
              form == A_BT ? &k : &n, a, form == AT_B ? &m : &k, &keep, c, &n, 1, 1));
}

static void forward(const network *self) {
  for (size_t layer = 0; layer < self->shape->layers; layer++) {
    size_t inputs = self->shape->widths[layer], outputs = self->shape->widths[layer + 1];
    const float *weights = self->weights[layer];
    float *to = self->values[layer + 1];
    for (size_t row = 0; row < self->rows; row++)
      memcpy(to + row * outputs, weights + inputs * outputs, outputs * sizeof *to);
    multiply(A_B, self->rows, outputs, inputs, 1, self->values[layer], weights, 1, to);
    if (layer + 1 < self->shape->layers)
      rectify(to, to, self->rows * outputs);
  }
}

/* Each adds one row to the tally, and writes its loss's slope in each output. */
static void judge_class(const float *logits, size_t count, size_t label, float *slopes,
                        tally *sums) {
  size_t best = 0;
  for (size_t i = 1; i < count; i++)
    best = logits[i] > logits[best] ? i : best;
  float total = 0;
  for (size_t i = 0; i < count; i++) {
    float gap = logits[i] - logits[best];
    total += slopes[i] = gap < -30 ? 0 : expf(gap); /* subnormal numbers are slow */
  }
  for (size_t i = 0; i < count; i++)
    slopes[i] = slopes[i] / total - (float)(i == label);
  sums->loss += logf(total) + (logits[best] - logits[label]);
  sums->correct += best == label && isfinite(total);
}

static void judge_number(double guess, double target, float *slope, tally *sums) {
  *slope = (float)(2 * (guess - target));
  sums->loss += (guess - target) * (guess - target);
}

static void judge_rows(const network *self, tally *sums) {
  size_t count = self->shape->widths[self->shape->layers];
  const float *outputs = self->values[self->shape->layers];
  for (size_t row = 0; row < self->rows; row++)
    if (self->shape->is_regression)
      judge_number(outputs[row], (self->targets[row] - self->target_mean) * self->target_scale,
                   self->errors[0] + row, sums);
    else
      judge_class(outputs + row * count, count, (size_t)self->targets[row],
                  self->errors[0] + row * count, sums);
}

void network_judge(network *self, tally *sums) {
  forward(self);
  judge_rows(self, sums);
  self->rows = 0;
}

static void layer_gradient(const network *self, size_t layer, const float *errors,
                           float *gradient) {
  size_t inputs = self->shape->widths[layer], outputs = self->shape->widths[layer + 1];
  float share = 1 / (float)self->rows, *biases = gradient + inputs * outputs;
  multiply(AT_B, inputs, outputs, self->rows, share, self->values[layer], errors, 0, gradient);
  memset(biases, 0, outputs * sizeof *biases);
  for (size_t row = 0; row < self->rows; row++)
    for (size_t j = 0; j < outputs; j++)
      biases[j] += share * errors[row * outputs + j];
}

double network_find_gradient(network *self) {
  const architecture *shape = self->shape;
  forward(self);
  judge_rows(self, &(tally){0});
  size_t size = network_size(shape);
  float *errors = self->errors[0], *earlier = self->errors[1], *gradient = self->gradient + size;
  for (size_t layer = shape->layers; layer--;) {
    layer_gradient(self, layer, errors, gradient -= layer_size(shape, layer));
    if (!layer)
      break;
    size_t inputs = shape->widths[layer], outputs = shape->widths[layer + 1];
    multiply(A_BT, self->rows, inputs, outputs, 1, errors, self->weights[layer], 0, earlier);
    rectify(earlier, self->values[layer], self->rows * inputs);
    float *spent = errors;
    errors = earlier;
    earlier = spent;
  }
  self->rows = 0;
  int count = (int)size, one = 1;
  float square;
  BLAS(square = sdot_(&count, self->gradient, &one, self->gradient, &one));
  return sqrt((double)square);
}
