/* How coarse a model's outputs are, as far as its recent evaluations show it directly. */
#ifndef OPTIMISE_LOCAL_GRAIN_H
#define OPTIMISE_LOCAL_GRAIN_H

#include "optimise/points.h"

/* The last row with these values; NO_POINT if there is none. */
size_t recent_find(const point_table *recent, const void *values);
/* The place of its last digit, in decimal or as a float32; 0 if it has all those of a double. */
double grain_of_value(double value);

/* Below, a value is the loss, or in a fit a typical residual. This is its deviation from the digits
 * that some rows have been rounded to, or from the steps in which a residual has been seen to move,
 * as when it is a rounded output less the data; 0 if neither shows. */
double grain_of_rounding(const point_table *recent, const size_t *rows, size_t count);

/* Its deviation where the loss is about `loss`, from points that have been scored twice. Noise may
 * be a part of the loss, so a repeat at a far higher loss gives only a range. */
typedef struct {
  double least, most; /* 0 and infinite without any repeat */
  size_t alike;       /* the repeats at about that loss */
} repeat_noise;

repeat_noise grain_of_repeats(const point_table *recent, double loss);

#endif
