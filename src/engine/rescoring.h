/* Running a run's witnesses again, to tell whether its model still gives the scores on record.
 *
 *   score each witness on its own stream; if all agree with the record, the model is the same
 *   score them again; if they repeat themselves, it is another
 *   otherwise it has noise that no seed controls: go on until the record lies within that noise,
 *   or the passes run out
 *   test the further outputs too, on the same passes or on more */
#ifndef ENGINE_RESCORING_H
#define ENGINE_RESCORING_H

#include "base/moments.h"
#include "engine/witnesses.h"

typedef enum { SCORES_UNDECIDED, SCORES_AGREE, SCORES_DIFFER } rescoring_verdict;

typedef struct {
  witnesses points;
  trial trials[WITNESS_ROOM];
  double sums[WITNESS_ROOM];
  moments *found;         /* for each value of each witness */
  double known_deviation; /* of the first one's score, if it was measured on other streams */
  int passes;
  bool has_failed, has_fractions; /* whether any score has, in any pass */
  size_t worst;                   /* the value that differs most clearly */
  rescoring_verdict of_scores;
  output_test outputs;
} rescoring;

rescoring *rescoring_create(const witnesses *kept);
void rescoring_destroy(rescoring *self);
/* Puts the start that the model makes now in place of the one on record. */
bool rescoring_renew_start(const job *source, const witness *item, char *state, error *err);
/* One pass. */
bool rescoring_ask(rescoring *self, trial_round *round, error *err);
rescoring_verdict rescoring_tell(rescoring *self, const pending_round *pass);
/* Such as "an evaluation that gave the loss 0 now gives 17", for the caller to free. */
char *rescoring_difference(const rescoring *self);

#endif
