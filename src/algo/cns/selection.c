#include "algo/cns/selection.h"

#include "algo/cns/algebra.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

static int compare(const void *left, const void *right) {
  const ranked *a = left, *b = right;
  if (a->loss != b->loss)
    return a->loss < b->loss ? -1 : 1;
  return a->sample < b->sample ? -1 : 1;
}

void rank_losses(const double *losses, size_t count, ranked *order) {
  /* Counting has no branch to mispredict, and beats sorting in a batch of the usual size. */
  enum { FEW = 48 };
  for (size_t i = 0; i < count; i++) {
    size_t position = count <= FEW ? 0 : i;
    for (size_t j = 0; count <= FEW && j < count; j++)
      position += (losses[j] < losses[i]) | ((losses[j] == losses[i]) & (j < i));
    order[position] = (ranked){losses[i], i};
  }
  if (count > FEW)
    qsort(order, count, sizeof *order, compare);
}

static size_t end_of_tie(const ranked *order, size_t first, size_t count) {
  size_t end = first + 1;
  while (end < count && order[end].loss == order[first].loss)
    end++;
  return end;
}

static void replace_by_centred_ranks(double *values, size_t count) {
  ranked *order = allocate(count, sizeof *order);
  rank_losses(values, count, order);
  for (size_t first = 0, end; first < count; first = end) {
    end = end_of_tie(order, first, count);
    for (size_t i = first; i < end; i++)
      values[order[i].sample] = (double)(first + end) - (double)count;
  }
  free(order);
}

double rank_correlation(double *a, double *b, size_t count) {
  replace_by_centred_ranks(a, count);
  replace_by_centred_ranks(b, count);
  double spread = sqrt(dot(a, a, count) * dot(b, b, count));
  return spread > 0 ? dot(a, b, count) / spread : 0;
}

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
  double unit = self->rule == UPDATE_ZSCORE ? sqrt(dot(utility, utility, self->count) / count) : 1;
  scale(utility, unit > 0 ? -self->rate / (unit * count) : 0, self->count);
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
