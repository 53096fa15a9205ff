/* One arm, at the job's own timescales. */
#include "dsml/tuner.h"

#include <stdlib.h>

typedef struct {
  arm arm;
  trial trial;
} single_arm;

static double bytes(const dsml_settings *settings) {
  return arm_bytes(settings, settings->start);
}

static void *create(const dsml_settings *settings, const void *start) {
  single_arm *self = allocate(1, sizeof *self);
  arm_create(&self->arm, settings, start);
  return self;
}

static void destroy(void *state) {
  arm_destroy(&((single_arm *)state)->arm);
  free(state);
}

static void bind(void *state, archive *store, const void *answer) {
  arm *only = &((single_arm *)state)->arm;
  arm_bind(only, store, "dsml/arm");
  mutation_bind(&only->mutation, store, "dsml/arm");
  if (answer)
    arm_set_parent(only, answer);
}

static void ask(void *state, uint64_t key, trial_round *round) {
  single_arm *self = state;
  arm_ask(&self->arm, key, &self->trial);
  *round = (trial_round){&self->trial, 1};
}

static void tell(void *state, uint64_t key, outcome *result) {
  single_arm *self = state;
  if (arm_tell(&self->arm, &self->trial))
    report_arm(&self->arm, result);
}

static const void *answer(void *state) {
  return ((single_arm *)state)->arm.parent;
}

static void go_back(void *state, uint64_t key, const void *ancestor) {
  arm_set_parent(&((single_arm *)state)->arm, ancestor);
}

const tuner untuned = {bytes, create, destroy, bind, ask, tell, answer, go_back};
