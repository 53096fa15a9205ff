#include "base/noise.h"

#include "base/memory.h"
#include "base/normal.h"
#include "base/pcg.h"

#include <dsml/system.h>
#include <stdlib.h>
#include <string.h>

/* Normals are made in tiles of this many pairs, which stay in the first-level cache. A tile is
 * flat, so the costly transform runs on full vectors however few streams there are. */
enum { TILE = 256, BLOCK = DSML_LANE_BLOCK, FEW_STREAMS = 6, MOST_AHEAD = 64 };

/* Loops over streams run on to the next whole block, and write as far. */
struct noise_workspace {
  uint64_t radial[TILE + 2 * BLOCK], angular[TILE + 2 * BLOCK];
  uint32_t radial_bits[TILE], angular_bits[TILE];
  float first[TILE + 2 * BLOCK], second[TILE + 2 * BLOCK];
  double ahead[MOST_AHEAD];
};
typedef struct noise_workspace workspace;

static void streams_create(noise_streams *streams, size_t count) {
  streams->state = allocate_aligned(count, sizeof(uint64_t));
  streams->increment = allocate_aligned(count, sizeof(uint64_t));
}

void noise_create(noise *self, size_t stride) {
  size_t padded = round_up(stride, BLOCK);
  *self = (noise){.stride = stride, .group = 1};
  self->keys = allocate_aligned(padded + BLOCK, sizeof *self->keys);
  self->seeds = allocate_aligned(padded, sizeof *self->seeds);
  self->spare = allocate_aligned(padded, sizeof *self->spare);
  self->workspace = allocate_aligned(1, sizeof(workspace));
  streams_create(&self->normal, padded);
  streams_create(&self->uniform, padded);
}

static void streams_destroy(noise_streams *streams) {
  free(streams->state);
  free(streams->increment);
  free(streams->values);
}

void noise_destroy(noise *self) {
  free(self->keys);
  free(self->seeds);
  free(self->spare);
  free(self->workspace);
  streams_destroy(&self->normal);
  streams_destroy(&self->uniform);
}

void noise_restart(noise *self, size_t group) {
  self->group = group;
  self->normal.seeded = self->uniform.seeded = self->has_spare = false;
  self->seeds_drawn = self->drawn = self->next = self->made = 0;
}

#define INLINE static inline __attribute__((always_inline))

INLINE void seed_streams(const uint64_t *restrict keys, uint64_t *restrict state,
                         uint64_t *restrict increment, size_t count, uint64_t kind) {
  for (size_t s = 0; s < count; s++) {
    pcg32 stream = pcg_from_key(key_child(keys[s], kind));
    state[s] = stream.state;
    increment[s] = stream.increment;
  }
}

/* Seeds on first use, and makes room for `rows`. */
INLINE double *prepare(noise *self, noise_streams *streams, uint64_t kind, size_t count,
                       size_t rows) {
  if (!streams->seeded) {
    seed_streams(self->keys, streams->state, streams->increment,
                 count < FEW_STREAMS ? count : round_up(count, BLOCK), kind);
    streams->seeded = true;
  }
  if (rows > streams->capacity || !streams->values) {
    free(streams->values);
    streams->values = allocate_aligned(rows * self->stride + BLOCK, sizeof(double));
    streams->capacity = rows;
  }
  return streams->values;
}

/* The generator's states for `pairs` pairs of one stream, `spacing` apart. It leaps four steps at a
 * time, so that no multiplication waits for another. */
INLINE uint64_t walk_one(uint64_t state, uint64_t increment, size_t pairs, size_t spacing,
                         uint64_t *restrict radial, uint64_t *restrict angular) {
  const uint64_t once = PCG_MULTIPLIER, twice = once * once;
  const uint64_t leap = increment * (once + 1), long_leap = leap * (twice + 1);
  size_t p = 0;
  for (; p + 1 < pairs; p += 2) {
    uint64_t later = state * twice + leap;
    radial[p * spacing] = state;
    angular[p * spacing] = state * once + increment;
    radial[(p + 1) * spacing] = later;
    angular[(p + 1) * spacing] = later * once + increment;
    state = state * (twice * twice) + long_leap;
  }
  if (p == pairs)
    return state;
  radial[p * spacing] = state;
  angular[p * spacing] = state * once + increment;
  return state * twice + leap;
}

