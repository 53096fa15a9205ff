#include "bayes/posterior/samples.h"

#include "base/moments.h"
#include "numerics/ranking.h"

#include <stdlib.h>

void samples_fill(sample_table into, const weighing *found, const draws *scored, uint64_t key) {
  const field *part = scored->prior->field;
  size_t *chosen = allocate(into.count, sizeof *chosen);
  void *values = allocate(1, part->bytes);
  bool has_any = found->effective > 0;
  if (has_any)
    weighing_resample(found, scored, key, chosen, into.count);
  for (size_t i = 0; i < into.count; i++) {
    if (has_any)
      prior_decode(scored->prior, draws_point(scored, chosen[i]), values);
    for (size_t j = 0; j < into.width; j++)
      into.values[i * into.width + j] = has_any ? type_read(part->type, values, j) : NAN;
    into.losses[i] = has_any ? scored->items[chosen[i]].loss : NAN;
  }
  free(values);
  free(chosen);
}

credible_interval samples_interval(sample_table self, size_t column) {
  size_t n = self.count, tail = n / 40; /* 2.5% */
  double *values = allocate(n, sizeof *values);
  ranked *order = allocate(n, sizeof *order);
  moments all = {0};
  for (size_t i = 0; i < n; i++)
    moments_add(&all, values[i] = self.values[i * self.width + column]);
  rank_losses(values, n, order);
  credible_interval found = {order[n / 2].loss, order[tail].loss, order[n - 1 - tail].loss,
                             moments_mean(&all), sqrt(all.squares / (double)(n - 1))};
  free(order);
  free(values);
  return found;
}
