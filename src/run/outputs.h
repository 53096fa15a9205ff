/* All that a session writes into its folders and says on the console. A write that fails ends the
 * session. */
#ifndef RUN_OUTPUTS_H
#define RUN_OUTPUTS_H

#include "run/session.h"

/* Once the first run is open. */
void outputs_announce(session *self, const run *first);
/* For a run that has just been opened. */
void outputs_begin_run(session *self, run *source);
/* Unless the checkpoint is up to date. */
void outputs_save(session *self, run *source);
/* The checkpoints, heartbeats and progress lines that are due. */
void outputs_keep_up(session *self, double now);
/* Ends the session, and keeps the piece for dsml replay. */
void outputs_failed_piece(session *self, const piece_failure *failure);
/* For a run that has ended and been saved. */
void outputs_end_run(session *self, const member *item);
/* Gives the folders up. */
void outputs_end(session *self);

#endif
