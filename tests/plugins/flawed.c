/* A random walk with the one flaw that the job asks for, for dsml check. */
#include <dsml/system.h>

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

typedef enum {
  NONE,
  GLOBAL,
  SCRATCH,
  RAND,
  SEEDED_BY_PROCESS,
  NO_NOISE,
  RARE_NOISE,
  MIXED_LANES,
  NOT_FINITE,
  SCORE_WRITES,
  WRONG_ADVANCE,
  FLAT,
  FAILS,
  CRASHES,
  EXITS
} flaw;

static flaw flaw_of(const dsml_call *call) {
  return *(const flaw *)call->model;
}

static int setup(dsml_setup *host) {
  flaw *chosen = host->model = host->allocate(host, sizeof *chosen);
  if (!chosen)
    return DSML_FAILED;
  *chosen = (flaw)host->choice(host, "flaw",
                               "none|global|scratch|rand|process|no_noise|rare_noise|mixed_lanes|"
                               "not_finite|score_writes|advance|flat|fails|crashes|exits",
                               "what is wrong with it");
  host->field(host, "x", DSML_F64, 0, NULL, "the position");
  host->lanes = host->flag(host, "vectorised", 1, "whether it takes lanes") ? 32 : 0;
  host->is_objective = host->flag(host, "objective", 0, "whether it has no step");
  host->scratch_bytes = sizeof(double);
  return DSML_OK;
}

/* What the score has that is not in the state. */
static double from_outside(dsml_call *call) {
  static double calls;
  switch (flaw_of(call)) {
  case GLOBAL:
    return ++calls;
  case SCRATCH:
    return *(double *)call->scratch;
  case RAND:
    return rand(); /* NOLINT(cert-msc30-c,cert-msc50-cpp) */
  case SEEDED_BY_PROCESS:
    return getpid() % 1009; /* small, so that neighbours differ by more than rounding */
  case MIXED_LANES:
    return *(double *)call->fields[0];
  case NOT_FINITE:
    return NAN;
  default:
    return 0;
  }
}

static int score(dsml_call *call) {
  flaw chosen = flaw_of(call);
  if (chosen == FAILS)
    return call->fail(call, "out of fuel");
  if (chosen == CRASHES)
    raise(SIGABRT);
  if (chosen == EXITS)
    _exit(0);
  double *x = call->fields[0];
  for (size_t l = 0; l < call->lanes; l++) {
    call->score[l] = chosen == FLAT ? 0 : x[l] + from_outside(call);
    x[l] += chosen == SCORE_WRITES;
  }
  return DSML_OK;
}

static int step(dsml_call *call) {
  double *x = call->fields[0];
  const double *u = call->uniforms(call, 1);
  for (size_t l = 0; l < call->lanes; l++)
    x[l] += flaw_of(call) == NO_NOISE ? 1 : flaw_of(call) == RARE_NOISE ? u[l] < 0.002 : u[l];
  return DSML_OK;
}

static int advance(dsml_call *call, int64_t steps) {
  double *sums = call->score, scores[32];
  int status = DSML_OK;
  call->score = scores;
  for (int64_t t = flaw_of(call) == WRONG_ADVANCE; status == DSML_OK && t < steps; t++) {
    step(call);
    if (sums)
      status = score(call);
    for (size_t l = 0; sums && status == DSML_OK && l < call->lanes; l++)
      sums[l] += scores[l];
  }
  call->score = sums;
  return status;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {.size = sizeof(dsml_system),
                                                .name = "flawed",
                                                .setup = setup,
                                                .score = score,
                                                .step = step,
                                                .advance = advance};
