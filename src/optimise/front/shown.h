/* What a user sees of a front: its confirmed members, a balanced one, and how it grew. */
#ifndef OPTIMISE_FRONT_SHOWN_H
#define OPTIMISE_FRONT_SHOWN_H

#include "optimise/front/front.h"

typedef struct {
  const front *all;
  /* These follow from the front, and are worked out when they are asked for. */
  bool is_current;
  size_t *members;
  front_view view;
  void *state;

  double recent_volume;             /* for the history, which cannot afford it in each row */
  int64_t volume_due, snapshot_due; /* points */
  double *snapshots;                /* rows of the points spent and a member's objectives */
  int64_t snapshot_rows;
} shown_front;

void shown_create(shown_front *self, const front *all);
void shown_destroy(shown_front *self);
void shown_bind(shown_front *self, archive *store);
/* Whenever the front may have changed. */
void shown_follow(shown_front *self, int64_t spent);

const front_view *shown_view(shown_front *self);
/* With the balanced member's values; NULL if there is no member. */
const void *shown_state(shown_front *self);
/* With each objective from 0 at the front's best to 1 at its worst, and the reference at 1.1. */
double shown_volume(shown_front *self);

#endif
