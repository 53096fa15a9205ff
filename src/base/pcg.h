/* PCG32 (XSH RR 64/32), from M. E. O'Neill, "PCG: A Family of Simple Fast Space-Efficient
 * Statistically Good Algorithms for Random Number Generation", 2014:
 *
 *   output = rotate_right_32(((state >> 18) ^ state) >> 27, state >> 59)
 *   state  = state * 6364136223846793005 + increment          (increment is odd)
 *
 * Check value: seeded with 42 on sequence 54, the first output is 0xa15c02b7.
 *
 * A stream is named by a key, and keys form a tree: seed, round, purpose, candidate, future. */
#ifndef BASE_PCG_H
#define BASE_PCG_H

#include <stdint.h>

#define PCG_MULTIPLIER UINT64_C(6364136223846793005)

typedef struct {
  uint64_t state, increment;
} pcg32;

static inline uint32_t pcg_output(uint64_t state) {
  uint32_t folded = (uint32_t)(((state >> 18) ^ state) >> 27), turn = (uint32_t)(state >> 59);
  return (folded >> turn) | (folded << (-turn & 31));
}

static inline uint32_t pcg_next(pcg32 *stream) {
  uint64_t state = stream->state;
  stream->state = state * PCG_MULTIPLIER + stream->increment;
  return pcg_output(state);
}

/* The key of a node's child: output `index` of SplitMix64 (Steele, Lea and Flood, 2014). */
static inline uint64_t key_child(uint64_t key, uint64_t index) {
  uint64_t mixed = key + (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
  mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
  mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
  return mixed ^ (mixed >> 31);
}

/* Both words are hashed: streams that differ only in the increment are correlated. */
static inline pcg32 pcg_from_key(uint64_t key) {
  return (pcg32){key_child(key, 0), key_child(key, 1) | 1};
}

/* In (0, 1), from two outputs. */
static inline double uniform_from_bits(uint32_t high, uint32_t low) {
  union {
    uint64_t bits;
    double value;
  } in_one_to_two = {UINT64_C(0x3ff) << 52 | (uint64_t)high << 20 | low >> 12};
  return (in_one_to_two.value - 1) + 0x1p-53;
}

static inline double pcg_uniform(pcg32 *stream) {
  uint32_t high = pcg_next(stream);
  return uniform_from_bits(high, pcg_next(stream));
}

#endif
