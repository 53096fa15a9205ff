/* The families against the closed forms of the natural gradient's flow. Quadrature stands in for
 * sampling: a node's utility is minus the time step times its weight times its loss. */
#include "base/memory.h"
#include "base/noise.h"
#include "numerics/algebra.h"
#include "optimise/cns/family.h"
#include "support/suite.h"

#include "../../jobs/mixture-family.c" // NOLINT(bugprone-suspicious-include)

#include <stdlib.h>
#include <string.h>

enum { MOST_NODES = 200 };

typedef double function(const double *x);

typedef struct {
  const family *kind;
  family_request request;
  void *state;
} specimen;

static void specimen_open(specimen *self, const family *kind, family_request request,
                          const double *mean, const double *spread) {
  *self = (specimen){kind, request, NULL};
  self->state = kind->create(&self->request);
  kind->reset(self->state, 1, mean, spread);
}

static void read_array(const specimen *self, const char *name, double *values) {
  archive store = {0};
  self->kind->bind(self->state, &store);
  const array *found = archive_find(&store, name);
  memcpy(values, found->data, shape_count(found->rank, found->shape) * sizeof(double));
  archive_destroy(&store);
}

static void learn_losses(specimen *self, const sample_set *samples, const double *losses,
                         update_rule rule, double rate) {
  selection chosen = {.rule = rule, .rate = rate};
  selection_weigh(&chosen, losses, samples->count);
  self->kind->learn(self->state, samples, &chosen);
  selection_destroy(&chosen);
}

/* An even grid over a Gaussian of one or two dimensions. */
typedef struct {
  size_t count;
  double noise[2 * MOST_NODES], points[2 * MOST_NODES], weights[MOST_NODES];
} grid;

static void lay_grid(grid *nodes, const specimen *self) {
  size_t d = self->request.dimension, side = d == 1 ? MOST_NODES : 14;
  double mean[2], factor[4] = {0}, spacing = (d == 1 ? 14.0 : 12.0) / (double)(side - 1), total = 0;
  self->kind->locate(self->state, mean, factor);
  if (d > 1)
    read_array(self, "cns/family/factor", factor);
  nodes->count = d == 1 ? side : side * side;
  for (size_t i = 0; i < nodes->count; i++) {
    double *z = nodes->noise + i * d;
    for (size_t j = 0; j < d; j++)
      z[j] = spacing * ((double)(j ? i / side : i % side) - (double)(side - 1) / 2);
    for (size_t j = 0; j < d; j++)
      nodes->points[i * d + j] = mean[j] + dot(factor + j * d, z, d);
    total += nodes->weights[i] = exp(-dot(z, z, d) / 2);
  }
  scale(nodes->weights, 1 / total, nodes->count);
}

static double expect(const specimen *self, function *first, function *second) {
  grid nodes;
  lay_grid(&nodes, self);
  double sum = 0;
  for (size_t i = 0; i < nodes.count; i++) {
    const double *x = nodes.points + i * self->request.dimension;
    sum += nodes.weights[i] * first(x) * (second ? second(x) : 1);
  }
  return sum;
}

static void flow(specimen *self, function *loss, double time, int steps) {
  for (int step = 0; step < steps; step++) {
    grid nodes;
    lay_grid(&nodes, self);
    for (size_t i = 0; i < nodes.count; i++)
      nodes.weights[i] *= -time / steps * loss(nodes.points + i * self->request.dimension);
    self->kind->learn(
        self->state, &(sample_set){nodes.count, nodes.points, nodes.noise},
        &(selection){.rule = UPDATE_RAW, .count = nodes.count, .utilities = nodes.weights});
  }
}

static double rastrigin(const double *x) {
  return *x * *x + 10 * (1 - cos(2 * M_PI * *x));
}

/* (x - a)' Q (x - a) / 2 with a = (1, -2) and Q = [3 1; 1 2]. */
static double tilted_bowl(const double *x) {
  double u = x[0] - 1, v = x[1] + 2;
  return (3 * u * u + 2 * u * v + 2 * v * v) / 2;
}

static double line(const double *x) {
  return *x;
}

static double square(const double *x) {
  return *x * *x;
}

static double fourth_power(const double *x) {
  return square(x) * square(x);
}

