/*   weigh all points for the posterior, with more weight in the tails that have too few; add the
 * gaps choose the chart and the shear in which they are nearest to a Gaussian fit a mixture, from
 * one component at each mode; draw a lone one towards Laplace's shape add a wider component, which
 * looks for what the others have missed */
#include "bayes/posterior/refit.h"

#include "bayes/posterior/mixture_fit.h"
#include "bayes/posterior/shear_fit.h"
#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

/* The constants are our own, tuned on seeds 1 to 20 of the benchmarks' tuning problems. */
static const double weight_in_thin_tail = 4, share_of_gaps = 0.2, share_of_wide = 0.25,
                    stretch_of_driver = 2, widening = 3;
static const double poor = 0.5; /* the share of a stage's points that are effective */
enum { POINTS_TO_FIT = 3000, POINTS_PER_TERM = 10 };

static cloud gather(const draws *scored, const weighing *found, const row_table *gaps) {
  size_t d = scored->prior->dimension;
  size_t n = scored->count + gaps->count;
  cloud all = {d, n, allocate(n * (d + 1), sizeof(double))};
  all.weights = all.points + n * d;
  memcpy(all.points, scored->points, scored->count * d * sizeof(double));
  size_t needed = 20 + 6 * d;
  draws_weigh_evenly(scored, 1, needed, all.weights);
  for (size_t i = 0; i < scored->count; i++) {
    all.weights[i] *= weighing_is_in_thin_tail(found, scored, i) ? weight_in_thin_tail : 1;
    /* A variance is best found by drawing each point in proportion to its part in it. */
    all.weights[i] *= weighing_has_long_tails(found) ? 1 + found->leverages[i] / 4 : 1;
    all.weights[i] = fmin(all.weights[i], 1 / (double)needed);
  }
  for (size_t k = 0; k < gaps->count; k++) {
    memcpy(all.points + (scored->count + k) * d, rows_at(gaps, k), d * sizeof(double));
    all.weights[scored->count + k] = fmin(share_of_gaps / (double)gaps->count, 1 / (double)needed);
  }
  cloud thinned = cloud_thin(&all, larger(POINTS_TO_FIT, POINTS_PER_TERM * quadratic_terms(d)));
  cloud_destroy(&all);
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
static void widen(component own, size_t d, shear map) {
  double usual = sqrt(1 + widening / sqrt((double)d) / (map.count ? 3 : 1));
  for (size_t j = 0; j < d; j++) {
    double stretch = shear_is_driven_by(map, j) ? stretch_of_driver : usual;
    scale(own.factor + j * d, stretch, j + 1);
    *own.log_determinant += log(stretch);
  }
}

/* A wider copy of each component, and if there are several, of one that spans them. */
static void add_wide(const cloud *points, shear map, proposal *into) {
  size_t d = points->dimension, count = into->count, size = component_size(d);
  memcpy(into->values + count * size, into->values, count * size * sizeof(double));
  component whole = proposal_component(into, 2 * count);
  bool spans = count > 1 && cloud_moments(points, whole) > 0 && component_factorise(whole, d);
  *whole.share = 1;
  into->count = 2 * count + spans;
  for (size_t k = 0; k < into->count; k++) {
    *proposal_component(into, k).share *=
        k < count ? 1 - share_of_wide : share_of_wide / (1 + spans);
    if (k >= count)
      widen(proposal_component(into, k), d, map);
  }
}

/* It shares the weights. */
static cloud copy_of(const cloud *points) {
  cloud copy = *points;
  size_t size = points->count * points->dimension;
  copy.points = memcpy(allocate(size, sizeof(double)), points->points, size * sizeof(double));
  return copy;
}

static double try_chart(const cloud *points, charted_proposal *into) {
  cloud places = copy_of(points);
  double likelihood = chart_place_all(into->chart, &places);
  likelihood += shear_fit(&places, &into->terms);
  cloud_destroy(&places);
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

static void fit_modes(cloud *points, const mode_list *modes, bool is_poor, charted_proposal *into) {
  proposal *mixture = &into->mixture;
  chart_place_all(into->chart, points);
  modes_propose(modes, into->chart, 1, mixture);
  bool fits_all = mixture->count <= MOST_COMPONENTS;
  mixture->count = smaller(mixture->count, MOST_COMPONENTS);
  mixture_improve(points, mixture);
  if (mixture->count && 2 * mixture->count + 1 + modes_notable(modes) <= MOST_IN_PROPOSAL &&
      is_poor)
    add_wide(points, (shear){0}, mixture);
  modes_propose(modes, into->chart, fits_all ? SHARE_OF_MODES : 0.5, mixture);
}

/* The mean log density of points that a fit has not moved. */
static double likelihood_of(const charted_proposal *self, const cloud *points) {
  size_t d = points->dimension;
  double sum = 0, total = 0, place[MOST_UNKNOWNS];
  for (size_t i = 0; self->mixture.count && i < points->count; i++) {
    double density = chart_place(self->chart, points->points + i * d, place);
    density += shear_apply(shear_in(&self->terms), d, place);
    sum += points->weights[i] * (density + proposal_log_density(&self->mixture, place));
    total += points->weights[i];
  }
  return total > 0 ? sum / total : -INFINITY;
}

static charted_proposal fit_copy(const cloud *points, const mode_list *modes, bool as_one,
                                 bool is_poor) {
  charted_proposal fresh = charted_create(modes->ground->chart.prior);
  cloud copy = copy_of(points);
  modes_chart(modes, fresh.chart);
  chart_turn(fresh.chart, &copy);
  if (as_one)
    fit_straightened(&copy, modes_notable(modes) == 1 ? modes : NULL, &fresh);
  else
    fit_modes(&copy, modes, is_poor, &fresh);
  cloud_destroy(&copy);
  return fresh;
}

void refit(const draws *scored, const weighing *found, const row_table *gaps,
           const mode_list *modes, charted_proposal *next) {
  bool has_one = modes_notable(modes) == 1, is_poor = draws_last_efficiency(scored) < poor;
  cloud points = gather(scored, found, gaps);
  charted_proposal fresh = fit_copy(&points, modes, has_one, is_poor);
  /* Modes may be no more than places in one curved valley. */
  if (!has_one && is_poor) {
    charted_proposal whole = fit_copy(&points, modes, true, is_poor);
    if (whole.terms.count && likelihood_of(&whole, &points) > likelihood_of(&fresh, &points))
      swap(&fresh, &whole);
    charted_destroy(&whole);
  }
  if (fresh.mixture.count)
    swap(next, &fresh);
  cloud_destroy(&points);
  charted_destroy(&fresh);
}
