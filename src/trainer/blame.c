#include "trainer/blame.h"

#include "base/console.h"
#include "store/failed_piece.h"

#include <inttypes.h>
#include <stdlib.h>

void blame_member(trainer *self, const member *culprit, error *err) {
  if (culprit && self->all.runs->axis_count)
    error_prefix(err, "%s", culprit->source.folder);
  ending_fail(&self->end, culprit, err);
}

void blame_call(trainer *self, const member *culprit, error *err) {
  if (self->end.reason || ending_blames_signal(&self->end))
    return;
  error_prefix(err, "%s", trainer_rank_name(self, 0).text);
  blame_member(self, culprit, err);
}

void blame_piece(trainer *self, const piece *work, int rank, error *err) {
  if (self->end.reason == STOP_ERROR || ending_blames_signal(&self->end))
    return;
  const member *owner = work->source->owner;
  if (work->is_loan) {
    error_prefix(err, "%s, after generation %" PRId64, trainer_rank_name(self, rank).text,
                 owner->run.progress.generations);
    blame_member(self, owner, err);
    return;
  }
  if (!work->part.rows) {
    error_prefix(err, "%s, in setup", trainer_rank_name(self, rank).text);
    blame_member(self, NULL, err);
    return;
  }
  char *part = piece_describe(work);
  error_prefix(err, "%s, generation %" PRId64 ", %s", trainer_rank_name(self, rank).text,
               owner->run.progress.generations + (owner->run.phase == PHASE_TRAINING), part);
  free(part);
  blame_member(self, owner, err);
  if (run_is_in_doubt(&owner->run) && owner->job->system->opaque)
    console_note(
        "the run's states were made before the model was edited; if they no longer fit it, "
        "undo the edit or use --fresh");
  error unsaved;
  if (lock_check(&owner->kept.lock, &unsaved) &&
      piece_save(work, err->message, owner->source.folder, &unsaved))
    console_note("to run that piece alone: dsml replay %s", owner->source.folder);
}
