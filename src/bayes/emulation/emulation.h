#ifndef BAYES_EMULATION_EMULATION_H
#define BAYES_EMULATION_EMULATION_H

#include "bayes/posterior/method.h"

/* A budget of fewer evaluations says that the model is costly. */
enum { FEWEST_TO_SAMPLE = 1000 };

extern const posterior_method emulation_method;

/* Whether a checkpoint holds a run of that method. */
bool emulation_is_stored(const archive *store);

#endif
