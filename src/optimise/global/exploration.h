/* The first stage of a costly search within bounds, in which the global model proposes in place of
 * the sampling: how long it lasts, and how the global model and the descents share it. */
#ifndef OPTIMISE_GLOBAL_EXPLORATION_H
#define OPTIMISE_GLOBAL_EXPLORATION_H

#include "optimise/global/global.h"
#include "optimise/local/local.h"

typedef struct {
  evaluator *known;
  local_search *local;
  global_model model;
  int64_t is_under_way;
  int64_t spent;               /* points, whoever proposed them */
  int64_t fruitless;           /* the global model's, since one of them last gained much */
  double owed;                 /* points that it may have before the descent goes on */
  double record, first_record; /* the best loss: now, and after the first batch */
  double mark, marked; /* the same when the descent's pace was last taken, and its probes then */
  int64_t is_gaining;  /* whether that pace was good */
} exploration;

/* It points into itself, and must not move. The rest may be asked of one that is zeroed. */
void exploration_create(exploration *self, evaluator *known, local_search *local);
void exploration_bind(exploration *self, archive *store);
/* Whether the descent must wait this round. */
bool exploration_has_turn(const exploration *self);
/* Under noise, adds a second score of a point if the answer hangs on it. */
void exploration_propose(exploration *self, point_table *to);
/* After the descent has seen the batch. Under noise it also chooses the answer. */
void exploration_take(exploration *self, batch *done);

#endif
