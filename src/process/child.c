#include "process/child.h"

#include "base/clock.h"
#include "base/files.h"
#include "process/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
  pthread_mutex_t lock;
  int *lifelines;
  size_t count;
  bool interrupted, had_any;
} running = {PTHREAD_MUTEX_INITIALIZER};

static void kill_running(void) {
  running.had_any |= running.count > 0;
  for (; running.count; running.count--)
    send(running.lifelines[running.count - 1], "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool child_interrupt_all(void) {
  pthread_mutex_lock(&running.lock);
  running.interrupted = true;
  kill_running();
  bool had_any = running.had_any;
  pthread_mutex_unlock(&running.lock);
  return had_any;
}

bool child_was_interrupted(void) {
  pthread_mutex_lock(&running.lock);
  bool interrupted = running.interrupted;
  pthread_mutex_unlock(&running.lock);
  return interrupted;
}

static void note_running(int lifeline) {
  pthread_mutex_lock(&running.lock);
  *APPEND(running.lifelines, running.count) = lifeline;
  if (running.interrupted)
    kill_running();
  pthread_mutex_unlock(&running.lock);
}

static void note_closed(int lifeline) {
  pthread_mutex_lock(&running.lock);
  for (size_t i = 0; i < running.count; i++)
    if (running.lifelines[i] == lifeline)
      running.lifelines[i] = running.lifelines[--running.count];
  pthread_mutex_unlock(&running.lock);
}

/* Their end is kept clear of the descriptors that it will be moved to. */
static bool connect_pair(int *ours, int *theirs) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return false;
  *ours = ends[0];
  *theirs = fcntl(ends[1], F_DUPFD_CLOEXEC, LIFELINE_DESCRIPTOR + 1);
  close(ends[1]);
  return *theirs >= 0;
}

static void close_if_open(int *descriptor) {
  if (*descriptor >= 0)
    close(*descriptor);
  *descriptor = -1;
}

static void plan_files(posix_spawn_file_actions_t *files, const child_plan *plan, int lifeline,
                       int channel) {
  const int writing = O_WRONLY | O_CREAT | O_APPEND;
  posix_spawn_file_actions_init(files);
  posix_spawn_file_actions_addopen(files, 0, plan->input ? plan->input : "/dev/null", O_RDONLY, 0);
  if (plan->errors)
    posix_spawn_file_actions_addopen(files, 2, plan->errors, writing, 0666);
  if (plan->output)
    posix_spawn_file_actions_addopen(files, 1, plan->output, writing, 0666);
  else
    posix_spawn_file_actions_adddup2(files, 2, 1);
  posix_spawn_file_actions_adddup2(files, lifeline, LIFELINE_DESCRIPTOR);
  if (channel >= 0)
    posix_spawn_file_actions_adddup2(files, channel, CHANNEL_DESCRIPTOR);
}

/* The keeper has every signal blocked from its first instruction. */
static void plan_signals(posix_spawnattr_t *attributes) {
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_init(attributes);
  posix_spawnattr_setsigmask(attributes, &all);
  posix_spawnattr_setsigdefault(attributes, &all);
  posix_spawnattr_setflags(attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

/* Returns 0 or an errno. */
static int spawn_keeper(child *self, const char *keeper, const child_plan *plan, int lifeline,
                        int channel) {
  word_list words = {0};
  words_add(&words, text_copy(keeper));
  words_add(&words, text_copy(plan->role));
  words_add(&words, text_copy(plan->folder));
  for (char *const *word = plan->command; *word; word++)
    words_add(&words, text_copy(*word));
  word_list environment =
      environment_for_child(strcmp(plan->role, ROLE_SCRATCH) == 0 ? plan->folder : NULL);
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  plan_files(&files, plan, lifeline, channel);
  plan_signals(&attributes);
  int cause =
      posix_spawn(&self->keeper, keeper, &files, &attributes, words.items, environment.items);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  words_destroy(&environment);
  words_destroy(&words);
  return cause;
}

bool child_start(child *self, const child_plan *plan, error *err) {
  *self = (child){.lifeline = -1, .channel = -1};
  char *keeper = path_installed("lib/dsml/dsml-keeper");
  int lifeline = -1, channel = -1;
  bool connected = connect_pair(&self->lifeline, &lifeline) &&
                   (strcmp(plan->role, ROLE_SERVER) != 0 || connect_pair(&self->channel, &channel));
  int cause = connected ? spawn_keeper(self, keeper, plan, lifeline, channel) : errno;
  close_if_open(&lifeline);
  close_if_open(&channel);
  if (cause) {
    error_set(err, STATUS_FAILED, "cannot start %s through %s: %s", plan->command[0], keeper,
              strerror(cause));
    close_if_open(&self->lifeline);
    close_if_open(&self->channel);
    self->keeper = 0;
  } else if (strcmp(plan->role, ROLE_PLAIN) != 0 && strcmp(plan->role, ROLE_STORE) != 0) {
    /* dsml's own helpers are let finish. */
    note_running(self->lifeline);
  }
  free(keeper);
  return !cause;
}

/* Time is counted in short naps, so that a suspended job uses up none. */
static bool speaks_within(child *self, double seconds) {
  const double nap = 0.2;
  while (seconds > 0) {
    double began = clock_now();
    if (poll(&(struct pollfd){self->lifeline, POLLIN, 0}, 1, (int)ceil(1e3 * fmin(seconds, nap))) >
        0)
      return true;
    if (self->look && !self->seen)
      self->seen = self->look(self->place);
    seconds -= fmin(clock_now() - began, 2 * nap);
  }
  return false;
}

bool child_wait(child *self, double seconds) {
  if (!self->ended) {
    self->timed_out = !speaks_within(self, seconds);
    if (self->timed_out)
      send(self->lifeline, "", 1, MSG_NOSIGNAL);
    speaks_within(self, INFINITY);
    /* A keeper that was killed took the program with it. */
    if (recv(self->lifeline, &self->report, sizeof self->report, 0) != sizeof self->report)
      self->report = (keeper_report){.status = W_EXITCODE(0, SIGKILL)};
    self->ended = true;
  }
  return !self->timed_out && !self->report.start_error && !self->report.status;
}

bool child_is_disturbed_within(const child *self, double seconds) {
  char answer = 0;
  clock_sleep(seconds);
  return send(self->lifeline, &(char){ASK_IF_DISTURBED}, 1, MSG_NOSIGNAL) == 1 &&
         recv(self->lifeline, &answer, 1, 0) == 1 && answer;
}

char *child_fate(const child *self) {
  int status = self->report.status, cause = self->report.start_error;
  if (cause)
    return text_format("could not be started: %s%s", strerror(cause),
                       cause == ENOENT || cause == ENOEXEC
                           ? ". A script needs a #! line that names an existing interpreter, and "
                             "Unix line endings"
                           : "");
  if (self->timed_out)
    return text_copy("was killed at its time limit");
  if (WIFSIGNALED(status))
    return text_format("died of signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
  return text_format("exited with status %d", WEXITSTATUS(status));
}

void child_close(child *self) {
  if (!self->keeper)
    return;
  note_closed(self->lifeline);
  close_if_open(&self->channel);
  close_if_open(&self->lifeline);
  while (waitpid(self->keeper, NULL, 0) < 0 && errno == EINTR) {
  }
  self->keeper = 0;
}
