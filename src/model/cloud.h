/* Large points that are made where they are scored. A cloud is two states, one after the other: a
 * centre, and the average of its recent places. A sample adds +-spread to each value of one field.
 *
 * A generation's key gives each value a random label of m + 1 bits, and sample k < 2^m has there
 * the sign of Hadamard's matrix at (2^m + k, label). So any two signs of a sample, or of a value,
 * are independent, and a weighted sum of all samples depends on the label alone: it is the
 * Walsh-Hadamard transform of the weights. A step is thus a short table, and takes one pass over
 * the field however many samples there are. Every rank takes it for itself, to the same bits. */
#ifndef MODEL_CLOUD_H
#define MODEL_CLOUD_H

#include "model/simulator.h"

/* A probe adds to the centre a multiple of the spread that differs from value to value, with about
 * Laplace's distribution and a deviation of 1. It has no part in a step. */
enum { CLOUD_FROM_CENTRE, CLOUD_FROM_AVERAGE, CLOUD_PROBE };

/* Both structs travel as they are. */
typedef struct {
  uint64_t key;
  uint32_t signs; /* the row of Hadamard's matrix */
  int16_t field, kind;
  double spread;
} cloud_sample;

/* How a cloud came from the one before. Clouds of one name are the same; none has the name 0. */
typedef struct {
  uint64_t name, name_before, key;
  uint64_t state_bytes, offset, count; /* of the field */
  uint32_t is_single, labels;          /* the latter is 2^m */
  uint64_t retreats;                   /* whether the centre first goes back to the average */
  double unit, pull; /* of the table; the share of the way that the average goes */
  int8_t table[];    /* the step of a value with each label below 2^m */
} cloud_move;

static inline size_t cloud_move_bytes(const cloud_move *self) {
  return sizeof *self + self->labels;
}

/* One that leads from no other cloud, with room for so many samples. The caller frees it. */
cloud_move *cloud_move_create(const simulator *system, const field *part, size_t samples);
/* Plans the step that is the sum of each sample's signs times its weight, and names where that
 * leads. There is a weight for each of `labels` samples, and they are overwritten. */
void cloud_move_plan(cloud_move *self, uint64_t key, double *weights, double pull, bool retreats);
void cloud_move_apply(const cloud_move *self, void *cloud);

/* Writes the sample's field, with its values `stride` apart. */
void cloud_draw(const cloud_sample *sample, const simulator *system, const void *cloud,
                void *values, size_t stride);

#endif
