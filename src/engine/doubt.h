/* A run whose model may have changed. It goes through what its journal holds, so that those scores
 * are tested too, and then scores its witnesses again before any new work or any result. */
#ifndef ENGINE_DOUBT_H
#define ENGINE_DOUBT_H

#include "engine/run.h"

/* `refusal` ends the message if the scores differ. The run takes it over. */
void doubt_raise(run *self, char *refusal);
/* Begins to score again at once. */
void doubt_test(run *self);
/* For a round that the journal has been asked about. Unless that had all of it, the round is put
 * off, and the witnesses take its place. */
bool doubt_intercept(run *self, error *err);

/* While there is a doubt, these stand for run_goes_on, run_ask and run_tell. *has_round is set if a
 * round that was put off is pending again. */
bool doubt_goes_on(run *self);
bool doubt_ask(run *self, error *err);
bool doubt_tell(run *self, double seconds, bool *has_round, error *err);

#endif
