#include "algo/cns/distribution.h"

#include "base/noise.h"
#include "base/pcg.h"

#include <float.h>
#include <stdlib.h>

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
  if (space_limit(&self->settings->space, self->spread[NUMBERS], self->stretch))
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

/* A restart begins at a sample of the first distribution: unless there are constraints, which
 * only the user's own start is likely to meet. */
void distribution_reset(distribution *self, uint64_t key, bool is_restart) {
  const search_space *space = &self->settings->space;
  size_t d = space->counts[NUMBERS];
  double *mean = self->stretch, reach = is_restart && !self->settings->system->table.feasible;
  normals_fill(key_child(key, FACTORS), mean, d);
  for (size_t i = 0; i < d; i++)
    mean[i] = space->start[NUMBERS][i] + reach * space->spread[i] * mean[i];
  for (int f = 0; f < FACTORS; f++)
    if (self->factors[f])
      self->settings->families[f]->reset(self->factors[f], key_child(key, (uint64_t)f),
                                         f == NUMBERS ? mean : space->start[f], space->spread);
  settle(self);
}

void distribution_draw(const distribution *self, uint64_t key, const batch *samples) {
  for (int f = 0; f < FACTORS; f++)
    if (self->factors[f])
      self->settings->families[f]->draw(self->factors[f], key_child(key, (uint64_t)f), &samples[f]);
}

void distribution_learn(distribution *self, const batch *samples, const selection *chosen) {
  for (int f = 0; f < FACTORS; f++)
    if (self->factors[f])
      self->settings->families[f]->learn(self->factors[f], &samples[f], chosen);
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

bool distribution_has_converged(const distribution *self) {
  const search_space *space = &self->settings->space;
  for (size_t i = 0; i < space->counts[NUMBERS]; i++) {
    double spread = self->spread[NUMBERS][i];
    if (space->axes[i].kind != DSML_INTEGER &&
        spread > self->settings->tolerance * space->spread[i] &&
        spread > DBL_EPSILON * fabs(self->centre[NUMBERS][i]))
      return false;
  }
  return space->counts[NUMBERS] > space->integers;
}
