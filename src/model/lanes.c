/* Moving states into, between and out of lanes. */
#include "model/workspace.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))

/* Instantiates BODY with `size` a constant, so that its memcpy calls become single moves. */
#define WITH_SIZE_OF(type, body)                                                                   \
  do {                                                                                             \
    if ((type) == DSML_F64 || (type) == DSML_I64) {                                                \
      const size_t size = 8;                                                                       \
      body;                                                                                        \
    } else if ((type) != DSML_U8) {                                                                \
      const size_t size = 4;                                                                       \
      body;                                                                                        \
    } else {                                                                                       \
      const size_t size = 1;                                                                       \
      body;                                                                                        \
    }                                                                                              \
  } while (0)

INLINE void fill(char *restrict to, const char *restrict from, size_t count, size_t lanes,
                 size_t stride, size_t size) {
  for (size_t i = 0; i < count; i++)
    for (size_t block = 0; block < lanes; block += DSML_LANE_BLOCK)
      for (size_t l = 0; l < DSML_LANE_BLOCK; l++)
        memcpy(to + (i * stride + block + l) * size, from + i * size, size);
}

DSML_SIMD void lanes_fill(const workspace *self, lane_states *to, size_t lanes, const void *state) {
  if (self->stride == 1) {
    memcpy(to->bytes, state, self->system->state_bytes);
    return;
  }
  for (size_t f = 0; f < self->system->lane_fields; f++) {
    const field *part = &self->system->fields[f];
    const char *from = (const char *)state + part->offset;
    WITH_SIZE_OF(part->type, fill(to->fields[f], from, part->count, lanes, self->stride, size));
  }
}

/* Spacings are in bytes: between values, then between lanes. */
INLINE void transpose(char *restrict to, size_t to_value, size_t to_lane, const char *restrict from,
                      size_t from_value, size_t from_lane, size_t count, size_t lanes,
                      size_t size) {
  for (size_t i = 0; i < count; i++)
    for (size_t l = 0; l < lanes; l++)
      memcpy(to + i * to_value + l * to_lane, from + i * from_value + l * from_lane, size);
}

void lanes_set_field(const workspace *self, lane_states *to, size_t lanes, size_t index,
                     const void *values, size_t spacing) {
  const field *part = &self->system->fields[index];
  if (self->stride == 1)
    memcpy(to->fields[index], values, part->bytes);
  else
    WITH_SIZE_OF(part->type, transpose(to->fields[index], self->stride * size, size, values, size,
                                       spacing, part->count, lanes, size));
}

void lanes_extract(const workspace *self, const lane_states *from, size_t lanes, void *states) {
  size_t spacing = self->system->state_bytes;
  if (self->stride == 1) {
    memcpy(states, from->bytes, spacing);
    return;
  }
  for (size_t f = 0; f < self->system->lane_fields; f++) {
    const field *part = &self->system->fields[f];
    WITH_SIZE_OF(part->type,
                 transpose((char *)states + part->offset, size, spacing, from->fields[f],
                           self->stride * size, size, part->count, lanes, size));
  }
}

/* Whole blocks overrun to the right, into the next copy's place or the stride's spare block. */
INLINE void repeat(char *restrict to, const char *restrict from, size_t count, size_t lanes,
                   size_t copies, size_t stride, size_t size) {
  for (size_t i = 0; i < count; i++)
    for (size_t copy = 0; copy < copies; copy++)
      for (size_t block = 0; block < lanes; block += DSML_LANE_BLOCK)
        memcpy(to + (i * stride + copy * lanes + block) * size, from + (i * stride + block) * size,
               DSML_LANE_BLOCK * size);
}

DSML_SIMD void lanes_repeat(const workspace *self, const lane_states *from, size_t lanes,
                            size_t copies, lane_states *to) {
  if (self->stride == 1) {
    memcpy(to->bytes, from->bytes, self->system->state_bytes);
    return;
  }
  for (size_t f = 0; f < self->system->lane_fields; f++) {
    const field *part = &self->system->fields[f];
    WITH_SIZE_OF(part->type, repeat(to->fields[f], from->fields[f], part->count, lanes, copies,
                                    self->stride, size));
  }
}
