/* Reading a score from what a program wrote. Whatever could be read in two ways is refused. */
#ifndef BRIDGES_COMMAND_PRINTED_SCORE_H
#define BRIDGES_COMMAND_PRINTED_SCORE_H

#include "bridges/command/printed/lines.h"

/* The number after the last `label`. With a label of "", the last line that is not blank, which
 * must be one number. */
bool printed_score_parse(const printed_tail *tail, const char *label, double *score, error *err);

#endif
