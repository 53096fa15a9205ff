#include "optimise/distribution.h"

#include "base/pcg.h"
#include "numerics/algebra.h"
#include "optimise/integers.h"

#include <stdlib.h>
#include <string.h>

double distribution_bytes(const cns_settings *settings, double samples) {
  double bytes = 0;
  for (int f = 0; f < FACTORS; f++)
    if (settings->families[f])
      bytes += settings->families[f]->bytes(&settings->requests[f], samples);
  return bytes;
}

void distribution_create(distribution *self, const cns_settings *settings) {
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

void distribution_bind(distribution *self, archive *store) {
  const search_space *space = &self->settings->space;
  for (int f = 0; f < FACTORS; f++)
    if (self->factors[f])
      self->settings->families[f]->bind(self->factors[f], store);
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

static void hold_all_but_one(const distribution *self, uint64_t key, const batch *samples) {
  const search_space *space = &self->settings->space;
  for (size_t row = 0; row < samples->count; row++) {
    size_t drawn = key_child(key, row) % space->dimension, coordinate = 0;
    for (int f = 0; f < FACTORS; f++)
      for (size_t i = 0; i < space->counts[f]; i++)
        if (coordinate++ != drawn)
          samples[f].points[row * space->counts[f] + i] = self->anchor[f][i];
  }
}

void distribution_draw(const distribution *self, uint64_t key, const batch *samples) {
  for (int f = 0; f < FACTORS; f++)
    if (self->factors[f])
      self->settings->families[f]->draw(self->factors[f], key_child(key, (uint64_t)f), &samples[f]);
  if (self->anchor)
    hold_all_but_one(self, key_child(key, FACTORS), samples);
}

/* A sample from before the last updates may lie far out, and would take the step over. So it is
 * held to a length that new ones seldom pass (Hansen, "Injecting External Solutions Into CMA-ES",
 * 2011). The oldest tend to lose, and would collapse the distribution unless held to the usual
 * length. */
static void adopt_old(const distribution *self, const batch *samples, const selection *chosen) {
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

void distribution_learn(distribution *self, const batch *samples, const selection *chosen) {
  const double on_a_plateau = 1.4;
  if (selection_is_flat(chosen) && chosen->rule == UPDATE_RANK) {
    distribution_widen(self, on_a_plateau);
    return;
  }
  const search_space *space = &self->settings->space;
  bool centres = self->settings->centres_integers;
  if ((centres &&
       integers_centre_samples(space, self->centre[NUMBERS], samples[NUMBERS].points, chosen)) ||
      chosen->has_old)
    adopt_old(self, samples, chosen);
  for (int f = 0; f < FACTORS; f++)
    if (self->factors[f])
      self->settings->families[f]->learn(
          self->factors[f], &(batch){chosen->count, samples[f].points, samples[f].noise}, chosen);
  if (centres) {
    locate(self);
    integers_pin_centre(space,
                        samples[NUMBERS].points + chosen->order[0].sample * space->counts[NUMBERS],
                        self->spread[NUMBERS], self->centre[NUMBERS]);
    self->settings->families[NUMBERS]->move(self->factors[NUMBERS], self->centre[NUMBERS]);
  }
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
  extent most = {space->counts[NUMBERS] > space->stepped ? 0 : NAN, 0};
  for (size_t i = 0; i < space->counts[NUMBERS]; i++) {
    double centre = fabs(self->centre[NUMBERS][i]), size = least * space->sizes[i];
    size = centre > size ? centre : size;
    bool by_size = size < space->spread[i] && !space->axes[i].is_log;
    double unit = space->axes[i].steps.step ? 0 : 1 / (by_size ? size : space->spread[i]);
    double width = self->spread[NUMBERS][i] * unit, reach = centre * unit;
    most.width = width > most.width ? width : most.width;
    most.reach = reach > most.reach ? reach : most.reach;
  }
  return most;
}
