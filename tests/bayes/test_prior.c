/* Named families and joint priors against closed forms. */
#include "base/moments.h"
#include "bayes/posterior/joint.h"
#include "format/toml.h"
#include "model/load.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

typedef double joint_term(const double *x, size_t count);
static joint_term *term;
static size_t dimension;

static int set_up(dsml_setup *host) {
  dimension = host->parameter_count;
  host->field(host, "x", DSML_F64, 1, &dimension, "");
  return DSML_OK;
}

static int log_prior(dsml_call *call) {
  *call->score = term(call->fields[0], dimension);
  return DSML_OK;
}

static struct {
  setting_list given;
  options job;
  simulator *system;
  prior prior;
} held;

/* `count` parameters that are alike, and then any more. */
static prior *open_prior(joint_term *own, size_t count, const char *keys, const char *more) {
  char *text = text_copy("[parameters]\n");
  for (size_t i = 0; i < count; i++)
    text_append(&text, "x%zu = { %s }\n", i, keys);
  text_append(&text, "%s", more);
  term = own;
  error err;
  memory_budget memory = {.limit = 1e9};
  memset(&held, 0, sizeof held);
  ck_assert(toml_parse(text, strlen(text), "job.toml", &held.given, &err));
  free(text);
  options_create(&held.job, &held.given, "job.toml", ".");
  held.system =
      simulator_open(&(dsml_system){sizeof(dsml_system), .setup = set_up, .score = log_prior,
                                    .log_prior = own ? log_prior : NULL},
                     NULL, &(simulator_request){&held.job, ".", &memory}, &err);
  ck_assert_msg(held.system, "%s", err.message);
  void *start = state_create(held.system);
  prior_read(&held.prior, &(algorithm_setup){held.system, &held.job, &memory, start, .seed = 1});
  free(start);
  ck_assert_msg(options_finish(&held.job, NULL, &err) && prior_prepare(&held.prior, &err), "%s",
                err.message);
  return &held.prior;
}

static void close_prior(void) {
  prior_destroy(&held.prior);
  simulator_close(held.system);
  options_destroy(&held.job);
  settings_destroy(&held.given);
}

START_TEST(each_family_has_its_distribution_and_density) {
  const double e = M_E, half = erf(M_SQRT1_2);
  const struct {
    const char *keys;
    double value, below, density;
  } cases[] = {{"prior = 'gamma', shape = 3, rate = 2", 1, 1 - 5 / e / e, 4 / e / e},
               {"prior = 'gamma', shape = 2, scale = 2", 20, 1 - 11 * exp(-10), 5 * exp(-10)},
               {"prior = 'gamma', shape = 0.5, rate = 0.5", 1, half, exp(-0.5) / sqrt(2 * M_PI)},
               {"prior = 'inverse-gamma', shape = 2, scale = 3", 3, 2 / e, 1 / e / 3},
               {"prior = 'exponential', rate = 2, lower = 500", 500.5, 1 - 1 / e, 2 / e},
               {"prior = 'beta', a = 2, b = 5", 0.5, 57. / 64, 30. / 32},
               {"prior = 'beta', a = 0.5, b = 0.5", 0.25, 1. / 3, 4 / sqrt(3) / M_PI},
               {"prior = 'beta', a = 2, b = 1, upper = 0.5", 0.25, 0.25, 2},
               {"prior = 'half-cauchy', scale = 5", 5, 0.5, 0.2 / M_PI},
               {"prior = 'half-cauchy', scale = 5, kind = 'log'", 5e-9, 2e-9 / M_PI, 0.4 / M_PI},
               {"prior = 'cauchy', location = 1, scale = 2, upper = 3", -1, 1. / 3, 1 / M_PI / 3},
               {"prior = 'student-t', df = 2", -sqrt(2), 0.5 - M_SQRT2 / 4, 0.125},
               {"prior = 'half-normal', scale = 2", 2, half, exp(-0.5) / sqrt(2 * M_PI)},
               {"prior = 'log-normal', location = 1, scale = 2", e, 0.5, 0.5 / e / sqrt(2 * M_PI)},
               {"prior = 'laplace', location = 1, scale = 2", -1, 0.5 / e, 0.25 / e},
               {"prior = 'normal', scale = 1e30, lower = 1, upper = 5", 2, 0.25, 0.25},
               {"kind = 'periodic', lower = -1, upper = 3", 0, 0.25, 0.25}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    const prior *own = open_prior(NULL, 1, cases[i].keys, "");
    double point, z, value = cases[i].value;
    prior_encode(own, &value, &point);
    double slope = own->unknowns->unit * (own->unknowns->axis.is_log ? value : 1);
    ck_assert_double_eq_tol(exp(prior_log_density(own, &point)) / slope / cases[i].density, 1,
                            1e-7);
    prior_to_normal(own, &point, &z);
    ck_assert_double_eq_tol(erfc(-z * M_SQRT1_2) / 2 / cases[i].below, 1, 1e-7);
    prior_from_normal(own, &z, &point);
    prior_decode(own, &point, &value);
    ck_assert_double_eq_tol(value, cases[i].value, 1e-7 * fabs(cases[i].value) + 1e-15);
    close_prior();
  }
}
END_TEST

