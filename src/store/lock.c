#include "store/lock.h"

#include "base/clock.h"
#include "base/console.h"
#include "format/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

static const double poll_seconds = 0.05;

/* A file lock belongs to the process: it admits a second caller there, and is lost when any
 * descriptor of the file is closed. So this list is asked first. The other kind, F_OFD_SETLK, would
 * outlive a killed process in the workers that it had forked. */
static folder_lock *held;

typedef struct {
  long pid;
  double signed_at;
  char host[256];
} owner;

static owner this_process(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  owner self = {getpid(), (double)now.tv_sec + 1e-9 * (double)now.tv_nsec};
  gethostname(self.host, sizeof self.host - 1);
  return self;
}

static bool owner_read(const char *folder, owner *found) {
  char *path = path_join(folder, OWNER_FILE);
  size_t size;
  error absent;
  char *text = file_read(path, sizeof *found + 64, &size, &absent), *rest = text;
  *found = (owner){0};
  if (text) {
    found->pid = strtol(rest, &rest, 10);
    found->signed_at = strtod(rest, &rest);
    snprintf(found->host, sizeof found->host, "%s", rest + (*rest == ' '));
  }
  free(text);
  free(path);
  return found->pid > 0;
}

static bool sign(folder_lock *self, error *err) {
  owner now = this_process();
  char *path = path_join(self->folder, OWNER_FILE);
  char *text = text_format("%ld %.17g %s", now.pid, now.signed_at, now.host);
  bool ok = file_replace(path, text, err);
  self->signed_at = ok ? now.signed_at : self->signed_at;
  free(text);
  free(path);
  return ok;
}

/* A process that has died keeps its number until it is waited for, but not its program. */
static bool process_lives(long pid) {
  char *path = text_format("/proc/%ld/exe", pid), target;
  bool lives = readlink(path, &target, 1) >= 0 || errno != ENOENT;
  free(path);
  return lives;
}

/* For a folder on which no file lock is seen. */
static bool may_live(const owner *other, bool has_locks, double longest_silence) {
  owner self = this_process();
  if (strcmp(self.host, other->host) == 0 &&
      (has_locks || other->pid == self.pid || !process_lives(other->pid)))
    return false;
  return self.signed_at - other->signed_at < longest_silence;
}

/* Waits for the next heartbeat, or until it is overdue. */
static bool owner_answers(const char *folder, bool has_locks) {
  const double overdue = 3 * HEARTBEAT_SECONDS;
  owner first, latest;
  if (!owner_read(folder, &first) || !may_live(&first, has_locks, overdue))
    return false;
  console_say("Waiting to hear whether process %ld on %s still trains in %s", first.pid, first.host,
              folder);
  for (double began = clock_now(); clock_now() - began < overdue; clock_sleep(poll_seconds)) {
    if (!owner_read(folder, &latest) || !may_live(&latest, has_locks, overdue))
      return false;
    if (latest.signed_at != first.signed_at)
      return true;
  }
  return false;
}

static int open_lock(const char *folder, int flags) {
  char *path = path_join(folder, LOCK_FILE);
  int file = open(path, flags | O_CLOEXEC, 0666);
  free(path);
  return file;
}

typedef enum { LOCK_GRANTED, LOCK_DENIED, LOCK_UNSUPPORTED } lock_answer;

