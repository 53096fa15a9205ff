/*   weigh all points for the posterior, with more weight in the tails that have too few
 *   choose the chart and the shear in which they are nearest to a Gaussian
 *   fit a mixture, from one component at each mode; draw a lone one towards Laplace's shape
 *   add a wider component, which looks for what the others have missed */
#include "bayes/posterior/refit.h"

#include "bayes/posterior/mixture_fit.h"
#include "bayes/posterior/shear_fit.h"
#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

/* The constants are our own, tuned on seeds 1 to 20 of the benchmarks' tuning problems. */
static const double weight_in_thin_tail = 4, share_of_wide = 0.2, stretch_of_driver = 2,
                    widening = 3;
enum { POINTS_TO_FIT = 3000, POINTS_PER_TERM = 10 };

static cloud gather(const draws *scored, const weighing *found) {
  size_t d = scored->prior->dimension;
  cloud all = {d, scored->count, scored->points, allocate(scored->count, sizeof(double))};
  size_t needed = 20 + 6 * d;
  draws_weigh_evenly(scored, 1, needed, all.weights);
  for (size_t i = 0; i < all.count; i++) {
    all.weights[i] *= weighing_is_in_thin_tail(found, scored, i) ? weight_in_thin_tail : 1;
    all.weights[i] = fmin(all.weights[i], 1 / (double)needed);
  }
  cloud thinned = cloud_thin(&all, larger(POINTS_TO_FIT, POINTS_PER_TERM * quadratic_terms(d)));
  free(all.weights);
  return thinned;
}

/* A covariance from few points is mostly noise. So it is blended with a multiple of a known shape,
 * by as much as their difference could be noise (Ledoit and Wolf, 2004). */
static void shrink(const cloud *points, component known, component own) {
  size_t d = points->dimension;
  double *white = allocate(2 * d * d, sizeof *white), *shape = white + d * d, size = 0;
  double effective = cloud_moments(points, own);
  for (size_t j = 0; j < d; j++) {
    solve_lower(known.factor, d, memcpy(shape + j * d, own.factor + j * d, d * sizeof *shape));
    for (size_t k = 0; k < d; k++)
      white[k * d + j] = shape[j * d + k];
  }
  for (size_t j = 0; j < d; j++) {
    solve_lower(known.factor, d, white + j * d);
    size += white[j * d + j] / (double)d;
  }
  double apart = dot(white, white, d * d) / size / size - (double)d;
  double blend = fmin((double)(d * (d + 1)) / effective / apart, 1);
  for (size_t j = 0; j < d; j++)
    for (size_t k = 0; k <= j; k++)
      own.factor[j * d + k] +=
          blend *
          (size * dot(known.factor + j * d, known.factor + k * d, k + 1) - own.factor[j * d + k]);
  scale(own.factor, 1 + sqrt((double)d) / effective, d * d);
  *own.share = 1;
  free(white);
}

/* A shear holds beyond its points, so its drivers can be sent much further than the rest. */
static void add_wide(const cloud *points, shear map, proposal *into) {
  size_t d = points->dimension;
  component wide = proposal_component(into, into->count);
  if (into->count == 1)
    memcpy(wide.share, into->values, component_size(d) * sizeof(double));
  else if (!(cloud_moments(points, wide) > 0 && component_factorise(wide, d)))
    return;
  for (size_t j = 0; j < d; j++) {
    double stretch = shear_is_driven_by(map, j)
                         ? stretch_of_driver
                         : sqrt(1 + widening / sqrt((double)d) / (map.count ? 3 : 1));
    scale(wide.factor + j * d, stretch, j + 1);
    *wide.log_determinant += log(stretch);
  }
  *wide.share = share_of_wide;
  for (size_t k = 0; k < into->count; k++)
    *proposal_component(into, k).share *= 1 - share_of_wide;
  into->count++;
}

static double try_chart(const cloud *points, charted_proposal *into) {
  cloud places = *points;
  size_t size = points->count * points->dimension;
  places.points = memcpy(allocate(size, sizeof(double)), points->points, size * sizeof(double));
  double likelihood = chart_place_all(into->chart, &places);
  likelihood += shear_fit(&places, &into->terms);
  free(places.points);
  return likelihood;
}

static void swap(charted_proposal *a, charted_proposal *b) {
  charted_proposal old = *a;
  *a = *b;
  *b = old;
}

/* A bend that suits a Gaussian may spoil a shear, so that is tried on the chart as it was, too. */
static void straighten(cloud *points, charted_proposal *into) {
  size_t d = points->dimension, size = d * sizeof(bend);
  charted_proposal plain = charted_create(into->chart.prior);
  memcpy(plain.chart.bends, into->chart.bends, size);
  chart_fit(into->chart, points);
  double likelihood = try_chart(points, into);
  if (memcmp(plain.chart.bends, into->chart.bends, size) != 0 &&
      try_chart(points, &plain) > likelihood)
    swap(into, &plain);
  charted_destroy(&plain);
  chart_place_all(into->chart, points);
  shear map = shear_in(&into->terms);
  for (size_t i = 0; i < points->count; i++)
    shear_apply(map, d, points->points + i * d);
}

void fit_straightened(cloud *points, const mode_list *modes, charted_proposal *into) {
  size_t d = points->dimension;
  proposal *mixture = &into->mixture, laplace = {d, 0, allocate(component_size(d), sizeof(double))};
  if (points->count > d)
    straighten(points, into);
  mixture_fit(points, mixture);
  if (modes && !into->terms.count)
    modes_propose(modes, into->chart, 1, &laplace);
  if (mixture->count == 1 && laplace.count) {
    shrink(points, proposal_component(&laplace, 0), proposal_component(mixture, 0));
    mixture->count = component_factorise(proposal_component(mixture, 0), d);
  }
  if (mixture->count)
    add_wide(points, shear_in(&into->terms), mixture);
  free(laplace.values);
}

static void fit_modes(cloud *points, const mode_list *modes, charted_proposal *into) {
  proposal *mixture = &into->mixture;
  chart_place_all(into->chart, points);
  modes_propose(modes, into->chart, 1, mixture);
  bool fits_all = mixture->count <= MOST_COMPONENTS;
  mixture->count = smaller(mixture->count, MOST_COMPONENTS);
  mixture_improve(points, mixture);
  modes_propose(modes, into->chart, fits_all ? SHARE_OF_MODES : 0.5, mixture);
}

void refit(const draws *scored, const weighing *found, const mode_list *modes,
           charted_proposal *next) {
  charted_proposal fresh = charted_create(scored->prior);
  cloud points = gather(scored, found);
  modes_chart(modes, fresh.chart);
  chart_turn(fresh.chart, &points);
  (modes_notable(modes) > 1 ? fit_modes : fit_straightened)(&points, modes, &fresh);
  if (fresh.mixture.count)
    swap(next, &fresh);
  cloud_destroy(&points);
  charted_destroy(&fresh);
}