START_TEST(quantiles_keep_their_digits_far_out_and_at_extreme_shapes) {
  const marginal priors[] = {{-INFINITY, INFINITY, 0, 1, PRIOR_LOG_GAMMA, 1e-3},
                             {-INFINITY, INFINITY, 0, 1, PRIOR_LOG_INVERSE_GAMMA, 1e-3},
                             {0, INFINITY, 0, 1, PRIOR_GAMMA, 1e6},
                             {0, INFINITY, 0, 1, PRIOR_GAMMA, 1},
                             {0, 1, 0, 1, PRIOR_BETA, 3e5, 1e6},
                             {-INFINITY, INFINITY, 0, 1, PRIOR_STUDENT, 1},
                             {-INFINITY, INFINITY, 0, 1, PRIOR_STUDENT, 1e5},
                             {0, INFINITY, 0, 1, PRIOR_STUDENT, 3},
                             {0, INFINITY, -60, 1}};
  for (const marginal *each = priors; each < priors + COUNT_OF(priors); each++)
    for (int z = -5; z <= 20; z++)
      ck_assert_double_eq_tol(marginal_to_normal(each, marginal_from_normal(each, z)), z, 1e-4);
}
END_TEST

static double rising(const double *x, size_t count) {
  for (size_t i = 1; i < count; i++)
    if (x[i] < x[i - 1])
      return -INFINITY;
  return 0;
}

static double some_rising(const double *x, size_t count) {
  return rising(x + 1, count - 3);
}

static double rising_with_constant(const double *x, size_t count) {
  return rising(x, count) + log(tgamma((double)count + 1));
}

static double under_one(const double *x, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++)
    sum += x[i];
  return sum < 1 ? 0 : -INFINITY;
}

/* The last two are the mean and the deviation of the rest. */
static double hierarchy(const double *x, size_t count) {
  double sum = 0, mean = x[count - 2], deviation = x[count - 1];
  for (size_t i = 0; i + 2 < count; i++)
    sum -= pow((x[i] - mean) / deviation, 2) / 2 + log(sqrt(2 * M_PI) * deviation);
  return sum;
}

static double walk(const double *x, size_t count) {
  double sum = 0;
  for (size_t i = 0; i + 1 < count; i++)
    sum += hierarchy((double[]){x[i], i ? x[i - 1] : 0, x[count - 1]}, 3);
  return sum;
}

/* The last three are a slope, and two factors of the deviation. */
static double trend(const double *x, size_t count) {
  double sum = 0;
  for (size_t i = 0; i + 3 < count; i++)
    sum += hierarchy((double[]){x[i], (double)i * x[count - 3], x[count - 2] * x[count - 1]}, 3);
  return sum;
}

/* The last three are a size, a rate and the deviation. */
static double growth(const double *x, size_t count) {
  double sum = 0;
  for (size_t i = 0; i + 3 < count; i++)
    sum += hierarchy(
        (double[]){x[i], x[count - 3] * exp(((double)i - 1) * x[count - 2]), x[count - 1]}, 3);
  return sum;
}

