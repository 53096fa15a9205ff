/* A deceptive system: a random walk along a narrow ledge. The reward has a small peak where the
 * walk starts, falls to -depth at a distance `width` either way, and then rises to 1. A walker that
 * strays more than `edge` to the side has fallen for good, so a long blind jump cannot cross. */
#include <dsml/system.h>

enum { ALONG, ACROSS };

typedef struct {
  double width, depth, edge;
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  self->width = host->real(host, "width", 20, 1e-9, INFINITY, "the distance to the valley's floor");
  self->depth = host->real(host, "depth", 0.1, 0, 1, "how far that is below the start");
  self->edge = host->real(host, "edge", 3, 0, INFINITY, "half the ledge's breadth");
  host->field(host, "along", DSML_F64, 0, NULL, "the position along the ledge");
  host->field(host, "across", DSML_F64, 0, NULL, "the position across it");
  host->lanes = 256;
  return DSML_OK;
}

DSML_SIMD static int score(dsml_call *call) {
  const model self = *(const model *)call->model;
  const double *along = call->fields[ALONG], *across = call->fields[ACROSS];
  for (size_t l = 0; l < call->lanes; l++) {
    double way = fabs(along[l]) / self.width;
    double height = way < 1 ? -self.depth * way : (1 + self.depth) * (way - 1) - self.depth;
    call->score[l] = fabs(across[l]) > self.edge ? -1 : height < 1 ? height : 1;
  }
  return DSML_OK;
}

DSML_SIMD static int step(dsml_call *call) {
  const double edge = ((const model *)call->model)->edge, *xi = call->normals(call, 2);
  double *along = call->fields[ALONG], *across = call->fields[ACROSS];
  for (size_t l = 0; l < call->lanes; l++) {
    double standing = fabs(across[l]) <= edge;
    along[l] += standing * xi[l];
    across[l] += standing * xi[call->stride + l];
  }
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {.size = sizeof(dsml_system),
                                                .name = "ledge",
                                                .help = "a trap for greedy selection",
                                                .setup = setup,
                                                .score = score,
                                                .step = step};