/* The states for one pair of each of `count` streams. */
INLINE void walk_across(uint64_t *restrict state, const uint64_t *restrict increment, size_t count,
                        uint64_t *restrict radial, uint64_t *restrict angular) {
  for (size_t block = 0; block < count; block += BLOCK)
    for (size_t s = block; s < block + BLOCK; s++) {
      radial[s] = state[s];
      angular[s] = state[s] * PCG_MULTIPLIER + increment[s];
      state[s] = angular[s] * PCG_MULTIPLIER + increment[s];
    }
}

/* In three passes: as one, the chain of dependent operations outgrows the processor's window. */
INLINE void transform(workspace *tile, size_t count) {
  count = round_up(count, BLOCK);
  for (size_t i = 0; i < count; i++) {
    tile->radial_bits[i] = pcg_output(tile->radial[i]);
    tile->angular_bits[i] = pcg_output(tile->angular[i]);
  }
  for (size_t i = 0; i < count; i++)
    tile->first[i] = normal_radius_squared(tile->radial_bits[i]);
  for (size_t i = 0; i < count; i++) {
    normal_pair pair = normal_from_radius(tile->first[i], tile->angular_bits[i]);
    tile->first[i] = pair.first;
    tile->second[i] = pair.second;
  }
}

INLINE void spread_shared(const float *restrict values, size_t count, size_t group, size_t width,
                          double *restrict row) {
  typedef double four __attribute__((vector_size(32), aligned(8), may_alias));
  for (size_t s = 0; s < count; s++) {
    double value = values[s];
    for (size_t block = 0; block < (width < BLOCK ? 1 : group); block += BLOCK)
      for (size_t l = 0; l < width; l += 4)
        *(four *)(row + s * group + block + l) = (four){value, value, value, value};
  }
}

/* Writes one row. Whole blocks overrun to the right, where later writes or nothing follow. */
INLINE void spread(const float *restrict values, size_t count, size_t group, double *restrict row) {
  if (group == 1) {
    for (size_t block = 0; block < count; block += BLOCK)
      for (size_t s = 0; s < BLOCK; s++)
        row[block + s] = values[block + s];
    return;
  }
  if (group <= 4)
    spread_shared(values, count, group, 4, row);
  else if (group <= 12)
    spread_shared(values, count, group, 12, row);
  else
    spread_shared(values, count, group, BLOCK, row);
}

/* Fills `rows` plain values from one stream; an odd count wastes one. */
INLINE void fill_plain(workspace *tile, uint64_t *state, uint64_t increment, double *restrict out,
                       size_t rows) {
  for (size_t done = 0; done < rows; done += 2 * (size_t)TILE) {
    size_t count = smaller(rows - done, 2 * (size_t)TILE), pairs = (count + 1) / 2;
    *state = walk_one(*state, increment, pairs, 1, tile->radial, tile->angular);
    transform(tile, pairs);
    for (size_t p = 0; p < count / 2; p++) {
      out[done + 2 * p] = tile->first[p];
      out[done + 2 * p + 1] = tile->second[p];
    }
    if (count % 2)
      out[rows - 1] = tile->first[pairs - 1];
  }
}

/* A lone trajectory that draws a few at a time would leave the vectors empty, so as many are made
 * ahead as it has drawn. Lanes fill their vectors anyway, and measured no faster this way. */
INLINE void fill_one_lane(noise *self, double *restrict out, size_t rows) {
  workspace *tile = self->workspace;
  uint64_t *state = self->normal.state, increment = self->normal.increment[0];
  self->drawn += rows;
  for (size_t row = 0; row < rows;)
    if (self->next < self->made) {
      out[row++] = tile->ahead[self->next++];
    } else if (rows - row >= BLOCK) {
      size_t whole_pairs = (rows - row) / 2 * 2;
      fill_plain(tile, state, increment, out + row, whole_pairs);
      row += whole_pairs;
    } else {
      self->next = 0;
      self->made = smaller(round_up(self->drawn, 2), MOST_AHEAD);
      fill_plain(tile, state, increment, tile->ahead, self->made);
    }
}

