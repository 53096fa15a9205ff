/* What passes between a rank and dsml-keeper, which stands between it and each program it starts:
 *
 *   dsml-keeper ROLE FOLDER PROGRAM [ARGUMENT]...
 *
 * The two share a socket, the lifeline. When the program ends, or the lifeline carries a byte or
 * closes, the keeper kills every descendant and sends its report. A rank that dies in any way
 * closes the lifeline. After its report, the keeper answers ASK_IF_DISTURBED with a byte. */
#ifndef PROCESS_KEEPER_H
#define PROCESS_KEEPER_H

#include <signal.h>
#include <stdbool.h>

/* The program has the channel, and starts with the stop signals blocked. */
#define ROLE_SERVER "server"
/* The keeper removes FOLDER once the lifeline has closed. */
#define ROLE_SCRATCH "scratch"
/* The same without running PROGRAM. */
#define ROLE_STORE "store"
#define ROLE_PLAIN "plain"

enum { ASK_IF_DISTURBED = '?' };
enum { CHANNEL_DESCRIPTOR = 3, LIFELINE_DESCRIPTOR = 4 };

typedef struct {
  int start_error; /* errno, if the program could not be started */
  int status;      /* as from waitpid */
  int disturbed;   /* a stop signal came to the whole job, so the result means nothing */
} keeper_report;

static inline sigset_t stop_signals(void) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGINT);
  sigaddset(&set, SIGTERM);
  sigaddset(&set, SIGUSR1);
  return set;
}

#endif
