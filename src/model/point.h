/* The point at which an objective in another process is scored. */
#ifndef MODEL_POINT_H
#define MODEL_POINT_H

#include "base/options.h"

#include <dsml/system.h>

/* The number of named parameters, or else system.dimension, which is `usual` unless that is 0. */
static inline size_t point_dimension(const dsml_setup *host, options *job, size_t usual) {
  const char *key = "system.dimension";
  size_t named = host->parameter_count;
  int64_t dimension = options_integer(job, key, (int64_t)(named ? named : usual), 1, 100000000,
                                      "the number of coordinates, in a job without [parameters]");
  if (named && (size_t)dimension != named)
    options_reject(job, key, "must be left out, or be %zu like the number of [parameters]", named);
  if (!dimension && !job->failed) {
    options_reject(job, key, "is required, unless the job has tables [parameters.NAME]");
    job->missing = true;
  }
  return (size_t)dimension;
}

#endif
