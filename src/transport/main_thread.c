#include "transport/main_thread.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

static struct {
  void (*task)(void *);
  void *argument;
  sem_t given, done;
  bool started;
} thread;

/* A signal ends the wait early. */
static void await(sem_t *event) {
  while (sem_wait(event) != 0) {
  }
}

static void *serve(void *unused) {
  for (;;) {
    await(&thread.given);
    thread.task(thread.argument);
    sem_post(&thread.done);
  }
  return NULL;
}

void main_thread_run(void (*task)(void *), void *argument) {
  pthread_t id;
  thread.started =
      thread.started || (sem_init(&thread.given, 0, 0) == 0 && sem_init(&thread.done, 0, 0) == 0 &&
                         pthread_create(&id, NULL, serve, NULL) == 0);
  if (!thread.started) {
    task(argument);
    return;
  }
  thread.task = task;
  thread.argument = argument;
  sem_post(&thread.given);
  await(&thread.done);
}
