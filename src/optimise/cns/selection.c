#include "optimise/cns/selection.h"

#include "base/memory.h"
#include "numerics/algebra.h"

#include <math.h>
#include <stdlib.h>

void selection_destroy(selection *self) {
  free(self->order);
  free(self->utilities);
  free(self->weights);
  free(self->by_position);
}

static void resize(selection *self, size_t count) {
  selection_destroy(self);
  self->count = count;
  self->order = allocate(count, sizeof *self->order);
  self->utilities = allocate(count, sizeof(double));
  self->weights = allocate(count, sizeof(double));
  double *utility = self->by_position = allocate(count, sizeof(double));
  double positive = 0, negative = 0, squares = 0;
  for (size_t i = 0; i < count; i++) {
    utility[i] = log((double)(count + 1) / (double)(2 * i + 2));
    *(utility[i] > 0 ? &positive : &negative) += fabs(utility[i]);
  }
  for (size_t i = 0; i < count; i++) {
    utility[i] /= utility[i] > 0 ? positive : negative;
    squares += utility[i] > 0 ? utility[i] * utility[i] : 0;
  }
  self->mass = 1 / squares;
}

/* Tied samples share alike, so that a plateau favours no direction. */
static void weigh_ranks(selection *self) {
  for (size_t first = 0, end; first < self->count; first = end) {
    end = end_of_tie(self->order, first, self->count);
    double utility = 0, weight = 0, share = 1 / (double)(end - first);
    for (size_t i = first; i < end; i++) {
      utility += self->by_position[i];
      weight += self->by_position[i] > 0 ? self->by_position[i] : 0;
    }
    for (size_t i = first; i < end; i++) {
      self->utilities[self->order[i].sample] = share * utility;
      self->weights[self->order[i].sample] = share * weight;
    }
  }
}

/* A sample that failed counts as the worst that did not. */
static void weigh_losses(selection *self) {
  double count = (double)self->count, mean = 0, worst = 0, *utility = self->utilities;
  for (size_t i = 0; i < self->count; i++) {
    worst = isfinite(self->order[i].loss) ? self->order[i].loss : worst;
    utility[self->order[i].sample] = worst;
    mean += worst / count;
  }
  for (size_t i = 0; self->rule != UPDATE_RAW && i < self->count; i++)
    utility[i] -= mean;
  scale(utility, -self->rate / count, self->count);
}

void selection_weigh(selection *self, const double *losses, size_t count) {
  if (count != self->count)
    resize(self, count);
  rank_losses(losses, count, self->order);
  if (self->rule == UPDATE_RANK)
    weigh_ranks(self);
  else
    weigh_losses(self);
}
