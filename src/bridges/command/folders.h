/* Keeping an evaluation's scratch folder, which may lie on another file system than the run's. */
#ifndef BRIDGES_COMMAND_FOLDERS_H
#define BRIDGES_COMMAND_FOLDERS_H

#include "bridges/command/model.h"

/* For a process that only tries a model out, and must leave nothing in the run's folder. */
void command_keep_no_failures(void);
void command_keep_failure(command_model *model, const char *folder, const char *log,
                          const char *cause);
/* For rank 0 to choose from, under that number. */
bool command_keep_best(command_model *model, const char *folder, uint64_t number);

#endif
