#include "numerics/ranking.h"

#include "base/memory.h"
#include "numerics/algebra.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Counting has no branch to mispredict, and beats sorting in a batch of the usual size. */
static void rank_by_counting(const double *losses, size_t count, ranked *order) {
  for (size_t i = 0; i < count; i++) {
    size_t position = 0;
    for (size_t j = 0; j < count; j++)
      position += (losses[j] < losses[i]) | ((losses[j] == losses[i]) & (j < i));
    order[position] = (ranked){losses[i], i};
  }
}

/* Nor has this, where the compiler selects the pointer. Ties go to the left half. */
static void merge(const ranked *left, const ranked *middle, const ranked *end, ranked *to) {
  const ranked *right = middle;
  while (left < middle && right < end) {
    bool takes_right = right->loss < left->loss;
    *to++ = left[takes_right * (right - left)];
    right += takes_right;
    left += !takes_right;
  }
  to = mempcpy(to, left, (size_t)(middle - left) * sizeof *to);
  memcpy(to, right, (size_t)(end - right) * sizeof *to);
}

void rank_losses(const double *losses, size_t count, ranked *order) {
  enum { FEW = 48 };
  if (count <= FEW) {
    rank_by_counting(losses, count, order);
    return;
  }
  ranked *spare = reallocate(NULL, count, sizeof *spare), *from = order, *to = spare;
  for (size_t i = 0; i < count; i++)
    order[i] = (ranked){losses[i], i};
  for (size_t run = 1; run < count; run *= 2) {
    for (size_t first = 0; first < count; first += 2 * run)
      merge(from + first, from + smaller(first + run, count),
            from + smaller(first + 2 * run, count), to + first);
    ranked *merged = to;
    to = from;
    from = merged;
  }
  memmove(order, from, count * sizeof *order);
  free(spare);
}

static bool is_after(ranked a, ranked b) {
  return a.loss != b.loss ? !(a.loss < b.loss) : a.sample >= b.sample;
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
