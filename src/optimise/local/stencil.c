#include "optimise/local/stencil.h"

#include "base/memory.h"
#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

/* The constants are our own, tuned on BBOB's instances 1 to 15 and on NIST's regressions. These are
 * in spreads: a star's arm, and the furthest that it puts a minimum. */
static const double arm_length = 2, furthest_minimum = 5;

static double within(const local_model *model, size_t j, double x) {
  return fmin(fmax(x, model->low[j]), model->high[j]);
}

void star_place(const local_model *model, probes *batch) {
  size_t n = model->dimension;
  for (size_t j = 0; j < n; j++) {
    double *first = memcpy(probe_point(batch, 1 + j), model->point, n * sizeof(double));
    double *second = memcpy(probe_point(batch, 1 + n + j), model->point, n * sizeof(double));
    double x = model->point[j], arm = arm_length * model->spread[j];
    double up = fmin(arm, model->high[j] - x), down = fmin(arm, x - model->low[j]);
    /* Near a bound both lie on the other side. */
    first[j] = within(model, j, up < down / 4 ? x - down / 2 : x + up);
    second[j] = within(model, j, down < up / 4 ? x + up / 2 : x - down);
  }
}

/* The parabola through the first probe and two others, which lie `at` from it. Without one of them
 * it is a line. Returns the curvature. */
static double fit_parabola(const double *at, const double *rises, double *slope) {
  double first = rises[0] / at[0], second = rises[1] / at[1];
  double half = (first - second) / (at[0] - at[1]);
  *slope = isfinite(half) ? first - half * at[0] : isfinite(first) ? first : second;
  return isfinite(half) ? 2 * half : 0;
}

static double rise_to(const probes *batch, size_t index, size_t value) {
  const double *values = probe_values(batch, index);
  return isfinite(*values) ? values[value] - batch->values[value] : NAN;
}

void star_read(local_model *model, const probes *batch) {
  size_t n = model->dimension;
  double largest = 0;
  memset(model->hessian, 0, n * n * sizeof(double));
  for (size_t j = 0; j < n; j++) {
    double at[] = {probe_point(batch, 1 + j)[j] - model->point[j],
                   probe_point(batch, 1 + n + j)[j] - model->point[j]};
    double *curvature = &model->hessian[j * n + j], spread = model->spread[j];
    for (size_t value = 1 + model->constraints; value-- > 0;) {
      double rises[] = {rise_to(batch, 1 + j, value), rise_to(batch, 1 + n + j, value)};
      double *slope = &model->slopes[value * n + j];
      *curvature = fit_parabola(at, rises, slope);
      *slope = isfinite(*slope) ? *slope : 0;
    }
    *curvature = fmax(*curvature, fabs(model->slopes[j]) / (furthest_minimum * spread));
    largest = fmax(largest, *curvature * spread * spread);
  }
  for (size_t j = 0; j < n; j++)
    if (!(model->hessian[j * n + j] > 0))
      model->hessian[j * n + j] = (largest > 0 ? 0.01 * largest : 1) / pow(model->spread[j], 2);
}

/* Where the axes' own parabolas do not add up, parameters interact, and the steepest direction
 * shows in every one of them. The updates find such directions quickly, and flat ones slowly. */
void star_judge(local_model *model, double share) {
  if (fabs(share - 1) < 0.5)
    return;
  size_t n = model->dimension;
  double least = INFINITY;
  for (size_t j = 0; j < n; j++)
    least = fmin(least, model->hessian[j * n + j] * pow(model->spread[j], 2));
  for (size_t j = 0; j < n; j++)
    model->hessian[j * n + j] = 0.01 * least / pow(model->spread[j], 2);
}

/* A small part of the last step, so that a rough or rounded loss does no harm until the steps come
 * down to its grain; but no less than round-off needs. */
stencil_size stencil_size_after(const local_model *model, const double *step, int64_t coarseness,
                                double precision) {
  double wider = pow(100, (double)coarseness), extent = 0, travelled = 0;
  for (size_t j = 0, n = model->dimension; j < n; j++) {
    extent = fmax(extent, fabs(model->point[j]) * sqrt(model->hessian[j * n + j]));
    travelled = step ? fmax(travelled, fabs(step[j]) / local_model_scale(model, j)) : 0;
  }
  double root = sqrt(fabs(*model->values));
  double least =
      model->is_fit ? fmax(1e-6 * root, 1e-10 * extent) : fmax(1e-7 * root, 1e-13 * extent);
  double part = step ? 1e-3 * sqrt(local_model_curvature(model, step)) : 0;
  double reach = !model->is_fit ? 3e-4 : step ? 1e-4 : 1e-6;
  /* Where constraints hold a point in place, its curvature says nothing of scale. */
  if (model->constraints && travelled > 0)
    reach = fmin(reach, fmax(0.1 * travelled, 1e-8));
  return (stencil_size){fmax(sqrt(wider) * part, wider * least), fmin(wider * reach, 0.1),
                        64 * precision};
}