/* Rows from `row` on, for the `count` streams from `first` on; count is at most TILE. */
INLINE void fill_lanes(noise *self, size_t first, size_t count, size_t row, size_t rows) {
  workspace *tile = self->workspace;
  uint64_t *state = self->normal.state + first, *increment = self->normal.increment + first;
  double *out = self->normal.values + first * self->group;
  size_t group = self->group, stride = self->stride;
  while (row < rows) {
    size_t pairs = (rows - row + 1) / 2;
    if (pairs * count > TILE)
      pairs = TILE / count;
    if (count < FEW_STREAMS)
      for (size_t s = 0; s < count; s++)
        state[s] =
            walk_one(state[s], increment[s], pairs, count, tile->radial + s, tile->angular + s);
    else
      for (size_t p = 0; p < pairs; p++)
        walk_across(state, increment, count, tile->radial + p * count, tile->angular + p * count);
    transform(tile, pairs * count);
    for (size_t p = 0; p < pairs; p++, row += 2) {
      spread(tile->first + p * count, count, group, out + row * stride);
      if (row + 1 < rows)
        spread(tile->second + p * count, count, group, out + (row + 1) * stride);
      else
        for (size_t s = 0; s < count; s += BLOCK)
          memcpy(self->spare + first + s, tile->second + p * count + s, BLOCK * sizeof(float));
    }
  }
}

DSML_SIMD const double *noise_normals(noise *self, size_t streams, size_t rows) {
  double *out = prepare(self, &self->normal, KIND_NORMAL, streams, rows);
  if (self->stride == 1)
    fill_one_lane(self, out, rows);
  if (self->stride == 1 || !rows)
    return out;
  size_t row = self->has_spare;
  if (row)
    spread(self->spare, streams, self->group, out);
  for (size_t first = 0; first < streams; first += TILE)
    fill_lanes(self, first, smaller(streams - first, TILE), row, rows);
  self->has_spare = (rows - row) % 2;
  return out;
}

DSML_SIMD const double *noise_uniforms(noise *self, size_t streams, size_t rows) {
  double *out = prepare(self, &self->uniform, KIND_UNIFORM, streams, rows);
  uint64_t *restrict state = self->uniform.state;
  const uint64_t *restrict increment = self->uniform.increment;
  for (size_t r = 0; r < rows; r++) {
    double *restrict row = out + r * self->stride;
    for (size_t s = 0; s < streams; s++) {
      pcg32 stream = {state[s], increment[s]};
      row[s] = pcg_uniform(&stream);
      state[s] = stream.state;
    }
    /* From the right, so that no value is overwritten before it is copied. */
    for (size_t s = self->group > 1 ? streams : 0; s-- > 0;) {
      double value = row[s];
      for (size_t l = 0; l < self->group; l++)
        row[s * self->group + l] = value;
    }
  }
  return out;
}

const uint64_t *noise_seeds(noise *self, size_t streams) {
  for (size_t lane = 0; lane < streams * self->group; lane++)
    self->seeds[lane] =
        key_child(key_child(self->keys[lane / self->group], KIND_SEED), self->seeds_drawn);
  self->seeds_drawn++;
  return self->seeds;
}

DSML_SIMD void normals_of_spans(noise *self, normal_span *spans, size_t count, double *values) {
  workspace *tile = self->workspace;
  for (size_t span = 0, done = 0; span < count;) {
    size_t filled = 0;
    while (span < count && filled < TILE) {
      pcg32 *stream = &spans[span].stream;
      size_t pairs = smaller(spans[span].pairs - done, TILE - filled);
      stream->state = walk_one(stream->state, stream->increment, pairs, 1, tile->radial + filled,
                               tile->angular + filled);
      filled += pairs;
      bool is_whole = done + pairs == spans[span].pairs;
      done = is_whole ? 0 : done + pairs;
      span += is_whole;
    }
    transform(tile, filled);
    for (size_t p = 0; p < round_up(filled, BLOCK); p++) {
      values[2 * p] = tile->first[p];
      values[2 * p + 1] = tile->second[p];
    }
    values += 2 * filled;
  }
}

DSML_SIMD void normals_fill(uint64_t key, double *values, size_t count) {
  workspace tile;
  /* The transform reads whole blocks. */
  size_t read = smaller(round_up(count, BLOCK), TILE) * sizeof(uint64_t);
  memset(tile.radial, 0, read);
  memset(tile.angular, 0, read);
  pcg32 stream = normal_stream(key);
  fill_plain(&tile, &stream.state, stream.increment, values, count);
}
