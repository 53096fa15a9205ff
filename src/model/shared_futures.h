/* Futures whose noise all rows share, for a system that reads it as a plain list. The noise of many
 * futures is drawn at once, each along its own time, so the vectors are full however few futures
 * are still running. Then each future is run to its end, with the rows in the lanes. */
#ifndef MODEL_SHARED_FUTURES_H
#define MODEL_SHARED_FUTURES_H

#include "model/trial.h"
#include "model/workspace.h"

static inline bool shared_futures_suit(const trial *work, const simulator *system) {
  return system->step_normals && system->table.advance && work->rule.shared_noise &&
         !work->rule.scores;
}

/* From the workspace's candidates, all columns. A column's stream is a child of `key`. */
bool shared_futures_run(const trial *work, uint64_t key, workspace *space, error *err);

#endif
