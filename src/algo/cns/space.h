/* What is searched: one field of the state, whose values have kinds and bounds. Families work in
 * unbounded search coordinates, and the space maps those to the user's. */
#ifndef CNS_SPACE_H
#define CNS_SPACE_H

#include "algo/algorithm.h"

/* A real, log or integer value of the field. */
typedef struct {
  size_t position; /* in the field */
  dsml_kind kind;
  double lower, upper; /* the user's */
  double low, high;    /* the same on the search's scale */
  double margin;       /* how far from a bound the map starts to bend */
} axis;

/* The numbers and the choices are the two factors of the distribution. */
enum { NUMBERS, CHOICES, FACTORS };

typedef struct {
  int field_index;
  const field *field;
  size_t counts[FACTORS];
  axis *axes;
  size_t *choice_positions, *choice_counts;
  double *start[FACTORS], *spread; /* in search coordinates */
  size_t integers;
  double points; /* how many there are; infinite with a real coordinate or without a bound */
  bool plain;    /* whether a point is the field's own bytes */
} search_space;

/* Reads cns.field, the cns keys that give a value per coordinate, and the named parameters. */
bool space_read(search_space *self, algorithm_setup *setup, error *err);
void space_destroy(search_space *self);

/* From a search coordinate to the user's, always within the bounds, and back. */
double axis_value(const axis *self, double coordinate);
double axis_coordinate(const axis *self, double value);
/* Writes the field for a point. */
void space_decode(const search_space *self, const double *numbers, const double *choices,
                  void *values);
/* The search coordinates of a field's values. */
void space_encode(const search_space *self, const void *values, double *numbers, double *choices);
/* Those of a point of a finite space, by its number. */
void space_point(const search_space *self, uint64_t number, double *numbers, double *choices);
/* The factors that bring deviations within their limits; false if all are 1. */
bool space_limit(const search_space *self, const double *spread, double *factors);

#endif
