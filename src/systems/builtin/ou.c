/* An Ornstein-Uhlenbeck process z, and a reward y that follows z^3 with a lag:
 *
 *   z <- z - z dt + sqrt(dt) xi        y <- y + dt (z^3 - y)        both from the old z */
#include <dsml/system.h>

enum { Z, Y };

typedef struct {
  double dt, root_dt, reward_noise, z, y;
  int has_wide_vectors;
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  self->dt = host->real(host, "dt", 0.01, 1e-9, 1, "the time that a step takes");
  self->root_dt = sqrt(self->dt);
  self->reward_noise =
      host->real(host, "reward_noise", 0, 0, INFINITY, "the deviation of noise on each reward");
  self->z = host->real(host, "start_z", 0, -INFINITY, INFINITY, "where z starts");
  self->y = host->real(host, "start_y", 0, -INFINITY, INFINITY, "where y starts");
  host->field(host, "z", DSML_F64, 0, NULL, "the hidden quality");
  host->field(host, "y", DSML_F64, 0, NULL, "the reward, which follows z^3");
#ifdef __x86_64__
  self->has_wide_vectors = __builtin_cpu_supports("avx512f");
#endif
  host->lanes = 256;
  host->step_normals = self->reward_noise > 0 ? 2 : 1;
  return DSML_OK;
}

static int init(dsml_call *call) {
  const model *self = call->model;
  *(double *)call->fields[Z] = self->z;
  *(double *)call->fields[Y] = self->y;
  return DSML_OK;
}

DSML_SIMD static int score(dsml_call *call) {
  const model *self = call->model;
  const double *y = call->fields[Y];
  const double *xi = self->reward_noise > 0 ? call->normals(call, 1) : NULL;
  for (size_t l = 0; l < call->lanes; l++)
    call->score[l] = xi ? y[l] + self->reward_noise * xi[l] : y[l];
  return DSML_OK;
}

/* Vectors of GCC and Clang, which may alias the lanes that they are loaded from. */
typedef double narrow __attribute__((vector_size(32), aligned(8), may_alias));
typedef double wide __attribute__((vector_size(64), aligned(8), may_alias));

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types
#define INLINE static inline __attribute__((always_inline))
#define EACH(v, count) _Pragma("GCC unroll 3") for (int v = 0; v < (count); v++)
/* Subtracting 0 puts a number in every place of a vector. */
#define NORMALS(vector, xi, v) (shared ? (vector)(*(xi) - (vector){0}) : ((const vector *)(xi))[v])

/* Keeps up to three vectors of lanes in registers through all the steps: enough to hide the delay
 * of the arithmetic, and as many as AVX2 has registers for. */
#define DEFINE_ADVANCE(vector)                                                                     \
  INLINE void advance_some_##vector(dsml_call *call, const double *normals, int64_t steps,         \
                                    size_t first, int count, int scored, int noisy, int shared) {  \
    const model self = *(const model *)call->model;                                                \
    const size_t stride = shared ? 1 : call->stride;                                               \
    const double decay = 1 - self.dt, *xi = shared ? normals : normals + first;                    \
    vector *zs = (vector *)((double *)call->fields[Z] + first), z[3];                              \
    vector *ys = (vector *)((double *)call->fields[Y] + first), y[3];                              \
    vector *sums = scored ? (vector *)(call->score + first) : ys, sum[3];                          \
    EACH(v, count) {                                                                               \
      z[v] = zs[v];                                                                                \
      y[v] = ys[v];                                                                                \
      sum[v] = sums[v];                                                                            \
    }                                                                                              \
    for (int64_t t = 0; t < steps; t++, xi += (size_t)(1 + noisy) * stride) {                      \
      EACH(v, count) {                                                                             \
        vector pull = self.dt * z[v];                                                              \
        y[v] = decay * y[v] + pull * (z[v] * z[v]);                                                \
        z[v] = (z[v] + self.root_dt * NORMALS(vector, xi, v)) - pull;                              \
        if (noisy)                                                                                 \
          sum[v] += y[v] + self.reward_noise * NORMALS(vector, xi + stride, v);                    \
        else                                                                                       \
          sum[v] += y[v];                                                                          \
      }                                                                                            \
    }                                                                                              \
    EACH(v, count) {                                                                               \
      zs[v] = z[v];                                                                                \
      ys[v] = y[v];                                                                                \
      if (scored)                                                                                  \
        sums[v] = sum[v];                                                                          \
    }                                                                                              \
  }                                                                                                \
                                                                                                   \
  INLINE void advance_##vector(dsml_call *call, int64_t steps, int scored, int noisy,              \
                               int shared) {                                                       \
    const size_t width = sizeof(vector) / sizeof(double), lanes = call->lanes;                     \
    const double *normals =                                                                        \
        shared ? call->shared_normals : call->normals(call, (size_t)steps * (size_t)(1 + noisy));  \
    size_t first = 0;                                                                              \
    for (; first + 2 * width < lanes; first += 3 * width)                                          \
      advance_some_##vector(call, normals, steps, first, 3, scored, noisy, shared);                \
    if (first + width < lanes)                                                                     \
      advance_some_##vector(call, normals, steps, first, 2, scored, noisy, shared);                \
    else if (first < lanes)                                                                        \
      advance_some_##vector(call, normals, steps, first, 1, scored, noisy, shared);                \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_ADVANCE(narrow)
DEFINE_ADVANCE(wide)

INLINE void advance_as(dsml_call *call, int64_t steps, int scored, int noisy, int shared) {
  if (((const model *)call->model)->has_wide_vectors)
    advance_wide(call, steps, scored, noisy, shared);
  else
    advance_narrow(call, steps, scored, noisy, shared);
}

/* Each case gets a loop of its own. */
DSML_SIMD static int advance(dsml_call *call, int64_t steps) {
  int noisy = ((const model *)call->model)->reward_noise > 0;
  if (!call->score)
    advance_as(call, steps, 0, 0, 0);
  else if (call->shared_normals && noisy)
    advance_as(call, steps, 1, 1, 1);
  else if (call->shared_normals)
    advance_as(call, steps, 1, 0, 1);
  else if (noisy)
    advance_as(call, steps, 1, 1, 0);
  else
    advance_as(call, steps, 1, 0, 0);
  return DSML_OK;
}

static int step(dsml_call *call) {
  call->score = NULL;
  return advance(call, 1);
}

const dsml_system ou_system = {.size = sizeof(dsml_system),
                               .name = "ou",
                               .help = "a random quality whose reward comes with a lag",
                               .setup = setup,
                               .init = init,
                               .score = score,
                               .step = step,
                               .advance = advance};