static lock_answer lock_file(int file) {
  /* The ranks of a job that was just killed may take a moment to go. */
  const double patience = 3;
  for (double began = clock_now(); clock_now() - began < patience; clock_sleep(poll_seconds)) {
    if (fcntl(file, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
      return LOCK_GRANTED;
    if (errno != EAGAIN && errno != EACCES)
      return LOCK_UNSUPPORTED;
  }
  return LOCK_DENIED;
}

static bool is_held_here(const char *folder) {
  char *path = path_join(folder, LOCK_FILE);
  struct stat wanted, each;
  const folder_lock *lock = stat(path, &wanted) == 0 ? held : NULL;
  while (lock && !(lock->pid == getpid() && fstat(lock->file, &each) == 0 &&
                   each.st_dev == wanted.st_dev && each.st_ino == wanted.st_ino))
    lock = lock->next;
  free(path);
  return lock;
}

static bool is_ours(const folder_lock *self) {
  owner found;
  return owner_read(self->folder, &found) && found.pid == getpid() &&
         found.signed_at == self->signed_at;
}

static bool refuse(const char *folder, error *err) {
  return FAIL(err, STATUS_USAGE, "%s is in use by another run; see dsml status", folder);
}

static bool claim(folder_lock *self, error *err) {
  lock_answer answer = lock_file(self->file);
  if (answer == LOCK_DENIED || owner_answers(self->folder, answer == LOCK_GRANTED))
    return refuse(self->folder, err);
  if (!sign(self, err))
    return false;
  /* Of two that start together, the later signature stands. */
  if (answer == LOCK_UNSUPPORTED)
    clock_sleep(poll_seconds);
  return is_ours(self) || refuse(self->folder, err);
}

bool lock_take(folder_lock *self, const char *folder, error *err) {
  *self = (folder_lock){0};
  if (!folder_make(folder, err))
    return false;
  if (is_held_here(folder))
    return FAIL(err, STATUS_USAGE,
                "%s is in use by another search of this process; close that one first", folder);
  int file = open_lock(folder, O_RDWR | O_CREAT);
  if (file < 0)
    return FAIL(err, errno == ENOSPC || errno == EDQUOT ? STATUS_FAILED : STATUS_USAGE,
                "%s: cannot write here: %s", folder, strerror(errno));
  *self = (folder_lock){text_copy(folder), file, getpid(), .next = held};
  held = self;
  if (claim(self, err))
    return true;
  lock_release(self);
  return false;
}

bool lock_check(const folder_lock *self, error *err) {
  /* A read that merely fails is no reason to give up. */
  owner found;
  bool unreadable = !owner_read(self->folder, &found) && folder_has(self->folder, OWNER_FILE);
  return unreadable || is_ours(self) ||
         FAIL(err, STATUS_FAILED, "%s has been moved, or taken over by another run", self->folder);
}

bool lock_renew(folder_lock *self, error *err) {
  return lock_check(self, err) && sign(self, err);
}

void lock_release(folder_lock *self) {
  if (!self->folder)
    return;
  if (is_ours(self))
    folder_remove(self->folder, OWNER_FILE);
  folder_lock **link = &held;
  while (*link != self)
    link = &(*link)->next;
  *link = self->next;
  close(self->file);
  free(self->folder);
  *self = (folder_lock){0};
}

bool lock_is_held(const char *folder) {
  /* Generous, since a login node may see a file a minute late. */
  const double longest_silence = 120;
  if (is_held_here(folder))
    return true;
  int file = open_lock(folder, O_RDONLY);
  struct flock holder = {.l_type = F_RDLCK};
  bool has_locks = file >= 0 && fcntl(file, F_GETLK, &holder) == 0;
  if (file >= 0)
    close(file);
  owner found;
  return (has_locks && holder.l_type != F_UNLCK) ||
         (owner_read(folder, &found) && may_live(&found, has_locks, longest_silence));
}

static bool contains(const char *folder, const char *path) {
  size_t length = strlen(folder);
  return strncmp(folder, path, length) == 0 && (path[length] == '/' || !path[length]);
}

bool lock_move_aside(const char *folder, const char *keep, error *err) {
  if (!folder_has(folder, STATUS_FILE) && !folder_has(folder, CHECKPOINT_FILE) &&
      !folder_has(folder, PREVIOUS_FILE))
    return true;
  folder_lock lock;
  if (!lock_take(&lock, folder, err))
    return false;
  char *whole = path_absolute(folder), *here = path_absolute(".");
  char *stem = text_format("%s.old", whole), *aside = path_unused(stem, "");
  bool ok = true;
  if (contains(whole, keep) || contains(whole, here))
    ok = FAIL(err, STATUS_USAGE,
              "--fresh would move %s, which holds the job file or is the working folder; choose "
              "another --output",
              folder);
  else if (rename(whole, aside) != 0)
    ok = FAIL(err, STATUS_FAILED, "%s: cannot move it aside: %s", folder, strerror(errno));
  else
    console_say("Moved the old run to %s", aside);
  /* Made again here, in case `folder` is a link to it. */
  ok = ok && folder_make(whole, err);
  folder_remove(aside, OWNER_FILE);
  lock_release(&lock);
  free(whole);
  free(here);
  free(stem);
  free(aside);
  return ok;
}
