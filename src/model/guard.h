/* A second thread that acts for a process while its main thread is inside a model, which may take
 * minutes, hang or crash. A gate lets only one of the two touch anything else, MPI included. There
 * is one guard per process, since signals belong to the process. */
#ifndef MODEL_GUARD_H
#define MODEL_GUARD_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  double seconds;    /* since the main thread entered the model */
  const char *fault; /* NULL, or what the model did: "crashed (Segmentation fault)" */
  bool crashed;      /* if so, this process's memory cannot be trusted */
} guard_alarm;

/* Called on the guard's thread, at every tick while the main thread stays in the model. After a
 * fault the main thread never comes back, so the attendant has to end the process. */
typedef void guard_attendant(void *context, const guard_alarm *alarm);

/* Makes USR1, TERM and INT requests to stop. Call it before anything else. */
void guard_catch_stop_signals(void);
/* For work that has nothing to save: lets those signals end the process again. */
void guard_release_stop_signals(void);
/* The first that came, or 0. */
int guard_stop_signal(void);

void guard_start(guard_attendant *attend, void *context);
void guard_stop(void);
/* Rises every 50 ms: a clock that costs nothing to read. */
uint64_t guard_ticks(void);

/* Setup, report and teardown may load data, and get this many times the hang limit. */
enum { SETUP_PATIENCE = 10 };

/* Around work in a model. One call into it may take `hang_limit` seconds. */
void guard_enter(double hang_limit);
void guard_leave(void);

#endif
