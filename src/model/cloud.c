#include "model/cloud.h"

#include "base/bytes.h"

#include <stdlib.h>

#define INLINE static inline __attribute__((always_inline))

enum { BLOCK = 1024 }; /* values, whose labels and steps stay in the first cache */

/* Wellons's lowbias32, with half of the key before each of its multiplications. It works in 32 bits
 * so that it vectorises. A state is under 1 GB, so a position fits. */
INLINE uint32_t label_of(uint64_t key, uint32_t position) {
  uint32_t bits = position + (uint32_t)key;
  bits = (bits ^ bits >> 16) * 0x7feb352dU;
  bits = (bits ^ bits >> 15 ^ (uint32_t)(key >> 32)) * 0x846ca68bU;
  return bits ^ bits >> 16;
}

/* The parity of the common bits: of each nibble, and then their sum, which lands in the top bit. */
INLINE bool is_negative(uint32_t row, uint32_t column) {
  uint32_t bits = row & column;
  bits ^= bits >> 1;
  bits ^= bits >> 2;
  return (int32_t)((bits & 0x11111111U) * 0x88888888U) < 0;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define KERNELS(real)                                                                              \
  INLINE void draw_##real(cloud_sample own, const real *restrict from, real *restrict to,          \
                          uint32_t count, size_t stride) {                                         \
    real spread = (real)own.spread;                                                                \
    _Pragma("omp simd") for (uint32_t i = 0; i < count; i++) to[i * stride] =                      \
        from[i] + (is_negative(own.signs, label_of(own.key, i)) ? -spread : spread);               \
  }                                                                                                \
                                                                                                   \
  INLINE void step_##real(real *restrict centre, real *restrict average, const real *restrict by,  \
                          const uint32_t *restrict labels, size_t count, real pull) {              \
    _Pragma("omp simd") for (size_t i = 0; i < count; i++) {                                       \
      centre[i] += by[(int32_t)labels[i]];                                                         \
      average[i] += pull * (centre[i] - average[i]);                                               \
    }                                                                                              \
  }
KERNELS(float)
KERNELS(double)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A label's leading zeros are geometric, and its low bits fill in between them. */
static void draw_probe(const cloud_sample *sample, const field *part, const void *from,
                       void *values, size_t stride) {
  for (uint32_t i = 0; i < part->count; i++) {
    uint32_t label = label_of(sample->key, i);
    double size = (__builtin_clz(label | 1) + (label >> 1 & 0xffff) * 0x1p-16) / 2;
    field_write_real(part, values, i * stride,
                     type_read(part->type, from, i) + (label & 1 ? -size : size) * sample->spread);
  }
}

DSML_SIMD void cloud_draw(const cloud_sample *sample, const simulator *system, const void *cloud,
                          void *values, size_t stride) {
  const field *part = &system->fields[sample->field];
  size_t behind = sample->kind == CLOUD_FROM_AVERAGE ? system->state_bytes : 0;
  const void *from = (const char *)cloud + behind + part->offset;
  uint32_t count = (uint32_t)part->count;
  /* A constant stride makes the stores whole vectors. */
  if (sample->kind == CLOUD_PROBE)
    draw_probe(sample, part, from, values, stride);
  else if (part->type == DSML_F32 && stride == 1)
    draw_float(*sample, from, values, count, 1);
  else if (part->type == DSML_F32)
    draw_float(*sample, from, values, count, stride);
  else if (stride == 1)
    draw_double(*sample, from, values, count, 1);
  else
    draw_double(*sample, from, values, count, stride);
}

cloud_move *cloud_move_create(const simulator *system, const field *part, size_t samples) {
  uint32_t labels = 8; /* or more, so that a move is whole words */
  while (labels < samples)
    labels *= 2;
  cloud_move *self = allocate(1, sizeof *self + labels);
  self->state_bytes = system->state_bytes;
  self->offset = part->offset;
  self->count = part->count;
  self->is_single = part->type == DSML_F32;
  self->labels = labels;
  return self;
}

static void walsh_hadamard(double *values, size_t count) {
  for (size_t half = 1; half < count; half *= 2)
    for (size_t first = 0; first < count; first += 2 * half)
      for (size_t i = first; i < first + half; i++) {
        double other = values[i + half];
        values[i + half] = values[i] - other;
        values[i] += other;
      }
}

/* A step is mostly noise, to whose variance rounding to 8 bits adds about a part in 10,000. */
void cloud_move_plan(cloud_move *self, uint64_t key, double *weights, double pull, bool retreats) {
  walsh_hadamard(weights, self->labels);
  double largest = 0;
  for (size_t i = 0; i < self->labels; i++)
    largest = fmax(largest, fabs(weights[i]));
  self->unit = largest / INT8_MAX;
  for (size_t i = 0; i < self->labels; i++)
    self->table[i] = (int8_t)(self->unit > 0 ? round(weights[i] / largest * INT8_MAX) : 0);
  self->key = key;
  self->pull = pull;
  self->retreats = retreats;
  self->name_before = self->name;
  self->name = bytes_digest(0, self, cloud_move_bytes(self)) | 1;
}

DSML_SIMD void cloud_move_apply(const cloud_move *self, void *cloud) {
  size_t size = self->is_single ? sizeof(float) : sizeof(double);
  char *centre = (char *)cloud + self->offset, *average = centre + self->state_bytes;
  if (self->retreats)
    memcpy(centre, average, self->count * size);
  uint32_t last = 2 * self->labels - 1;
  void *steps = allocate((size_t)last + 1, size);
  field layout = {.type = self->is_single ? DSML_F32 : DSML_F64};
  for (size_t i = 0; i <= last; i++)
    field_write_real(&layout, steps, i,
                     (i < self->labels ? self->unit : -self->unit) * self->table[i & last / 2]);
  uint64_t key = self->key;
  for (size_t first = 0; first < self->count; first += BLOCK) {
    uint32_t labels[BLOCK];
#pragma omp simd
    for (uint32_t i = 0; i < BLOCK; i++)
      labels[i] = label_of(key, (uint32_t)first + i) & last;
    size_t count = smaller(BLOCK, self->count - first);
    void *own = centre + first * size, *behind = average + first * size;
    if (self->is_single)
      step_float(own, behind, steps, labels, count, (float)self->pull);
    else
      step_double(own, behind, steps, labels, count, self->pull);
  }
  free(steps);
}
