/* The one way into user code, which may take hours, hang or crash. Meanwhile a second thread
 * watches the call, and lets the process serve its other duties. A lock allows only one of the two
 * threads outside user code. There is one guard per process, since signals belong to the process.
 */
#ifndef MODEL_GUARD_H
#define MODEL_GUARD_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
  CALL_TRIAL,
  CALL_SETUP,
  CALL_INIT,
  CALL_FEASIBLE,
  CALL_REPORT,
  CALL_TEARDOWN,
  CALL_FAMILY,
  CALL_LOG_PRIOR
} call_kind;

/* Runs a statement that calls user code. Within another such statement, the outer one counts. */
#define GUARDED(kind, hang_limit, statement)                                                       \
  do {                                                                                             \
    guard_enter(kind, hang_limit);                                                                 \
    statement;                                                                                     \
    guard_leave();                                                                                 \
  } while (0)
void guard_enter(call_kind kind, double hang_limit);
void guard_leave(void);

/* Between these two, many short calls count as one long one: the handler is called at each tick, on
 * the calling thread, and after guard_cancel the series is lost unless it ends soon. */
void guard_begin_series(void);
void guard_end_series(void);

/* Rises with every callback, since the hang limit is for one of them. */
extern atomic_uint_fast64_t guard_callbacks;

typedef struct {
  call_kind kind;
  const char *name;  /* of the kind */
  const char *fault; /* NULL, or what the code did: "crashed (Segmentation fault)" */
  bool crashed;      /* if so, this process's memory cannot be trusted */
  bool lost;         /* the call is at fault, or has outlasted guard_cancel */
} call_state;

/* Called during a long call, on the guard's thread. If that is lost, it has to end the process. */
typedef void guard_handler(void *context, const call_state *call);

/* Makes USR1, TERM and INT requests to stop. Call it before anything else. */
void guard_catch_stop_signals(void);
/* For work that has nothing to save: lets those signals end the process again. */
void guard_release_stop_signals(void);
/* The first that came, or 0. */
int guard_stop_signal(void);

/* Until then calls run unwatched, as a debugger wants them. */
void guard_start(guard_handler *handler, void *context);
void guard_stop(void);
/* From now on a call is lost unless it is short, and the programs that it waits for are killed. */
void guard_cancel(void);
/* Has the handler called every few milliseconds during the next call, and not only at each tick. */
void guard_hurry(void);
/* Whether a result that has just come may have been spoilt by a stop signal, which also reaches the
 * programs that a model starts, perhaps a moment sooner. A bridge sees to that itself, and holds
 * such results back for a while. `seconds` is what the result took. */
bool guard_doubts_result(bool is_bridged, double seconds);

#define GUARD_TICK 0.05
/* Rises at every tick: a clock that costs nothing to read. */
uint64_t guard_ticks(void);

#endif
