/* The runs that a job file stands for: one, or with [sweep] one per combination of its lists. */
#ifndef ENGINE_SWEEP_H
#define ENGINE_SWEEP_H

#include "engine/job.h"

enum { MOST_MEMBERS = 10000 };

typedef struct {
  const char *key; /* the job key that it sets */
  const setting *list;
} sweep_axis;

typedef struct {
  job_request request;
  const char *folder; /* the output folder as the user wrote it */
  sweep_axis *axes;
  size_t axis_count; /* 0 for a plain job */
  size_t count;
} sweep;

typedef struct {
  setting_list given;
  job_request request; /* points at `given`, so a member does not move */
  char *name, *folder;
} sweep_member;

/* Borrows its arguments. */
bool sweep_create(sweep *self, const job_request *request, const char *folder, error *err);
void sweep_destroy(sweep *self);
void sweep_member_create(sweep_member *member, const sweep *self, size_t index);
void sweep_member_destroy(sweep_member *member);
const setting_value *sweep_value(const sweep *self, size_t member, size_t axis);
/* As TOML, but text without its quotes. The caller frees it. */
char *sweep_value_text(const setting_value *chosen);

#endif
