/* An objective for CNS, the squared distance to a point, that can be noisy, constrained, non-finite
 * or flat. It fails if it is called outside the limits that it is given. */
#include <dsml/system.h>
#include <string.h>

enum { QUIET, SHARED, INDEPENDENT, HIDDEN };

typedef struct {
  size_t dimension, centre_count;
  const double *centre;
  const dsml_parameter *const *parameters;
  double scale, offset, cap, nan_beyond, least, most, least_sum, deviation;
  int noise;
  dsml_type type;
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  size_t named = host->parameter_count;
  self->parameters = named ? host->parameters : NULL;
  self->dimension = named ? named : (size_t)host->integer(host, "dimension", 4, 1, 1000, "");
  self->centre = host->reals(host, "centre", &self->centre_count, "repeated as needed");
  self->scale = host->real(host, "scale", 1, -1e300, 1e300, "below 0 makes a reward");
  self->offset = host->real(host, "offset", 0, -1e300, 1e300, "");
  self->cap = host->real(host, "cap", 1e300, 0, 1e300, "where the bowl turns flat");
  self->nan_beyond = host->real(host, "nan_beyond", 1e300, 0, 1e300, "");
  self->least = host->real(host, "least", -1e300, -1e300, 1e300, "");
  self->most = host->real(host, "most", 1e300, -1e300, 1e300, "");
  self->least_sum = host->real(host, "least_sum", -1e300, -1e300, 1e300, "the constraint");
  self->noise = host->choice(host, "noise", "none|shared|independent|hidden", "");
  self->deviation = host->real(host, "deviation", 1, 0, 1e300, "");
  self->type = host->flag(host, "single", 0, "") ? DSML_F32 : DSML_F64;
  host->sense = self->scale < 0 ? DSML_REWARD : DSML_LOSS;
  host->field(host, "x", self->type, 1, &self->dimension, "");
  return DSML_OK;
}

static double value_at(const dsml_call *call, size_t i) {
  const model *self = call->model;
  return self->type == DSML_F32 ? ((float *)call->fields[0])[i] : ((double *)call->fields[0])[i];
}

static int meets_constraint(const dsml_call *call) {
  const model *self = call->model;
  double sum = 0;
  for (size_t i = 0; i < self->dimension; i++)
    sum += value_at(call, i);
  return sum >= self->least_sum;
}

static int feasible(dsml_call *call) {
  *call->score = meets_constraint(call);
  return DSML_OK;
}

/* Uniform, with a variance of 1. */
static double scramble(uint64_t bits) {
  for (int round = 0; round < 3; round++)
    bits = (bits ^ bits >> 29) * UINT64_C(0x9e3779b97f4a7c15);
  return sqrt(12) * ((double)bits * 0x1p-64 - 0.5);
}

static double noise(dsml_call *call, double distance) {
  static uint64_t calls;
  uint64_t bits;
  memcpy(&bits, &distance, sizeof bits);
  switch (((const model *)call->model)->noise) {
  case SHARED:
    return dsml_normal(call);
  case INDEPENDENT:
    return scramble(bits ^ *call->seeds(call));
  case HIDDEN:
    return scramble(++calls);
  default:
    return 0;
  }
}

static int score(dsml_call *call) {
  const model *self = call->model;
  double distance = 0;
  for (size_t i = 0; i < self->dimension; i++) {
    double x = value_at(call, i);
    double centre = self->centre_count ? self->centre[i % self->centre_count] : 0;
    dsml_kind kind = self->parameters ? self->parameters[i]->kind : DSML_REAL;
    if (!(x >= self->least && x <= self->most) || (kind >= DSML_INTEGER && x != floor(x)))
      return call->fail(call, "called with %.17g", x);
    double gap = kind == DSML_LOG           ? log(x / centre)
                 : kind == DSML_CATEGORICAL ? x != centre
                                            : x - centre;
    distance += gap * gap;
  }
  if (!meets_constraint(call))
    return call->fail(call, "called outside the constraint");
  double loss = fmin(distance, self->cap) + self->deviation * noise(call, distance);
  *call->score = distance > self->nan_beyond ? NAN : self->offset + self->scale * loss;
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {.size = sizeof(dsml_system),
                                                .name = "bowl",
                                                .setup = setup,
                                                .score = score,
                                                .feasible = feasible};
