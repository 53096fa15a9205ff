/* The time that work takes on `parallel` ranks: its critical path. This is a model and no
 * measurement, so that the bits do not depend on timing. */
#ifndef DSML_CRITICAL_PATH_H
#define DSML_CRITICAL_PATH_H

#include "dsml/settings.h"

/* Paths are whole numbers of this part of a step. */
enum { PATH_PER_STEP = 16 };

int64_t round_path(const dsml_settings *settings, const trial_round *round);
int64_t generation_path(const dsml_settings *settings, timescales times, size_t mutants);
/* A wave is as many mutants as the ranks run in the time of one. This is the mutants in so many. */
size_t filling_mutants(const dsml_settings *settings, timescales times, int64_t waves);
/* The fewest waves that hold so many mutants. */
int64_t waves_for(const dsml_settings *settings, timescales times, size_t mutants);

#endif
