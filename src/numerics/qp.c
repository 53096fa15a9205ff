#include "numerics/qp.h"

#include "base/memory.h"
#include "numerics/algebra.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  half_spaces region;
  double *point, *multipliers;
  size_t *active, active_count;
  double *lengths;                      /* of the normals */
  double *columns, *shares, *direction; /* room for one step */
} projection;

static const double *normal_of(const projection *self, size_t index) {
  return self->region.normals + index * self->region.dimension;
}

static double excess_of(const projection *self, size_t index) {
  return dot(normal_of(self, index), self->point, self->region.dimension) -
         self->region.limits[index];
}

/* The count, if none is broken by more than round-off. */
static size_t most_broken(const projection *self) {
  size_t worst = self->region.count;
  double distance = 1e-14 * sqrt(dot(self->point, self->point, self->region.dimension));
  for (size_t i = 0; i < self->region.count; i++)
    if (!self->multipliers[i] && excess_of(self, i) > distance * self->lengths[i]) {
      distance = excess_of(self, i) / self->lengths[i];
      worst = i;
    }
  return worst;
}

/* Writes a normal as shares of the active ones, and a direction that is square to those. */
static bool split_normal(projection *self, size_t index) {
  size_t n = self->region.dimension, count = self->active_count;
  for (size_t a = 0; a < count; a++)
    for (size_t j = 0; j < n; j++)
      self->columns[j * count + a] =
          normal_of(self, self->active[a])[j] / self->lengths[self->active[a]];
  memcpy(self->direction, normal_of(self, index), n * sizeof(double));
  memcpy(self->shares, self->direction, n * sizeof(double));
  if (count && !least_squares(self->columns, n, count, self->shares))
    return false;
  for (size_t a = 0; a < count; a++) {
    self->shares[a] /= self->lengths[self->active[a]];
    add_multiple(self->direction, -self->shares[a], normal_of(self, self->active[a]), n);
  }
  return true;
}

/* Moves until the constraint is met, and drops on the way those whose multipliers reach 0. */
static bool activate(projection *self, size_t index) {
  size_t n = self->region.dimension;
  while (split_normal(self, index)) {
    double square = dot(self->direction, self->direction, n);
    bool can_move = self->active_count < n && sqrt(square) > 1e-11 * self->lengths[index];
    double stride = can_move ? fmax(excess_of(self, index), 0) / square : INFINITY;
    size_t dropped = n;
    for (size_t a = 0; a < self->active_count; a++)
      if (self->shares[a] > 0 && self->multipliers[self->active[a]] < stride * self->shares[a])
        stride = self->multipliers[self->active[dropped = a]] / self->shares[a];
    if (!isfinite(stride))
      return false;
    add_multiple(self->point, can_move ? -stride : 0, self->direction, n);
    self->multipliers[index] += stride;
    for (size_t a = 0; a < self->active_count; a++)
      self->multipliers[self->active[a]] -= stride * self->shares[a];
    if (dropped == n) {
      self->active[self->active_count++] = index;
      return true;
    }
    self->multipliers[self->active[dropped]] = 0;
    self->active[dropped] = self->active[--self->active_count];
  }
  return false;
}

bool qp_nearest_point(half_spaces region, double *point, double *multipliers) {
  size_t n = region.dimension;
  double *room = allocate(region.count + n * (n + 2), sizeof *room), *own = room + region.count;
  projection self = {region,      NULL, multipliers, allocate(n, sizeof(size_t)), 0, room,
                     own + 2 * n, own,  own + n};
  self.point = point;
  for (size_t i = 0; i < region.count; i++) {
    multipliers[i] = 0;
    self.lengths[i] = sqrt(dot(normal_of(&self, i), normal_of(&self, i), n));
  }
  bool ok = true;
  /* Round-off could make it cycle. */
  for (size_t turn = 0, next; ok && (next = most_broken(&self)) < region.count; turn++)
    ok = turn < 10 * (region.count + n) && activate(&self, next);
  free(self.active);
  free(room);
  return ok;
}
