/* A job as the command line gives it: a file, and the keys that --set overrides. */
#ifndef CLI_JOB_FILE_H
#define CLI_JOB_FILE_H

#include "engine/job.h"

typedef struct {
  setting_list given;
  char *folder, *output, *absolute_output;
  job_request request; /* points into the rest, so this struct does not move */
} job_file;

/* The arguments of --set: KEY=VALUE, where the value is TOML, or else text. */
typedef struct {
  const char **items;
  size_t count;
} assignment_list;

/* `output` may be NULL, for runs/NAME. Destroy it after a failure too. */
bool job_file_read(job_file *self, const char *path, assignment_list overrides, const char *output,
                   error *err);
bool job_file_set(job_file *self, const char *assignment, error *err);
/* Has its paths start from another folder than its own. */
void job_file_place(job_file *self, const char *folder);
void job_file_destroy(job_file *self);

#endif
