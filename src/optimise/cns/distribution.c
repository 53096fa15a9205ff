#include "optimise/cns/distribution.h"

#include "base/pcg.h"
#include "numerics/algebra.h"
#include "optimise/cns/inactive.h"
#include "optimise/cns/integers.h"

#include <stdlib.h>
#include <string.h>

double distribution_bytes(const search_settings *settings, double samples) {
  double bytes = 0;
  for (int f = 0; f < FACTORS; f++)
    if (settings->families[f])
      bytes += settings->families[f]->bytes(&settings->requests[f], samples);
  return bytes;
}

void distribution_create(distribution *self, const search_settings *settings) {
  const size_t *counts = settings->space.counts;
  *self = (distribution){settings, .stretch = allocate(counts[NUMBERS], sizeof(double))};
  for (int f = 0; f < FACTORS; f++) {
    self->centre[f] = allocate(counts[f], sizeof(double));
    self->spread[f] = allocate(counts[f], sizeof(double));
    if (settings->families[f])
      self->factors[f] = settings->families[f]->create(&settings->requests[f]);
  }
}

void distribution_destroy(distribution *self) {
  for (int f = 0; f < FACTORS; f++) {
    if (self->factors[f])
      self->settings->families[f]->destroy(self->factors[f]);
    free(self->centre[f]);
    free(self->spread[f]);
  }
  free(self->stretch);
}

static void locate(distribution *self) {
  for (int f = 0; f < FACTORS; f++)
    if (self->factors[f])
      self->settings->families[f]->locate(self->factors[f], self->centre[f], self->spread[f]);
}

static void stretch(distribution *self) {
  self->settings->families[NUMBERS]->stretch(self->factors[NUMBERS], self->stretch);
  locate(self);
}

static void settle(distribution *self) {
  locate(self);
  if (space_limit(&self->settings->space, self->centre[NUMBERS], self->spread[NUMBERS],
                  self->stretch))
    stretch(self);
}

/* For a run that has stored no family's own parameters. */
static void begin_from_moments(distribution *self, archive *store) {
  const search_space *space = &self->settings->space;
  double *mean = self->centre[NUMBERS], *spread = self->spread[NUMBERS];
  archive_reals(store, "cns/mean", mean, space->counts[NUMBERS]);
  archive_reals(store, "cns/variance", spread, space->counts[NUMBERS]);
  for (size_t i = 0; i < space->counts[NUMBERS]; i++) {
    mean[i] = axis_coordinate(&space->axes[i], mean[i]);
    spread[i] = sqrt(spread[i]);
  }
  self->settings->families[NUMBERS]->reset(self->factors[NUMBERS], 0, mean, spread);
}

void distribution_bind(distribution *self, archive *store) {
  const search_space *space = &self->settings->space;
  bool has_family = !store->loading || archive_find(store, "cns/family/mean") ||
                    archive_find(store, "cns/parameters");
  for (int f = 0; f < FACTORS; f++)
    if (self->factors[f] && (has_family || f == CHOICES))
      self->settings->families[f]->bind(self->factors[f], store);
    else if (self->factors[f])
      begin_from_moments(self, store);
  if (store->loading) {
    locate(self);
  } else if (space->counts[NUMBERS]) {
    double *mean = archive_add(store, "cns/mean", DSML_F64, 1, &space->counts[NUMBERS]);
    for (size_t i = 0; i < space->counts[NUMBERS]; i++)
      mean[i] = axis_value(&space->axes[i], self->centre[NUMBERS][i]);
  }
}

void distribution_reset(distribution *self, uint64_t key, double *const *means,
                        const double *spread) {
  for (int f = 0; f < FACTORS; f++)
    if (self->factors[f])
      self->settings->families[f]->reset(self->factors[f], key_child(key, (uint64_t)f), means[f],
                                         spread);
  settle(self);
}

static sample_set factor_of(point_rows rows, int factor) {
  const point_table *points = rows.table;
  return (sample_set){rows.count, point_coordinates(points, factor, rows.first),
                      points->noise + rows.first * points->widths[NUMBERS]};
}

void distribution_draw(const distribution *self, uint64_t key, point_rows rows) {
  const sample_set samples[] = {factor_of(rows, NUMBERS), factor_of(rows, CHOICES)};
  for (int f = 0; f < FACTORS; f++)
    if (self->factors[f])
      self->settings->families[f]->draw(self->factors[f], key_child(key, (uint64_t)f), &samples[f]);
}

/* A sample from before the last updates may lie far out, and would take the step over. So it is
 * held to a length that new ones seldom pass (Hansen, "Injecting External Solutions Into CMA-ES",
 * 2011). The oldest tend to lose, and would collapse the distribution unless held to the usual
 * length. */
