/* A program run under a keeper, in a session of its own: signals to the job's process group pass it
 * by, and neither it nor anything that it starts outlives this process. */
#ifndef PROCESS_CHILD_H
#define PROCESS_CHILD_H

#include "base/text.h"
#include "process/keeper.h"

#include <sys/types.h>

typedef struct {
  const char *role, *folder;
  char *const *command; /* its first word is a path, absolute or from the folder */
  /* Files. Without them it reads nothing, and writes to this process's standard error. */
  const char *input, *output, *errors;
} child_plan;

typedef struct {
  pid_t keeper; /* 0 if there is none */
  int lifeline;
  int channel; /* a socket to a server; otherwise -1 */
  bool ended, timed_out;
  keeper_report report;
  /* Optional: child_wait calls look(place) now and then, and keeps the first result that is not 0.
   */
  int (*look)(const char *place);
  const char *place;
  int seen;
} child;

bool child_start(child *self, const child_plan *plan, error *err);
/* Until it has ended, by force after `seconds`. True if it exited with status 0. */
bool child_wait(child *self, double seconds);
/* Once it has ended: whether a stop signal comes to the whole job within so many seconds more. */
bool child_is_disturbed_within(const child *self, double seconds);
/* How it ended: "exited with status 3", say. The caller frees it. */
char *child_fate(const child *self);
/* Kills what still runs, and returns once a scratch folder is gone. */
void child_close(child *self);

/* From any thread: kills every program that is running, and lets no other start. False if there has
 * been none to kill. */
bool child_interrupt_all(void);
bool child_was_interrupted(void);

#endif