/* No polynomial follows this level into the neck. */
static double kinked(const double *x, size_t count) {
  return hierarchy((double[]){x[0], fabs(x[count - 2]), x[count - 1]}, 3);
}

#define WIDE "lower = -1e4, upper = 1e4"
#define LONG_TAIL "tau = { prior = 'half-cauchy', scale = 2.5 }"
#define BOX "lower = 0, upper = 1"
#define GAMMA_SCALE "mu = { start = 3, spread = 1 }\ntau = { prior = 'gamma', shape = 4, rate = 2 }"
#define FUNNEL "mu = { start = 3, spread = 5 }\ntau = { prior = 'half-normal', scale = 5 }"

START_TEST(a_joint_prior_has_its_mass_and_its_draws) {
  const struct {
    joint_term *term;
    size_t count;
    const char *keys, *more;
    double log_mass, tolerance, mean, deviation; /* the last two are of the second parameter */
  } cases[] = {
      {rising, 3, BOX, "", -log(6), 0.1, 0.5, sqrt(0.05)},
      {rising, 20, BOX, "", -log(tgamma(21)), 1e-9, 2. / 21, sqrt(38. / 22) / 21},
      {some_rising, 15, BOX, "", -log(tgamma(13)), 1e-9, 1. / 13, sqrt(12. / 14) / 13},
      {rising_with_constant, 4, BOX, "", 0, 1e-9, 0.4, 0.2},
      {under_one, 9, BOX, "", -log(tgamma(10)), 0.1, 0.1, sqrt(9. / 11) / 10},
      {hierarchy, 4, "", GAMMA_SCALE, 0, 1e-9, 3, sqrt(6)},
      {hierarchy, 8, "lower = -100, upper = 100", FUNNEL, -8 * log(200), 0.1, 3, sqrt(50)}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    const prior *own = open_prior(cases[i].term, cases[i].count, cases[i].keys, cases[i].more);
    moments second = {0};
    for (size_t k = 0; k < own->example_count; k++)
      moments_add(&second, own->examples[k * own->dimension + 1] * own->unknowns[1].unit);
    ck_assert(own->are_draws);
    ck_assert_double_eq_tol(own->log_mass, cases[i].log_mass, cases[i].tolerance);
    ck_assert_double_eq_tol(moments_mean(&second), cases[i].mean, 0.2 * cases[i].deviation);
    ck_assert_double_eq_tol(sqrt(second.squares / PRIOR_EXAMPLES) / cases[i].deviation, 1, 0.2);
    close_prior();
  }
}
END_TEST

START_TEST(a_funnel_in_a_wide_box_has_its_mass) {
  const struct {
    joint_term *term;
    size_t count;
    const char *more;
  } cases[] = {
      {hierarchy, 8, "mu = { prior = 'normal', scale = 5 }\n" LONG_TAIL},
      {walk, 4, LONG_TAIL},
      {trend, 4, "a = { prior = 'normal' }\nb = { prior = 'log-normal' }\n" LONG_TAIL},
      {growth, 3,
       "a = { prior = 'normal', scale = 5 }\nb = { prior = 'normal', scale = 0.5 }\n" LONG_TAIL}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    const prior *own = open_prior(cases[i].term, cases[i].count, WIDE, cases[i].more);
    ck_assert_ptr_null(prior_fault(own));
    ck_assert_double_eq_tol(own->log_mass, -(double)cases[i].count * log(2e4), 0.05);
    close_prior();
  }
}
END_TEST

START_TEST(a_neck_that_is_not_reached_counts_in_the_error) {
  const prior *own =
      open_prior(kinked, 1, WIDE,
                 "a = { prior = 'normal' }\ntau = { kind = 'log', lower = 1e-9, upper = 10 }");
  ck_assert_double_lt(fabs(own->log_mass + log(2e4)), 2 * own->log_mass_error);
  ck_assert_ptr_nonnull(prior_fault(own));
  close_prior();
}
END_TEST

RUN_TESTS(each_family_has_its_distribution_and_density,
          quantiles_keep_their_digits_far_out_and_at_extreme_shapes,
          a_joint_prior_has_its_mass_and_its_draws, a_funnel_in_a_wide_box_has_its_mass,
          a_neck_that_is_not_reached_counts_in_the_error)
