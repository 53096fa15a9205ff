/* A Python model: python_setup.c starts its process and learns what it is, and python.c calls it.
 */
#ifndef BRIDGES_PYTHON_PYTHON_H
#define BRIDGES_PYTHON_PYTHON_H

#include "base/options.h"
#include "bridges/python/runner.h"

#include <dsml/system.h>

enum { STEPS_PER_REQUEST = 256 };

/* The random numbers that one call of a function gets, per lane. A vectorised step or score has
 * normals and uniforms; any other function that takes `rng` has a seed. */
typedef struct {
  size_t seeds, normals, uniforms;
} draw_counts;

typedef struct {
  bool defined;
  draw_counts draws;
} python_function;

typedef struct {
  size_t count, value_bytes;
} python_field;

typedef struct {
  runner *process;
  uint32_t number; /* within the process */
  message request, reply;
  python_field *fields;
  size_t field_count;
  python_function init, step, score, feasible, report, log_prior;
  bool is_stateful, is_vectorized, draws_are_known, holding, drew_before;
  size_t waiting_noise, waiting_steps; /* in a request that is put off; 0 if there is none */
} python_model;

int python_setup(dsml_setup *host, options *job);
/* Sends the request and waits for the reply. */
bool python_exchange(python_model *self, error *err);
/* Whether the reply held all that was taken from it, and nothing more. */
bool python_reply_is_whole(const python_model *self, error *err);

#endif
