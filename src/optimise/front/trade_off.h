/* A search for several objectives: which aim the descents and the sampling have, and how they share
 * the places with the infill. See trade_off.c. */
#ifndef OPTIMISE_FRONT_TRADE_OFF_H
#define OPTIMISE_FRONT_TRADE_OFF_H

#include "optimise/front/infill.h"
#include "optimise/front/shown.h"
#include "optimise/local/local.h"

typedef enum { BY_INFILL, BY_DESCENT, BY_SAMPLING, WAYS } trade_off_way;

typedef struct {
  evaluator *known;
  local_search *local;
  front front;
  infill infill;
  shown_front shown;

  int64_t way;        /* of the aim that is pursued */
  int64_t aims;       /* so far */
  int64_t spent;      /* points, whoever proposed them */
  int64_t idle;       /* the aim's own, since its loss last fell by enough to matter */
  double mark;        /* that loss then */
  double owed;        /* points that the infill may have before the aim is pursued further */
  double gains[WAYS]; /* fading sums of what each way has added to the front, and of its points */
  double tries[WAYS];
  double late_gain; /* since `spent` last doubled */
  int64_t next_doubling, has_converged;
} trade_off;

/* It points into itself, and must not move. */
void trade_off_create(trade_off *self, evaluator *known, local_search *local);
void trade_off_bind(trade_off *self, archive *store);
void trade_off_destroy(trade_off *self);

/* The rest may be asked of one that is zeroed. Whether the infill has this round to itself. */
bool trade_off_has_turn(const trade_off *self);
/* Offers a batch to the front, once the evaluator has it. */
void trade_off_take(trade_off *self, batch *done);
/* Whether more work on this aim would not show on the front. `generation` may have no rows. */
bool trade_off_is_done_with_aim(const trade_off *self, point_rows generation);
/* Ranks the archive by the next aim, and makes its best point the evaluator's answer. */
trade_off_way trade_off_take_aim(trade_off *self);

#endif
