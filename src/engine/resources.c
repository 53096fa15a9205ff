#include "engine/resources.h"

resources resources_read(options *job) {
  resources needs;
  needs.cores = options_integer(job, "resources.cores", -1, 1, 1024,
                                "cores for an evaluation, or for each of its ranks");
  needs.ranks = options_integer(job, "resources.ranks", -1, 1, 1024,
                                "MPI ranks that an evaluation starts on its node");
  needs.gpus = options_integer(job, "resources.gpus", -1, 0, 16, "GPUs for an evaluation");
  return needs;
}