START_TEST(the_categorical_follows_bayes_rule) {
  const double expected[] = {0.43326798, 0.09563423, 0.47109779};
  for (update_rule rule = UPDATE_RAW; rule <= UPDATE_BASELINE; rule++) {
    specimen three;
    specimen_open(&three, &categorical_family, (family_request){1, (size_t[]){3}, .rule = rule},
                  (double[]){NAN}, NULL);
    sample_set samples = {4, (double[]){0, 2, 0, 1}, NULL};
    learn_losses(&three, &samples, (double[]){-log(0.5), -log(0.2), -log(0.5), -log(0.3)}, rule, 1);
    for (int step = 0; step < 4; step++)
      learn_losses(&three, &samples, (double[]){1, 0, 1, 2}, rule, 0.25);
    double p[3];
    read_array(&three, "cns/probabilities", p);
    for (int k = 0; k < 3; k++)
      ck_assert_double_eq_tol(p[k], expected[k], 1e-8);
    three.kind->destroy(three.state);
  }
}
END_TEST

/* dE[u]/dt + Cov(u, L) */
static double price_residual(function *u) {
  const double dt = 1e-7;
  specimen normal;
  specimen_open(&normal, &gaussian_family, (family_request){.dimension = 1}, (double[]){0.4},
                (double[]){0.3});
  double before = expect(&normal, u, NULL);
  double covariance = expect(&normal, u, rastrigin) - before * expect(&normal, rastrigin, NULL);
  flow(&normal, rastrigin, dt, 1);
  double slope = (expect(&normal, u, NULL) - before) / dt;
  normal.kind->destroy(normal.state);
  return slope + covariance;
}

START_TEST(price_s_equation_holds_in_the_span_of_the_scores_alone) {
  ck_assert_double_eq_tol(price_residual(line), 0, 1e-5);
  ck_assert_double_eq_tol(price_residual(square), 0, 1e-5);
  ck_assert_double_gt(fabs(price_residual(fourth_power)), 0.01);
}
END_TEST

START_TEST(a_gaussian_in_a_bowl_gains_its_curvature_as_precision) {
  specimen normal;
  specimen_open(&normal, &gaussian_family, (family_request){.dimension = 2}, (double[]){3, 1},
                (double[]){1, 0.5});
  flow(&normal, tilted_bowl, 1, 4000);
  /* C = (diag(1, 4) + Q)^-1 and m = a + C diag(1, 4) (m0 - a). */
  const double covariance[] = {6.0 / 23, -1.0 / 23, -1.0 / 23, 4.0 / 23}, mean[] = {1, 0};
  double found[4];
  read_array(&normal, "cns/covariance", found);
  for (int i = 0; i < 4; i++)
    ck_assert_double_eq_tol(found[i], covariance[i], 2e-4);
  read_array(&normal, "cns/family/mean", found);
  for (int i = 0; i < 2; i++)
    ck_assert_double_eq_tol(found[i], mean[i], 1e-3);
  normal.kind->destroy(normal.state);
}
END_TEST

START_TEST(both_gaussians_follow_the_exact_flow_on_rastrigin) {
  const family *kinds[] = {&gaussian_family, &diagonal_family};
  const double times[] = {0.8, 1.2};
  const double expected[][2] = {{-0.28029671, 0.50828341}, {-0.06584206, 0.13452346}};
  for (size_t k = 0; k < 2; k++) {
    specimen normal;
    specimen_open(&normal, kinds[k], (family_request){1, .rule = UPDATE_RAW}, (double[]){-1.5},
                  (double[]){exp(0.5)});
    for (size_t i = 0; i < COUNT_OF(times); i++) {
      flow(&normal, rastrigin, times[i], 5000);
      double mean, spread;
      normal.kind->locate(normal.state, &mean, &spread);
      ck_assert_double_eq_tol(mean, expected[i][0], 5e-4);
      ck_assert_double_eq_tol(spread * spread, expected[i][1], 5e-4);
    }
    normal.kind->destroy(normal.state);
  }
}
END_TEST

/* These six points have a Gaussian's moments up to the fifth. The lone component's weight has a
 * score of 0, so the Fisher matrix is singular. */
START_TEST(least_squares_gives_the_closed_form) {
  const double m = 0.7, s = 0.4, rate = 0.1, z[] = {-sqrt(3), 0, 0, 0, 0, sqrt(3)};
  double points[6], losses[6], found[3];
  for (int i = 0; i < 6; i++) {
    points[i] = m + s * z[i];
    losses[i] = square(&points[i]);
  }
  specimen one;
  specimen_open(&one, &scored_family,
                (family_request){1, NULL, &dsml_family_v1, 1, UPDATE_RAW, INFINITY,
                                 dsml_family_v1.parameter_count(1, 1)},
                &m, &s);
  learn_losses(&one, &(sample_set){6, points, NULL}, losses, UPDATE_RAW, rate);
  read_array(&one, "cns/parameters", found);
  ck_assert_double_eq(found[0], 0);
  ck_assert_double_eq_tol(found[1], m - rate * 2 * m * s * s, 1e-12);
  ck_assert_double_eq_tol(found[2], log(s) - rate * s * s, 1e-12);
  one.kind->destroy(one.state);
}
END_TEST

