/* A blend is the mean of states that have learnt on different noise, as in local SGD and model
 * soups (Wortsman and others, arXiv 2203.05482). Only arrays of floats are averaged, and of those
 * no record, such as a replay buffer. All else is the first member's. A leap goes on past the mean,
 * away from the states' parent, as SlowMo does (Wang and others, arXiv 1910.00643). */
#ifndef MODEL_BLEND_H
#define MODEL_BLEND_H

#include "model/simulator.h"
#include "model/state_file.h"

typedef struct {
  const simulator *system;
  const char *const *states;
  size_t count;
  state_file *files; /* for a plain state, the contents are views of its fields */
  /* For each array that is averaged, every state's copy of it. */
  const array **copies;
  size_t averaged;
  state_file parent;
  const array **origins; /* the parent's copy of each, or NULL if it is not to leap */
  bool can_leap;
} blender;

/* `states` must outlive it. It is to be closed even if this fails. */
bool blender_open(blender *self, const simulator *system, const char *const *states, size_t count,
                  const char *parent, error *err);
void blender_close(blender *self);
/* Blends the states of these indices into `state`, and stores it if it is opaque. `leap` is
 * in lengths of the way from the parent to the mean. */
bool blender_make(const blender *self, const size_t *members, size_t count, double leap,
                  void *state, error *err);

#endif
