/* Random numbers for many trajectories at once. Each stream's values depend on its key alone: not
 * on its lane, its neighbours or how draws are grouped. */
#ifndef BASE_NOISE_H
#define BASE_NOISE_H

#include "base/pcg.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { KIND_NORMAL, KIND_UNIFORM, KIND_SEED };

/* The streams of one kind of draw. Kinds are apart, so that one's draws do not shift another's. */
typedef struct {
  uint64_t *state, *increment;
  bool seeded;
  double *values;
  size_t capacity; /* of values, in rows */
} noise_streams;

typedef struct {
  size_t stride;  /* of the output: 1, or whole lane blocks with at least one block to spare */
  size_t group;   /* adjacent lanes that share a stream */
  uint64_t *keys; /* one per stream; the caller fills them, then calls noise_restart */
  noise_streams normal, uniform;
  float *spare; /* normals come in pairs */
  bool has_spare;
  size_t drawn, next,
      made; /* with a stride of 1: normals so far, and the unused in the workspace */
  uint64_t *seeds, seeds_drawn;
  struct noise_workspace *workspace;
} noise;

void noise_create(noise *self, size_t stride);
void noise_destroy(noise *self);
void noise_restart(noise *self, size_t group);

/* `rows` values for each of the first `streams` streams, at [row * stride + lane]. The number of
 * streams may fall between restarts, but not rise. */
const double *noise_normals(noise *self, size_t streams, size_t rows);
const double *noise_uniforms(noise *self, size_t streams, size_t rows);
const uint64_t *noise_seeds(noise *self, size_t streams);

static inline pcg32 normal_stream(uint64_t key) {
  return pcg_from_key(key_child(key, KIND_NORMAL));
}

typedef struct {
  pcg32 stream;
  size_t pairs;
} normal_span;

enum { NORMAL_OVERRUN = 32 };

/* So many pairs of each stream, one stream after another, and up to that many values more of no
 * use. The streams move on. */
void normals_of_spans(noise *self, normal_span *spans, size_t count, double *values);
/* The first `count` normals of the stream `key`. */
void normals_fill(uint64_t key, double *values, size_t count);

#endif
