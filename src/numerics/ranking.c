#include "numerics/ranking.h"

#include "base/memory.h"
#include "numerics/algebra.h"

#include <math.h>
#include <stdint.h>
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

static bool is_after(ranked a, ranked b) {
  return compare(&a, &b) > 0;
}

/* Puts an item in place of the worst of a heap, which is its first. */
static void replace_worst(ranked *heap, size_t count, ranked item) {
  size_t place = 0;
  for (size_t child = 1; child < count; place = child, child = 2 * place + 1) {
    child += child + 1 < count && is_after(heap[child + 1], heap[child]);
    if (!is_after(heap[child], item))
      break;
    heap[place] = heap[child];
  }
  heap[place] = item;
}

size_t rank_least(const double *losses, size_t count, size_t most, ranked *order) {
  most = smaller(most, count);
  for (size_t i = 0; i < most; i++)
    order[i] = (ranked){INFINITY, SIZE_MAX};
  for (size_t i = 0; most && i < count; i++)
    if (i < most || losses[i] < order->loss)
      replace_worst(order, most, (ranked){losses[i], i});
  for (size_t left = most; left-- > 1;) {
    ranked worst = *order;
    replace_worst(order, left, order[left]);
    order[left] = worst;
  }
  return most;
}

size_t end_of_tie(const ranked *order, size_t first, size_t count) {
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
