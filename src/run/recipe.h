/* All that another process needs to set up a job's system, as one block of bytes. */
#ifndef RUN_RECIPE_H
#define RUN_RECIPE_H

#include "run/formats.h"
#include "run/job.h"

/* The job's folder, the output folder, and the system's resolved options, each ending in a NUL. */
typedef struct {
  char *bytes;
  size_t size;
} recipe;

recipe recipe_of(const job *source);
bool recipe_equals(const recipe *a, const recipe *b);

typedef struct {
  recipe recipe;
  setting_list given;
  options options;
  memory_budget memory;
  simulator *system;
} cooked_system;

/* NULL on failure. */
cooked_system *recipe_cook(const recipe *self, const file_formats *formats, error *err);
void cooked_system_close(cooked_system *self);

#endif
