/* dsml-keeper; see keeper.h. As a subreaper it inherits every orphan below it, so a daemon that
 * forks twice and takes a session of its own is found as well. */
#include "base/files.h"
#include "process/keeper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void for_numbers_in(const char *folder, void (*visit)(int)) {
  DIR *listing = opendir(folder);
  if (!listing)
    return;
  for (const struct dirent *entry; (entry = readdir(listing));) {
    int number = (int)strtol(entry->d_name, NULL, 10);
    if (number > 0)
      visit(number);
  }
  closedir(listing);
}

/* MPI leaves its sockets open across exec. */
static void withhold_descriptor(int descriptor) {
  if (descriptor >= CHANNEL_DESCRIPTOR)
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

static void kill_if_child(int process) {
  /* Fails unless it is a child, and leaves it to be reaped. */
  siginfo_t unused;
  if (waitid(P_PID, (id_t)process, &unused, WEXITED | WNOHANG | WNOWAIT) == 0)
    kill(process, SIGKILL);
}

/* Returns the program's status. Each death hands that process's children to this one. */
static int kill_descendants(pid_t program) {
  int status = 0;
  kill(-program, SIGKILL);
  kill(program, SIGKILL);
  waitpid(program, &status, 0);
  for (pid_t reaped; (reaped = waitpid(-1, NULL, WNOHANG)) >= 0;)
    if (!reaped) {
      for_numbers_in("/proc", kill_if_child);
      poll(NULL, 0, 1);
    }
  return status;
}

/* Returns only if it fails. */
static void become(char **command, const char *folder, bool is_server) {
  sigset_t blocked = stop_signals();
  if (is_server)
    fcntl(CHANNEL_DESCRIPTOR, F_SETFD, 0);
  else
    sigemptyset(&blocked);
  sigprocmask(SIG_SETMASK, &blocked, NULL);
  /* A group of its own, so that a script's `kill 0` spares the keeper. */
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  /* Not execvp, which would hand a file that is no program to a shell. */
  if (chdir(folder) == 0)
    execv(command[0], command);
}

static pid_t start(char **command, const char *folder, bool is_server, int *cause) {
  int ends[2];
  pid_t program = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
  if (program < 0) {
    *cause = errno;
    return program;
  }
  if (program == 0) {
    become(command, folder, is_server);
    *cause = errno;
    _exit(write(ends[1], cause, sizeof *cause) > 0 ? 127 : 126);
  }
  close(ends[1]);
  if (read(ends[0], cause, sizeof *cause) != sizeof *cause)
    *cause = 0;
  close(ends[0]);
  return program;
}

/* Reaps the orphans that have ended. The program stays, so that its number is not used again. */
static bool has_ended(pid_t program) {
  for (;;) {
    siginfo_t ended = {0};
    if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid == program)
      return true;
    if (!ended.si_pid)
      return false;
    waitpid(ended.si_pid, NULL, 0);
  }
}

/* False if the rank spoke first. */
static bool await_end(pid_t program, int deaths) {
  struct pollfd watched[] = {{LIFELINE_DESCRIPTOR, POLLIN, 0}, {deaths, POLLIN, 0}};
  while (!has_ended(program)) {
    struct signalfd_siginfo unused;
    poll(watched, 2, -1);
    if (watched[0].revents || (watched[1].revents && read(deaths, &unused, sizeof unused) < 0))
      return false;
  }
  return true;
}

static bool is_signalled_within(long milliseconds) {
  sigset_t stops = stop_signals();
  return sigtimedwait(&stops, NULL, &(struct timespec){0, milliseconds * 1000000}) > 0;
}

/* SLURM signals a job's processes one by one, so the keeper's turn may come after the program's. */
static bool was_disturbed(int status) {
  sigset_t stops = stop_signals();
  int cause = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
  return is_signalled_within(sigismember(&stops, cause) == 1 ? 500 : status ? 10 : 0);
}

int main(int argc, char **argv) {
  if (argc < 4 || fcntl(LIFELINE_DESCRIPTOR, F_GETFD) < 0) {
    fputs("dsml-keeper is started by dsml-train, and is of no use alone\n", stderr);
    return 2;
  }
  const char *role = argv[1], *folder = argv[2];
  bool is_server = strcmp(role, ROLE_SERVER) == 0;
  sigset_t death;
  sigemptyset(&death);
  sigaddset(&death, SIGCHLD);
  int deaths = signalfd(-1, &death, SFD_CLOEXEC);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  /* So that it survives `pkill -9 dsml`, to clean up after it. */
  prctl(PR_SET_NAME, "keeper");
  for_numbers_in("/proc/self/fd", withhold_descriptor);

  keeper_report report = {0};
  bool is_store = strcmp(role, ROLE_STORE) == 0;
  pid_t program = is_store ? 0 : start(argv + 3, folder, is_server, &report.start_error);
  if (program > 0) {
    bool ended = await_end(program, deaths);
    report.status = kill_descendants(program);
    report.disturbed = ended && !is_server && was_disturbed(report.status);
  }
  if (is_server)
    close(CHANNEL_DESCRIPTOR);
  send(LIFELINE_DESCRIPTOR, &report, sizeof report, MSG_NOSIGNAL);

  for (char asked; read(LIFELINE_DESCRIPTOR, &asked, 1) > 0;)
    if (asked == ASK_IF_DISTURBED)
      send(LIFELINE_DESCRIPTOR, &(char){(char)is_signalled_within(0)}, 1, MSG_NOSIGNAL);
  if (is_store || strcmp(role, ROLE_SCRATCH) == 0)
    tree_remove(folder);
  return 0;
}
