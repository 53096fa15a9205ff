#include "optimise/local/check.h"

#include "numerics/algebra.h"
#include "optimise/local/grain.h"

#include <stdlib.h>

/* Over a quarter of its arm, a parabola has a sixteenth of its rise and a kink a quarter. */
static const double quarter = 0.25, most_at_quarter = 0.125;
/* The most that Newton's step may gain, as a part of the least rise. */
static const double most_gain = 0.01;

static bool is_at_bound(const region *around, const double *arms, size_t j) {
  const axis *along = region_axis(around, j);
  double x = region_position(around, j);
  return fmin(along->high - x, x - along->low) < arms[j];
}

/* The point at so many arms along j, and one along k unless that is j. Arms point away from the
 * nearer bound. */
static void place(const region *around, const double *arms, size_t j, double part, size_t k,
                  void *values) {
  double offset[MOST_IN_MODEL] = {0};
  offset[k] = arms[k];
  offset[j] = part * arms[j];
  for (size_t i = 0; i < (size_t)around->count; i++) {
    const axis *along = region_axis(around, i);
    double x = region_position(around, i);
    offset[i] *= along->high - x < x - along->low ? -1 : 1;
  }
  region_point_at(around, offset, values);
}

void check_place(const region *around, const double *arms, point_table *probes) {
  const double parts[] = {1, quarter, -1};
  void *values = allocate(1, probes->settings->space.field->bytes);
  points_add_values(probes, around->centre, FROM_LOCAL);
  for (size_t j = 0; j < (size_t)around->count; j++) {
    bool is_free = !is_at_bound(around, arms, j);
    for (size_t i = 0; i < COUNT_OF(parts) - !is_free; i++) {
      place(around, arms, j, parts[i], j, values);
      points_add_values(probes, values, FROM_LOCAL);
    }
    for (size_t k = 0; is_free && k < j; k++)
      if (!is_at_bound(around, arms, k)) {
        place(around, arms, j, 1, k, values);
        points_add_values(probes, values, FROM_LOCAL);
      }
  }
  free(values);
}

static double loss_at(const region *around, const void *values) {
  const point_table *recent = &around->known->archive.recent;
  size_t row = recent_find(recent, values);
  return row != NO_POINT && isfinite(recent->losses[row]) ? recent->losses[row] : NAN;
}

static double rise_at(const region *around, const double *arms, size_t j, double part, size_t k) {
  void *values = allocate(1, around->known->settings->space.field->bytes);
  place(around, arms, j, part, k, values);
  double rise = loss_at(around, values) - loss_at(around, around->centre);
  free(values);
  return rise;
}

/* The slopes and the Hessian are in arms. A number on a bound takes no part in them. */
bool check_passes(const region *around, const double *arms, double most_rise) {
  size_t n = (size_t)around->count;
  double *hessian = allocate_aligned(n * n, sizeof *hessian), least_rise = INFINITY;
  double ahead[MOST_IN_MODEL], slopes[MOST_IN_MODEL] = {0};
  bool passes = true;
  for (size_t j = 0; j < n && passes; j++) {
    double near = rise_at(around, arms, j, quarter, j);
    ahead[j] = rise_at(around, arms, j, 1, j);
    hessian[j * n + j] = 1;
    if (is_at_bound(around, arms, j)) {
      passes =
          near > 0 && ahead[j] > 0 && (near > most_at_quarter * ahead[j] || ahead[j] <= most_rise);
      continue;
    }
    double behind = rise_at(around, arms, j, -1, j), rise = (ahead[j] + behind) / 2;
    slopes[j] = (ahead[j] - behind) / 2;
    hessian[j * n + j] = 2 * rise;
    least_rise = fmin(least_rise, rise);
    passes =
        rise > 0 && rise <= most_rise && fabs(near - quarter * slopes[j]) < most_at_quarter * rise;
    for (size_t k = 0; k < j; k++)
      if (!is_at_bound(around, arms, k))
        hessian[j * n + k] = hessian[k * n + j] =
            rise_at(around, arms, j, 1, k) - ahead[j] - ahead[k];
  }
  passes = passes && isfinite(dot(hessian, hessian, n * n)) && cholesky(hessian, n);
  if (passes)
    solve_lower(hessian, n, slopes);
  free(hessian);
  return passes && dot(slopes, slopes, n) / 2 <= most_gain * least_rise;
}