START_TEST(least_squares_is_shortest_where_many_fit) {
  double twice_the_same[] = {1, 1, 2, 2, 3, 3}, x[] = {2, 4, 6};
  ck_assert(least_squares(twice_the_same, 3, 2, x));
  ck_assert_double_eq_tol(x[0], 1, 1e-12);
  ck_assert_double_eq_tol(x[1], 1, 1e-12);
}
END_TEST

static double log_density_of_two(const double *theta, double x) {
  double density = 0;
  for (const double *part = theta; part < theta + 6; part += 3)
    density += exp(part[0] - part[2] - pow((x - part[1]) / exp(part[2]), 2) / 2);
  return log(density / (exp(theta[0]) + exp(theta[3])));
}

START_TEST(the_mixture_s_score_is_the_slope_of_its_log_density) {
  double theta[] = {0.3, -1, -0.2, -0.5, 1.5, 0.4}, x = 0.2, h = 1e-6, score[6];
  dsml_family_v1.score(&(dsml_distribution){.dimension = 1, .components = 2, .parameters = theta},
                       &x, score);
  for (int i = 0; i < 6; i++) {
    double before = log_density_of_two(theta, x);
    theta[i] += h;
    ck_assert_double_eq_tol((log_density_of_two(theta, x) - before) / h, score[i], 1e-4);
  }
}
END_TEST

/* Orthogonal samples are the exponent's eigenvectors. Fewer than the dimension take the low-rank
 * path, and the larger rate takes halvings. */
START_TEST(the_exponential_map_scales_each_sample_s_direction) {
  enum { D = 7 };
  const double zeros[D] = {0}, ones[D] = {1, 1, 1, 1, 1, 1, 1}, losses[D] = {3, -1, 2, 0, 1, -2, 4};
  for (int trial = 0; trial < 4; trial++) {
    size_t count = trial % 2 ? D : 3;
    double rate = trial < 2 ? 0.02 : 0.5, normals[D * D], points[D * D], factor[D * D], total = 0;
    specimen normal;
    specimen_open(&normal, &gaussian_family, (family_request){.dimension = D}, zeros, ones);
    sample_set samples = {count, points, normals};
    normal.kind->draw(normal.state, 5, &samples);
    learn_losses(&normal, &samples, losses, UPDATE_RAW, rate);
    read_array(&normal, "cns/family/factor", factor);
    for (size_t i = 0; i < count; i++)
      total += losses[i];
    for (size_t i = 0; i < count; i++) {
      const double *z = normals + i * D;
      double gain = exp(-rate * (losses[i] * dot(z, z, D) - total) / (double)(2 * count));
      for (size_t j = 0; j < D; j++)
        ck_assert_double_eq_tol(dot(factor + j * D, z, D), gain * z[j], 2e-5 * (1 + gain));
    }
    normal.kind->destroy(normal.state);
  }
}
END_TEST

START_TEST(utilities_by_rank_sum_to_0_and_treat_ties_alike) {
  selection chosen = {.rule = UPDATE_RANK};
  for (size_t count = 2; count < 100; count++) {
    double losses[100], utility = 0, weight = 0;
    normals_fill(count, losses, count);
    for (size_t i = 0; i < count; i++)
      losses[i] = losses[i] > 1.5 ? INFINITY : round(3 * losses[i]);
    selection_weigh(&chosen, losses, count);
    bool ordered = true;
    for (size_t i = 0; i < count; i++) {
      utility += chosen.utilities[i];
      weight += chosen.weights[i];
      for (size_t j = 0; j < count; j++)
        ordered &= (losses[i] < losses[j]) == (chosen.utilities[i] > chosen.utilities[j]);
    }
    ck_assert(ordered);
    ck_assert_double_eq_tol(utility, 0, 1e-12);
    ck_assert_double_eq_tol(weight, 1, 1e-12);
  }
  selection_destroy(&chosen);
}
END_TEST

RUN_TESTS(the_categorical_follows_bayes_rule,
          price_s_equation_holds_in_the_span_of_the_scores_alone,
          a_gaussian_in_a_bowl_gains_its_curvature_as_precision,
          both_gaussians_follow_the_exact_flow_on_rastrigin, least_squares_gives_the_closed_form,
          least_squares_is_shortest_where_many_fit,
          the_mixture_s_score_is_the_slope_of_its_log_density,
          the_exponential_map_scales_each_sample_s_direction,
          utilities_by_rank_sum_to_0_and_treat_ties_alike)
