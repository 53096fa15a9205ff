/* Measures each constrained output's scale, so that no constraint is judged in the output's units.
 *
 * The scale is how much the output changes near the best point, over a step as long as the search's
 * first, or as that point's own size where this is less. A few points give their median. It is
 * measured again as the best point moves, since a poor start may overstate it by far. */
#ifndef OPTIMISE_OUTPUT_SCALES_H
#define OPTIMISE_OUTPUT_SCALES_H

#include "optimise/points.h"

typedef struct {
  const search_settings *settings;
  point_table best; /* one point, or none */
  double *place;    /* the numbers of the best point when it last moved far */
  double *outputs;  /* for each, what it keeps */
} output_scales;

void output_scales_create(output_scales *self, const search_settings *settings);
void output_scales_destroy(output_scales *self);
void output_scales_bind(output_scales *self, archive *store);
/* Returns whether a scale has changed, and with it the standing of points. */
bool output_scales_take(output_scales *self, const point_table *scored, bool is_noisy);

#endif
