#include "bridges/python/runner.h"

#include "base/files.h"
#include "base/memory.h"
#include "model/fingerprint.h"
#include "process/child.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* What a reply may hold beyond its request: outputs, or a text. */
enum { LARGEST_ADDITION = 1 << 30 };
/* For the models' files to be flushed and their exit handlers to run. */
static const double exit_seconds = 5;

struct runner {
  runner *next;
  pid_t owner; /* a fork has no share in it */
  char *interpreter, *folder;
  child process;
  uint32_t models;
  bool garbled;
};

static runner *runners;

static void close_runners(void) {
  for (runner *each = runners; each; each = each->next) {
    if (each->owner != getpid())
      continue;
    shutdown(each->process.channel, SHUT_RDWR);
    child_wait(&each->process, exit_seconds);
    child_close(&each->process);
  }
}

static bool serves(const runner *self, const char *interpreter, const char *folder) {
  return self->owner == getpid() && !self->process.ended && !self->garbled &&
         strcmp(self->interpreter, interpreter) == 0 && strcmp(self->folder, folder) == 0;
}

static runner *start(const char *interpreter, const char *folder, error *err) {
  char *script = path_installed("lib/dsml/runner/run_model.py");
  char *command[] = {(char *)interpreter, script, NULL};
  child process;
  bool ok = child_start(
      &process, &(child_plan){.role = ROLE_SERVER, .folder = folder, .command = command}, err);
  free(script);
  if (!ok)
    return NULL;
  if (!runners)
    atexit(close_runners);
  runner *self = allocate(1, sizeof *self);
  *self = (runner){runners, getpid(), text_copy(interpreter), text_copy(folder), process};
  return runners = self;
}

runner *runner_open(const char *interpreter, const char *folder, uint32_t *model, error *err) {
  runner *self = runners;
  while (self && !serves(self, interpreter, folder))
    self = self->next;
  if (!self)
    self = start(interpreter, folder, err);
  if (self)
    *model = self->models++;
  return self;
}

static bool report_garbled(runner *self, error *err) {
  self->garbled = true;
  return FAIL(err, STATUS_FAILED,
              "Python's reply makes no sense; the model must leave file descriptor %d alone",
              CHANNEL_DESCRIPTOR);
}

bool runner_reply_is_whole(runner *self, const message *reply, error *err) {
  return (!reply->malformed && reply->read == reply->header.size) || report_garbled(self, err);
}

bool runner_exchange(runner *self, const message *request, message *reply, error *err) {
  if (self->garbled)
    return report_garbled(self, err);
  /* A runner that could not start leaves its reason, and reads nothing. */
  message_send(request, self->process.channel);
  while (message_receive(reply, self->process.channel, request->header.size + LARGEST_ADDITION)) {
    if (reply->header.kind == MESSAGE_FINGERPRINT) { /* news of files, before the reply itself */
      fingerprint_hear(message_take_word(reply));
      continue;
    }
    if (reply->header.kind == MESSAGE_ERROR)
      return FAIL(err, STATUS_FAILED, "%s", message_take_word(reply));
    return reply->header.kind == MESSAGE_DONE || report_garbled(self, err);
  }
  if (reply->malformed)
    return report_garbled(self, err);
  child_wait(&self->process, exit_seconds);
  char *fate = child_fate(&self->process);
  error_set(err, STATUS_FAILED, "the Python process %s", fate);
  free(fate);
  return false;
}
