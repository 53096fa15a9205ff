/* Box and Muller's transform without branches or libm, so that it vectorises and gives the same
 * bits on every instruction set. Single precision doubles the lanes; the error is about 1e-6, and
 * the largest value is sqrt(66 ln 2) = 6.76. */
#ifndef BASE_NORMAL_H
#define BASE_NORMAL_H

#include "base/pcg.h"

#include <math.h>
#include <stdint.h>

typedef struct {
  float first, second;
} normal_pair;

typedef union {
  uint32_t bits;
  float value;
} float_bits;

/* -2 ln((bits + 1/2) / 2^32) */
static inline float normal_radius_squared(uint32_t bits) {
  const uint32_t root_half = 0x3f3504f3, mantissa = 0x7fffff;
  /* Converted in halves, since most instruction sets only convert signed integers. */
  float_bits u = {.value = (float)(int32_t)(bits >> 16) * 0x1p-16F +
                           ((float)(int32_t)(bits & 0xffff) + 0.5F) * 0x1p-32F};
  /* u = m * 2^exponent with m within a factor sqrt 2 of 1; ln m = 2 atanh((m - 1) / (m + 1)). */
  uint32_t shifted = u.bits + (0x3f800000 - root_half);
  float exponent = (float)((int32_t)(shifted >> 23) - 127);
  float_bits m = {.bits = (shifted & mantissa) + root_half};
  float s = (m.value - 1) / (m.value + 1), s2 = s * s;
  float series = (4 + s2 * (4.0F / 3)) + s2 * s2 * (4.0F / 5 + s2 * (4.0F / 7));
  return fabsf(exponent * 1.38629436F + s * series);
}

static inline normal_pair normal_from_radius(float radius_squared, uint32_t angular) {
  float radius = sqrtf(radius_squared);
  /* An angle within pi/4 of zero, where Taylor series are short. Two more bits reflect it onto the
   * other three quarters of the circle. */
  float x = ((float)((int32_t)(angular >> 8) - (1 << 23)) + 0.5F) * (0.785398163F * 0x1p-23F);
  float x2 = x * x;
  float_bits sine = {.value = x + x * x2 * (-1.0F / 6 + x2 * (1.0F / 120 + x2 * (-1.0F / 5040)))};
  float_bits cosine = {
      .value = 1 + x2 * (-0.5F + x2 * (1.0F / 24 + x2 * (-1.0F / 720 + x2 * (1.0F / 40320))))};
  cosine.bits ^= angular << 31;
  uint32_t swap = (sine.bits ^ cosine.bits) & -((angular >> 1) & 1);
  sine.bits ^= swap;
  cosine.bits ^= swap;
  return (normal_pair){radius * cosine.value, radius * sine.value};
}

static inline normal_pair normal_from_bits(uint32_t radial, uint32_t angular) {
  return normal_from_radius(normal_radius_squared(radial), angular);
}

/* One at a time, from two outputs. */
static inline double pcg_normal(pcg32 *stream) {
  uint32_t bits = pcg_next(stream);
  return normal_from_bits(bits, pcg_next(stream)).first;
}

#endif
