#include "optimise/local/region.h"

#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

static const search_space *space_of(const region *self) {
  return &self->known->settings->space;
}

void region_create(region *self, evaluator *known) {
  const search_space *space = &known->settings->space;
  size_t most = space->counts[NUMBERS];
  *self = (region){known,
                   allocate(1, space->field->bytes),
                   0,
                   allocate(most, sizeof(int64_t)),
                   allocate_aligned(most * most, sizeof(double)),
                   allocate_aligned(most * most, sizeof(double))};
}

void region_destroy(region *self) {
  free(self->centre);
  free(self->moved);
  free(self->axes);
  free(self->inverse);
}

void region_bind(region *self, archive *store) {
  const search_space *space = space_of(self);
  archive_integer(store, "cns/region/count", &self->count);
  if ((size_t)self->count > space->counts[NUMBERS]) {
    archive_reject(store, "cns/region/count");
    self->count = 0;
  }
  size_t n = (size_t)self->count, shape[] = {n, n};
  archive_bind(store, "cns/region/centre", space->field->type, 1, &space->field->count,
               self->centre);
  archive_bind(store, "cns/region/moved", DSML_I64, 1, &n, self->moved);
  archive_bind(store, "cns/region/axes", DSML_F64, 2, shape, self->axes);
  archive_bind(store, "cns/region/inverse", DSML_F64, 2, shape, self->inverse);
  for (size_t j = 0; j < n; j++)
    if ((size_t)self->moved[j] >= space->counts[NUMBERS])
      archive_reject(store, "cns/region/moved");
}

void region_begin(region *self, const void *centre, const double *radii) {
  const search_space *space = space_of(self);
  memmove(self->centre, centre, space->field->bytes);
  size_t n = 0;
  for (size_t i = 0; i < space->counts[NUMBERS]; i++)
    if (radii[i] > 0)
      self->moved[n++] = (int64_t)i;
  self->count = (int64_t)n;
  for (size_t cell = 0; cell < n * n; cell++) {
    double radius = radii[self->moved[cell / n]];
    self->axes[cell] = cell % (n + 1) ? 0 : radius;
    self->inverse[cell] = cell % (n + 1) ? 0 : 1 / radius;
  }
}

static double on_own_scale(const region *self, const void *values, size_t j) {
  return space_on_own_scale(space_of(self), region_axis(self, j), values);
}

double region_position(const region *self, size_t j) {
  return on_own_scale(self, self->centre, j);
}

double region_extent(const region *self, size_t j) {
  const double *row = self->axes + j * (size_t)self->count;
  return sqrt(dot(row, row, (size_t)self->count));
}

void region_resize(region *self, double factor) {
  scale(self->axes, factor, (size_t)(self->count * self->count));
  scale(self->inverse, 1 / factor, (size_t)(self->count * self->count));
}

/* The directions become the new coordinates, which keeps the two matrices each other's inverse. */
void region_stretch(region *self, const double *directions, const double *factors) {
  size_t n = (size_t)self->count;
  double *product = allocate_aligned(n * n, sizeof *product);
  multiply(A_BT, n, n, n, 1, self->axes, directions, 0, product);
  for (size_t cell = 0; cell < n * n; cell++)
    self->axes[cell] = product[cell] * factors[cell % n];
  multiply(A_B, n, n, n, 1, directions, self->inverse, 0, product);
  for (size_t cell = 0; cell < n * n; cell++)
    self->inverse[cell] = product[cell] / factors[cell / n];
  free(product);
}

bool region_offset(const region *self, const void *values, double *offset) {
  const field *part = space_of(self)->field;
  size_t n = (size_t)self->count;
  for (size_t i = 0, j = 0; n < part->count && i < part->count; i++)
    if (j < n && region_axis(self, j)->position == i)
      j++;
    else if (type_read(part->type, values, i) != type_read(part->type, self->centre, i))
      return false;
  for (size_t j = 0; j < n; j++)
    offset[j] = axis_distance(region_axis(self, j), region_position(self, j),
                              on_own_scale(self, values, j));
  return true;
}

bool region_locate(const region *self, const void *values, double *z) {
  size_t n = (size_t)self->count;
  double offset[MOST_IN_MODEL];
  if (!region_offset(self, values, offset))
    return false;
  for (size_t j = 0; j < n; j++)
    z[j] = dot(self->inverse + j * n, offset, n);
  return true;
}

void region_point_at(const region *self, const double *offset, void *values) {
  memcpy(values, self->centre, space_of(self)->field->bytes);
  for (size_t j = 0; j < (size_t)self->count; j++)
    space_move(space_of(self), region_axis(self, j), self->centre, offset[j], values);
}

void region_point(const region *self, const double *z, void *values) {
  size_t n = (size_t)self->count;
  double offset[MOST_IN_MODEL];
  for (size_t j = 0; j < n; j++)
    offset[j] = dot(self->axes + j * n, z, n);
  region_point_at(self, offset, values);
}
