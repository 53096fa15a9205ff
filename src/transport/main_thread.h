/* Only the thread that initialised MPI may finalise it, and the process's own main thread may be
 * stuck in a model by then. So both are done on a thread that does nothing else. */
#ifndef TRANSPORT_MAIN_THREAD_H
#define TRANSPORT_MAIN_THREAD_H

/* Returns once the task is done. */
void main_thread_run(void (*task)(void *), void *argument);

#endif
