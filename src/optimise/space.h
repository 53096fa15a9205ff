/* What is searched: one field of the state, whose values have kinds and bounds. Families work in
 * unbounded search coordinates, and the space maps those to the user's. */
#ifndef OPTIMISE_SPACE_H
#define OPTIMISE_SPACE_H

#include "algorithm/algorithm.h"
#include "space/axis.h"

#include <float.h>

/* The numbers and the choices are the two factors of the distribution. */
enum { NUMBERS, CHOICES, FACTORS };

typedef struct {
  int field_index;
  const field *field;
  size_t counts[FACTORS], dimension; /* their sum leaves out what is held still */
  axis *axes;
  size_t *choice_positions, *choice_counts;
  double *start[FACTORS], *spread; /* in search coordinates */
  double *first_spread;            /* less than `spread` where bounds only stand for no limit */
  double *sizes;                   /* per number, the size that its start suggests; at most 1 */
  bool *is_open;      /* per number, whether the job gives it neither a sigma nor two bounds */
  void *start_values; /* as the field holds them, with those that are held still */
  bool has_own_start; /* whether the job says where to begin */
  size_t stepped;     /* numbers on a grid */
  double points;      /* how many there are; infinite with a real coordinate or without a bound */
  bool plain;         /* whether a point is the field's own bytes */
  /* The named parameters, if any of them has a condition; otherwise NULL. */
  const parameter *conditional;
  struct branch *branches; /* see branches.h */
} search_space;

/* Reads cns.field; -1 if that is bad. */
int space_choose_field(const simulator *system, options *job);
/* Reads cns.field, the cns keys that give a value per coordinate, and the named parameters. */
bool space_read(search_space *self, algorithm_setup *setup, error *err);
/* The memory that reading takes for each value of the field. */
enum { SPACE_BYTES_PER_VALUE = sizeof(axis) + 11 * sizeof(double) };
void space_destroy(search_space *self);

/* The numbers that are on no grid. */
static inline size_t space_reals(const search_space *self) {
  return self->counts[NUMBERS] - self->stepped;
}

static inline bool space_is_all_real(const search_space *self) {
  return space_reals(self) == self->dimension;
}

/* The relative round-off of a value. */
static inline double space_precision(const search_space *self) {
  return self->field->type == DSML_F32 ? FLT_EPSILON : DBL_EPSILON;
}

/* A number on the search's scale, but without the bend at a bound. */
static inline double space_on_own_scale(const search_space *self, const axis *along,
                                        const void *values) {
  double value = type_read(self->field->type, values, along->position);
  return along->is_log ? log(value) : value;
}

/* The place in the field of a coordinate, counting the numbers and then the choices. */
static inline size_t space_position(const search_space *self, size_t coordinate) {
  size_t numbers = self->counts[NUMBERS];
  return coordinate < numbers ? self->axes[coordinate].position
                              : self->choice_positions[coordinate - numbers];
}

/* Whether the value at a position of the field matters, given the field's values. */
static inline bool space_is_active(const search_space *self, size_t position, const void *values) {
  return !self->conditional ||
         parameter_is_active(&self->conditional[position], self->field->type, values);
}

/* Whether every number has two bounds, or a period. */
bool space_is_boxed(const search_space *self);
/* Gives each inactive value its start, so that points that differ only in those are one. */
void space_reset_inactive(const search_space *self, void *values);
/* Writes one number into the field's values. */
void space_write(const search_space *self, const axis *along, double value, void *values);
/* Writes the nearest number to one of `from`'s plus an offset on its own scale. */
void space_move(const search_space *self, const axis *along, const void *from, double offset,
                void *values);
/* Writes the field for a point, with its inactive values reset. */
void space_decode(const search_space *self, const double *numbers, const double *choices,
                  void *values);
/* The search coordinates of a field's values. */
void space_encode(const search_space *self, const void *values, double *numbers, double *choices);
/* The least deviation of a number on a grid, in steps. There about one sample in ten has some
 * number a step off its centre's. */
double space_floor(const search_space *self);
/* The factors that bring deviations within their limits; false if all are 1. */
bool space_limit(const search_space *self, const double *centre, const double *spread,
                 double *factors);

#endif
