#include "optimise/cns/effort.h"

#include "numerics/ranking.h"

#include <stdlib.h>

/* Our own: the shares of the ranks' variance that are not noise, at which the effort doubles, the
 * search widens and the effort halves. Noise that grows with the loss blurs the ranking at any
 * width, and under it a search shrinks before it arrives, so widening comes first. */
static const double swamped = 0.3, blurred = 0.6, clear = 0.75;
enum { ENOUGH_GENERATIONS = 5, ENOUGH_SAMPLES = 50 };
enum { AGES = 16 }; /* older samples count as one age */

static bool level_is_allowed(int64_t level, const search_settings *settings) {
  return level >= 0 && level < 32 && INT64_C(1) << level <= settings->max_effort;
}

void effort_bind(effort *self, archive *store, const search_settings *settings) {
  ARCHIVE_MEMBERS(store, "cns/effort", MEMBER(self, level), MEMBER(self, generations),
                  MEMBER(self, samples), MEMBER(self, agreement));
  if (!level_is_allowed(self->level, settings))
    archive_reject(store, "cns/effort/level");
}

generation_size effort_size(const effort *self, const search_settings *settings, size_t samples) {
  generation_size size = {samples, (size_t)settings->rollouts};
  size_t most_cells = self->level ? MOST_CELL_VALUES / (1 + settings->outputs_told) : 0;
  for (int64_t level = 0; level < self->level && 2 * size.samples * size.rollouts <= most_cells;
       level++)
    if (level % 2 == 0 && 2 * size.samples <= settings->max_samples)
      size.samples *= 2;
    else
      size.rollouts *= 2;
  return size;
}

static size_t age_of(int64_t drawn_in, int64_t now) {
  return smaller((size_t)(now - drawn_in), AGES - 1);
}

void rank_within_ages(double *losses, const int64_t *drawn_in, size_t count, int64_t now) {
  ranked *order = allocate(count, sizeof *order);
  rank_losses(losses, count, order);
  double all[AGES] = {0}, below[AGES] = {0};
  for (size_t i = 0; i < count; i++)
    all[age_of(drawn_in[i], now)]++;
  for (size_t first = 0, end; first < count && isfinite(order[first].loss); first = end) {
    double tied[AGES] = {0};
    end = end_of_tie(order, first, count);
    for (size_t i = first; i < end; i++)
      tied[age_of(drawn_in[order[i].sample], now)]++;
    for (size_t i = first; i < end; i++) {
      size_t age = age_of(drawn_in[order[i].sample], now);
      losses[order[i].sample] = (below[age] + tied[age] / 2) / all[age];
    }
    for (size_t age = 0; age < AGES; age++)
      below[age] += tied[age];
  }
  free(order);
}

/* The rank correlation of the halves, over the `count` samples that have both. */
static double correlate_halves(point_rows generation, int64_t now, size_t *count) {
  const point_table *points = generation.table;
  double *even = allocate(2 * generation.count, sizeof *even), *odd = even + generation.count;
  int64_t *drawn_in = allocate(generation.count, sizeof *drawn_in);
  for (size_t row = generation.first; row < generation.first + generation.count; row++)
    if (!isnan(points->halves[2 * row + 1])) {
      even[*count] = points->halves[2 * row];
      odd[*count] = points->halves[2 * row + 1];
      drawn_in[(*count)++] = points->generations[row];
    }
  if (points->settings->slots) {
    rank_within_ages(even, drawn_in, *count, now);
    rank_within_ages(odd, drawn_in, *count, now);
  }
  double correlation = *count ? rank_correlation(even, odd, *count) : 0;
  free(drawn_in);
  free(even);
  return correlation;
}

bool effort_observe(effort *self, point_rows generation, int64_t now, bool by_single_rollouts) {
  size_t count = 0;
  double of_half = correlate_halves(generation, now, &count);
  /* Spearman and Brown's formula, made odd so that pure noise averages 0. */
  double reliability = by_single_rollouts ? of_half : 2 * of_half / (1 + fabs(of_half));
  self->agreement += (double)count * reliability;
  self->samples += (int64_t)count;
  self->generations += count > 0;
  if (self->generations < ENOUGH_GENERATIONS || self->samples < ENOUGH_SAMPLES)
    return false;
  double mean = self->agreement / (double)self->samples;
  int64_t level = self->level + (mean < swamped) - (mean > clear);
  *self =
      (effort){.level = level_is_allowed(level, generation.table->settings) ? level : self->level};
  return mean < blurred;
}
