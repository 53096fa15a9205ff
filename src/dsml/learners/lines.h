/* The lines of a learner that run side by side, and the trial that advances and scores them. */
#ifndef DSML_LEARNERS_LINES_H
#define DSML_LEARNERS_LINES_H

#include "dsml/offspring.h"
#include "numerics/ranking.h"

#include <string.h>

typedef struct {
  const dsml_settings *settings;
  int64_t count;
  char *states, *advanced; /* before their steps, and after */
  void *leader;            /* the best of the latest generation */
  double leader_mark;      /* NAN unless that has shown it without noise */
  offspring offspring;
  trial trial;
} line_set;

void lines_create(line_set *self, const dsml_settings *settings, const void *start, size_t room);
void lines_destroy(line_set *self);
void lines_set_count(line_set *self, size_t count);
/* With so many copies of a state, or as many as the job is wide. */
void lines_fill(line_set *self, const void *state, size_t wanted);
/* Unless they are to advance, they are only scored. */
void lines_ask(line_set *self, uint64_t key, int64_t steps, bool advances);
/* Once after offspring_judge. A line that has failed has an infinite loss. */
const double *lines_losses(line_set *self);
/* In its place: the best first, for the caller to free. */
ranked *lines_rank(line_set *self, size_t *finite);

static inline char *line_at(const line_set *self, size_t index) {
  return self->states + index * self->settings->system->state_bytes;
}

static inline char *line_advanced(const line_set *self, size_t index) {
  return self->advanced + index * self->settings->system->state_bytes;
}

static inline void line_copy(const line_set *self, void *to, const void *from) {
  memcpy(to, from, self->settings->system->state_bytes);
}

#endif