static void adopt_old(const distribution *self, const sample_set *samples,
                      const selection *chosen) {
  const family *numbers = self->settings->families[NUMBERS];
  if (!numbers || !numbers->standardise)
    return;
  numbers->standardise(self->factors[NUMBERS], &samples[NUMBERS]);
  size_t width = self->settings->space.counts[NUMBERS];
  double d = (double)width;
  for (size_t i = 0; i < samples[NUMBERS].count; i++) {
    double *z = samples[NUMBERS].noise + i * width, length = sqrt(dot(z, z, width));
    double longest = sqrt(d) + (chosen->utilities[i] < 0 ? 0 : 2 * d / (d + 2));
    if (!isfinite(length))
      memset(z, 0, width * sizeof *z);
    else if (length > longest)
      scale(z, longest / length, width);
  }
}

static void restore_inactive(distribution *self, const double *kept) {
  const family *numbers = self->settings->families[NUMBERS];
  locate(self);
  inactive_restore(&self->settings->space, kept, self->spread[NUMBERS], self->centre[NUMBERS],
                   self->stretch);
  if (numbers->move)
    numbers->move(self->factors[NUMBERS], self->centre[NUMBERS]);
  stretch(self);
}

void distribution_learn(distribution *self, point_rows rows, const selection *chosen) {
  const double on_a_plateau = 1.4; /* our own */
  const sample_set samples[] = {factor_of(rows, NUMBERS), factor_of(rows, CHOICES)};
  if (selection_is_flat(chosen) && chosen->rule == UPDATE_RANK) {
    distribution_widen(self, on_a_plateau);
    return;
  }
  const search_space *space = &self->settings->space;
  bool centres =
      space->stepped && chosen->rule == UPDATE_RANK && self->settings->families[NUMBERS]->move;
  if ((centres &&
       integers_centre_samples(space, self->centre[NUMBERS], samples[NUMBERS].points, chosen)) ||
      chosen->has_old)
    adopt_old(self, samples, chosen);
  double *kept = space->conditional
                     ? inactive_set_aside(space, self->centre[NUMBERS], self->spread[NUMBERS],
                                          samples[NUMBERS].points, samples[CHOICES].points, chosen)
                     : NULL;
  for (int f = 0; f < FACTORS; f++)
    if (self->factors[f])
      self->settings->families[f]->learn(self->factors[f], &samples[f], chosen);
  if (centres) {
    locate(self);
    integers_pin_centre(space,
                        samples[NUMBERS].points + chosen->order[0].sample * space->counts[NUMBERS],
                        self->spread[NUMBERS], self->centre[NUMBERS]);
    self->settings->families[NUMBERS]->move(self->factors[NUMBERS], self->centre[NUMBERS]);
  }
  if (kept && self->factors[NUMBERS])
    restore_inactive(self, kept);
  free(kept);
  settle(self);
}

void distribution_widen(distribution *self, double factor) {
  if (!self->factors[NUMBERS])
    return;
  for (size_t i = 0; i < self->settings->space.counts[NUMBERS]; i++)
    self->stretch[i] = factor;
  stretch(self);
  settle(self);
}

bool distribution_is_sound(const distribution *self) {
  const double largest = 1e120;
  bool sound = true;
  for (int f = 0; f < FACTORS; f++)
    for (size_t i = 0; i < self->settings->space.counts[f]; i++)
      sound &= fabs(self->centre[f][i]) + self->spread[f][i] < largest;
  return sound;
}

extent distribution_extent(const distribution *self, double least) {
  const search_space *space = &self->settings->space;
  void *values = space->conditional ? allocate(1, space->field->bytes) : NULL;
  if (values)
    space_decode(space, self->centre[NUMBERS], self->centre[CHOICES], values);
  extent most = {0, 0};
  bool has_real = false;
  for (size_t i = 0; i < space->counts[NUMBERS]; i++) {
    if (values && !space_is_active(space, space->axes[i].position, values))
      continue;
    has_real |= !space->axes[i].steps.step;
    double centre = fabs(self->centre[NUMBERS][i]), size = least * space->sizes[i];
    size = centre > size ? centre : size;
    bool by_size = size < space->spread[i] && !space->axes[i].is_log;
    double unit = space->axes[i].steps.step ? 0 : 1 / (by_size ? size : space->spread[i]);
    double width = self->spread[NUMBERS][i] * unit, reach = centre * unit;
    most.width = width > most.width ? width : most.width;
    most.reach = reach > most.reach ? reach : most.reach;
  }
  free(values);
  return (extent){has_real ? most.width : NAN, most.reach};
}
