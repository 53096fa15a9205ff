/* Four standard losses, each 0 at its minimum. */
#include <dsml/system.h>

typedef struct {
  size_t dimension;
  double weights[]; /* the ellipsoid's */
} model;

static int declare(dsml_setup *host, int64_t least, int weighted) {
  int64_t named = (int64_t)host->parameter_count;
  size_t dimension = (size_t)host->integer(host, "dimension", named >= least ? named : 10, least,
                                           1000000000, "the number of coordinates");
  model *self = host->model =
      host->allocate(host, sizeof *self + (weighted ? dimension * sizeof(double) : 0));
  if (!self)
    return DSML_FAILED;
  self->dimension = dimension;
  for (size_t i = 0; weighted && i < dimension; i++)
    self->weights[i] = i ? pow(1e6, (double)i / (double)(dimension - 1)) : 1;
  host->field(host, "x", DSML_F64, 1, &dimension, "the point");
  host->sense = DSML_LOSS;
  /* Moving a long vector into lanes costs more than the lanes save. */
  host->lanes = dimension <= 256 ? 64 : 0;
  return DSML_OK;
}

static int setup(dsml_setup *host) {
  return declare(host, 1, 0);
}

static int setup_ellipsoid(dsml_setup *host) {
  return declare(host, 1, 1);
}

static int setup_rosenbrock(dsml_setup *host) {
  return declare(host, 2, 0);
}

/* x points at coordinate i of one lane. */
typedef double term_function(const model *self, size_t i, const double *x, size_t stride);

static inline __attribute__((always_inline)) int sum_terms(dsml_call *call, size_t left_out,
                                                           term_function *term) {
  const model *self = call->model;
  const double *restrict x = call->fields[0];
  double *restrict loss = call->score;
  const size_t lanes = call->lanes, stride = call->stride, terms = self->dimension - left_out;
  if (lanes == 1) {
    double sum = 0;
    for (size_t i = 0; i < terms; i++)
      sum += term(self, i, x + i * stride, stride);
    *loss = sum;
    return DSML_OK;
  }
  for (size_t l = 0; l < lanes; l++)
    loss[l] = 0;
  for (size_t i = 0; i < terms; i++)
    for (size_t l = 0; l < lanes; l++)
      loss[l] += term(self, i, x + i * stride + l, stride);
  return DSML_OK;
}

static inline double sphere_term(const model *self, size_t i, const double *x, size_t stride) {
  return *x * *x;
}

static inline double ellipsoid_term(const model *self, size_t i, const double *x, size_t stride) {
  return self->weights[i] * *x * *x;
}

static inline double rosenbrock_term(const model *self, size_t i, const double *x, size_t stride) {
  double valley = x[stride] - *x * *x;
  return 100 * valley * valley + (1 - *x) * (1 - *x);
}

/* 10 (1 - cos 2 pi x) = 20 sin^2(pi x), by a Taylor series that vectorises. */
static inline double rastrigin_term(const model *self, size_t i, const double *x, size_t stride) {
  double angle = 3.141592653589793 * (*x - rint(*x)), sine = 1;
#pragma GCC unroll 10
  for (int n = 20; n > 0; n -= 2)
    sine = 1 - sine * (angle * angle * (1.0 / (n * (n + 1))));
  sine *= angle;
  return *x * *x + 20 * sine * sine;
}

DSML_SIMD static int sphere(dsml_call *call) {
  return sum_terms(call, 0, sphere_term);
}

DSML_SIMD static int ellipsoid(dsml_call *call) {
  return sum_terms(call, 0, ellipsoid_term);
}

DSML_SIMD static int rosenbrock(dsml_call *call) {
  return sum_terms(call, 1, rosenbrock_term);
}

DSML_SIMD static int rastrigin(dsml_call *call) {
  return sum_terms(call, 0, rastrigin_term);
}

const dsml_system sphere_system = {.size = sizeof(dsml_system),
                                   .name = "sphere",
                                   .help = "the sum of squares",
                                   .setup = setup,
                                   .score = sphere};

const dsml_system ellipsoid_system = {.size = sizeof(dsml_system),
                                      .name = "ellipsoid",
                                      .help = "a sum of squares with weights from 1 to 1e6",
                                      .setup = setup_ellipsoid,
                                      .score = ellipsoid};

const dsml_system rosenbrock_system = {.size = sizeof(dsml_system),
                                       .name = "rosenbrock",
                                       .help = "a curved valley, lowest at (1, ..., 1)",
                                       .setup = setup_rosenbrock,
                                       .score = rosenbrock};

const dsml_system rastrigin_system = {.size = sizeof(dsml_system),
                                      .name = "rastrigin",
                                      .help = "a bowl with a local minimum near every whole point",
                                      .setup = setup,
                                      .score = rastrigin};
