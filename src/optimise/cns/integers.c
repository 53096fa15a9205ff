#include "optimise/cns/integers.h"

static double middle_of_cell(const axis *along, double coordinate) {
  double middle = axis_coordinate(along, axis_value(along, coordinate));
  return along->period ? middle + along->period * round((coordinate - middle) / along->period)
                       : middle;
}

bool integers_centre_samples(const search_space *space, const double *centre, double *points,
                             const selection *chosen) {
  size_t d = space->counts[NUMBERS];
  bool any = false;
  for (size_t j = 0; j < d; j++) {
    const axis *along = &space->axes[j];
    double own = middle_of_cell(along, centre[j]);
    for (size_t i = 0; along->steps.step && i < chosen->count; i++) {
      double *x = &points[i * d + j];
      double middle = chosen->weights[i] > 0 ? middle_of_cell(along, *x) : own;
      /* Beyond a bound it is a mirror image, and that middle is elsewhere. */
      if (middle != own && fabs(middle - *x) < axis_cell(along, *x)) {
        *x = middle;
        any = true;
      }
    }
  }
  return any;
}

void integers_pin_centre(const search_space *space, const double *best, const double *spread,
                         double *centre) {
  const double about = 1.1;
  for (size_t j = 0; j < space->counts[NUMBERS]; j++) {
    const axis *along = &space->axes[j];
    if (along->steps.step && spread[j] < about * space_floor(space) * axis_cell(along, centre[j]))
      centre[j] = middle_of_cell(along, best[j]);
  }
}