static void place_one(const local_model *model, const double *step, double sign, double *point) {
  for (size_t j = 0; j < model->dimension; j++)
    point[j] = within(model, j, model->point[j] + sign * step[j]);
}

/* Direction k moves coordinate k and those before it. It goes the way that has room in k, so that
 * the steps stay triangular, and can be solved for, whatever else the bounds cut off. */
bool stencil_place(const local_model *model, stencil_size size, probes *batch) {
  size_t n = model->dimension;
  double *factor = allocate(n * n + n, sizeof *factor), *step = factor + n * n;
  for (size_t cell = 0; size.length > 0 && cell < n * n; cell++)
    factor[cell] = model->hessian[cell] / size.length / size.length;
  for (size_t j = 0; j < n; j++)
    factor[j * n + j] += pow(size.reach * local_model_scale(model, j), -2);
  bool ok = cholesky(factor, n);
  for (size_t k = 0; ok && k < n; k++) {
    memset(step, 0, n * sizeof *step);
    step[k] = 1;
    solve_transposed(factor, n, step);
    double x = model->point[k];
    scale(step, fmax(size.least * fabs(x) / step[k], 1), n);
    double sign = fmin(step[k], model->high[k] - x) < fmin(step[k], x - model->low[k]) ? -1 : 1;
    place_one(model, step, sign, probe_point(batch, 1 + k));
    if (batch->count > 2 * n)
      place_one(model, step, -sign, probe_point(batch, 1 + n + k));
  }
  free(factor);
  return ok;
}

/* The probe of a direction, or the first in place of one that failed or is not there. */
static size_t end_of(const probes *batch, size_t index) {
  return index < batch->count && isfinite(*probe_values(batch, index)) ? index : 0;
}

/* The part of a probe's loss that the model puts down to curvature. */
static double bend_at(const local_model *model, const probes *batch, size_t index, double *room) {
  for (size_t j = 0; j < model->dimension; j++)
    room[j] = probe_point(batch, index)[j] - model->point[j];
  return local_model_curvature(model, room) / 2;
}

/* `slopes` gets a row for each coordinate, with the slope of each value along it. */
static bool solve_slopes(const local_model *model, const probes *batch, double *slopes) {
  size_t n = model->dimension, width = batch->width;
  double *room = allocate(n, sizeof *room);
  bool ok = true;
  for (size_t k = 0; ok && k < n; k++) {
    size_t from = end_of(batch, 1 + n + k), to = end_of(batch, 1 + k);
    const double *begin = probe_point(batch, from), *end = probe_point(batch, to);
    double *row = memcpy(slopes + k * width, probe_values(batch, to), width * sizeof *row);
    add_multiple(row, -1, probe_values(batch, from), width);
    *row -= bend_at(model, batch, to, room) - bend_at(model, batch, from, room);
    for (size_t j = 0; j < k; j++)
      add_multiple(row, begin[j] - end[j], slopes + j * width, width);
    scale(row, 1 / (end[k] - begin[k]), width);
    ok = isfinite(dot(row, row, width));
  }
  free(room);
  return ok;
}

bool stencil_read(local_model *model, const probes *batch) {
  size_t n = model->dimension, width = batch->width, first = 1 + model->constraints;
  double *slopes = allocate(n * width, sizeof *slopes);
  bool ok = solve_slopes(model, batch, slopes);
  for (size_t j = 0; ok && j < n; j++) {
    const double *row = slopes + j * width;
    for (size_t value = 0; value < first; value++)
      model->slopes[value * n + j] = row[value];
    if (!model->is_fit)
      continue;
    model->slopes[j] = 2 * dot(row + first, batch->values + first, width - first);
    for (size_t k = 0; k <= j; k++)
      model->hessian[j * n + k] = model->hessian[k * n + j] =
          2 * dot(row + first, slopes + k * width + first, width - first);
  }
  free(slopes);
  return ok;
}

bool stencil_is_blind(const probes *batch) {
  for (size_t i = 1; i < batch->count; i++)
    if (memcmp(probe_values(batch, i), batch->values, batch->width * sizeof(double)) == 0)
      return true;
  return false;
}
