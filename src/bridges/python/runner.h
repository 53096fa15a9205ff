/* The Python process that runs models. A rank has one per interpreter, which all members of a sweep
 * share, and which lasts until the rank exits. */
#ifndef BRIDGES_PYTHON_RUNNER_H
#define BRIDGES_PYTHON_RUNNER_H

#include "base/error.h"
#include "bridges/python/channel.h"

typedef struct runner runner;

/* Starts it if need be. *model is a number that no other model in it has. NULL on failure. */
runner *runner_open(const char *interpreter, const char *folder, uint32_t *model, error *err);
/* False with the model's own error, or with what became of the process. */
bool runner_exchange(runner *self, const message *request, message *reply, error *err);
/* Whether the reply held all that was taken from it, and nothing more. */
bool runner_reply_is_whole(runner *self, const message *reply, error *err);

#endif
