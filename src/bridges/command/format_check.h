/* Whether formats such as {rate:10.4f} can give the program the values that the search may try. */
#ifndef BRIDGES_COMMAND_FORMAT_CHECK_H
#define BRIDGES_COMMAND_FORMAT_CHECK_H

#include "bridges/command/model.h"

/* Refuses or warns. `file` is the template's name in the job, or NULL for a word of the command. */
void formats_check(const command_model *model, const text_template *pattern, const char *file,
                   options *job);

#endif
