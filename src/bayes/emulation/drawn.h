/* Points that have been drawn, and cost no evaluation. */
#ifndef BAYES_EMULATION_DRAWN_H
#define BAYES_EMULATION_DRAWN_H

#include "bayes/posterior/prior.h"

typedef struct {
  size_t count;
  double *points, *log_priors, *log_sources; /* the last is the density that they were drawn by */
} drawn_points;

/* With room for so many. */
drawn_points drawn_create(size_t count, size_t dimension);
void drawn_keep(drawn_points *to, const drawn_points *from, size_t index, size_t dimension);
void drawn_destroy(drawn_points *self);
/* Fills their log priors. */
bool drawn_consult(drawn_points *self, const prior *before, error *err);

#endif
