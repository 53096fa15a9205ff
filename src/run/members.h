/* Opening and closing a session's runs, with the model's setup and teardown under the guard. */
#ifndef RUN_MEMBERS_H
#define RUN_MEMBERS_H

#include "run/session.h"

/* For a key that is needed before the job can be opened. INFINITY if it is absent or bad. */
double duration_given(const job_request *request, const char *key);

/* Checks every member of a sweep, and sets how many run at once. */
void members_check(session *self);
/* NULL if the session has ended. */
member *member_open(session *self, size_t index);
void member_close(session *self, member *item);

#endif
