#include "space/families.h"

#include "base/memory.h"

#define FAMILY_NAMES                                                                               \
  "normal|half-normal|log-normal|uniform|student-t|half-student-t|cauchy|half-cauchy|laplace|"     \
  "exponential|gamma|inverse-gamma|beta"

static const struct {
  prior_family family;
  bool is_positive, is_of_log;
  const char *shape; /* its key; without one it is 1 */
} families[] = {{PRIOR_NORMAL},
                {PRIOR_NORMAL, true},
                {PRIOR_NORMAL, .is_of_log = true},
                {PRIOR_UNIFORM},
                {PRIOR_STUDENT, .shape = "df"},
                {PRIOR_STUDENT, true, .shape = "df"},
                {PRIOR_STUDENT},
                {PRIOR_STUDENT, true},
                {PRIOR_LAPLACE},
                {PRIOR_GAMMA, true},
                {PRIOR_GAMMA, true, .shape = "shape"},
                {PRIOR_LOG_INVERSE_GAMMA, true, .shape = "shape"},
                {PRIOR_BETA, true, .shape = "a"}};

/* Squares of a scale stay finite; and past this shape, log gamma leaves the tails few digits. */
static const double largest_scale = 1e100, largest_shape = 1e7;

static const char *key_of(const parameter *own, options *job, const char *word) {
  return options_key(job, "parameters.%s.%s", own->public.name, word);
}

/* A `usual` of NAN makes it required. */
static double read_positive(options *job, const char *key, double usual, double largest,
                            const char *help) {
  if (isnan(usual))
    options_require(job, key);
  double given = options_real(job, key, usual, -INFINITY, largest, help);
  if (given < 1 / largest)
    options_reject(job, key, "must be above 0, and at least %g", 1 / largest);
  return given >= 1 / largest ? given : 1;
}

static double read_scale(const parameter *own, options *job, bool has_rate) {
  const char *scale = key_of(own, job, "scale"), *rate = key_of(own, job, "rate");
  if (has_rate && options_has(job, scale) && options_has(job, rate))
    options_reject(job, rate, "is one over the scale; give only one of them");
  if (has_rate && (!options_has(job, scale) || options_has(job, rate)))
    return 1 / read_positive(job, rate, 1, largest_scale,
                             "one over the scale, for a gamma or exponential prior");
  return read_positive(job, scale, 1, largest_scale, "a named prior's scale; by default 1");
}

static double read_location(const parameter *own, options *job) {
  const char *key = key_of(own, job, "location");
  if (!isnan(own->start) && !options_has(job, key))
    options_reject(
        job, key_of(own, job, "start"),
        "is no part of a named prior; give the prior's centre as location, even if it is 0");
  return options_real(job, key, 0, -largest_scale, largest_scale, "a named prior's centre");
}

/* The nearest known key to one of these is no help, as posterior.mean is for mean. */
static void reject_other_words(const parameter *own, options *job, prior_family family,
                               bool is_positive, const char *shape) {
  static const char *const words[] = {"mean",  "mu",  "loc",       "median",   "sd",
                                      "sigma", "std", "deviation", "variance", "alpha",
                                      "beta",  "nu",  "lambda"};
  const char *keys = family == PRIOR_UNIFORM ? "lower and upper"
                     : family == PRIOR_BETA  ? "b"
                     : family == PRIOR_GAMMA ? "rate or scale"
                     : is_positive           ? "scale"
                                             : "location and scale";
  for (size_t i = 0; i < COUNT_OF(words); i++)
    if (options_has(job, key_of(own, job, words[i])))
      options_reject(job, key_of(own, job, words[i]), "is no key of this prior, which takes %s%s%s",
                     shape ? shape : "", shape ? " and " : "", keys);
}

bool family_read(named_prior *self, const parameter *own, options *job) {
  const char *key = own->public.name ? key_of(own, job, "prior") : NULL;
  if (!key || !own->has_prior)
    return false;
  __typeof__(families[0]) named =
      families[options_choice(job, key, FAMILY_NAMES, 0, "the family of its prior")];
  *self = (named_prior){{named.is_positive ? 0 : -INFINITY, INFINITY, 0, 1, named.family, 1},
                        named.is_of_log};
  marginal *uncut = &self->uncut;
  reject_other_words(own, job, named.family, named.is_positive, named.shape);
  if (!isnan(own->spread))
    options_reject(job, key_of(own, job, "spread"),
                   "makes a normal prior, and cannot stand beside a named one");
  if (own->is_periodic && named.family != PRIOR_UNIFORM)
    options_reject(job, key, "must be uniform for a periodic parameter; log_prior can shape it");
  if (own->is_log && !named.is_positive && !named.is_of_log)
    options_reject(job, key,
                   "describes the value itself, and not its logarithm; leave out the log scale");
  if (named.shape)
    uncut->a = read_positive(job, key_of(own, job, named.shape), NAN, largest_shape,
                             "a named prior's shape, or degrees of freedom");
  if (named.family == PRIOR_BETA) {
    uncut->b = read_positive(job, key_of(own, job, "b"), NAN, largest_shape,
                             "the beta prior's second shape");
    uncut->high = 1;
  } else if (named.family != PRIOR_UNIFORM) {
    uncut->deviation = read_scale(own, job, named.family == PRIOR_GAMMA);
    uncut->mean = named.is_positive ? 0 : read_location(own, job);
  }
  /* Their mass may spread over hundreds of decades. */
  if (named.family == PRIOR_LOG_INVERSE_GAMMA || (named.family == PRIOR_GAMMA && uncut->a < 1))
    *self = (named_prior){{-INFINITY, INFINITY, log(uncut->deviation), 1,
                           named.family == PRIOR_GAMMA ? PRIOR_LOG_GAMMA : named.family, uncut->a},
                          true};
  return true;
}
