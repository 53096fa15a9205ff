#include "base/budget.h"

#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static double positive_or_infinite(const char *digits) {
  double value = digits ? strtod(digits, NULL) : 0;
  return value > 0 ? value : INFINITY;
}

static double limit_in_file(const char *path) {
  char line[64];
  FILE *file = fopen(path, "re");
  if (!file)
    return INFINITY;
  double limit = positive_or_infinite(fgets(line, sizeof line, file));
  fclose(file);
  return limit;
}

static bool lists_memory(const char *controllers) {
  char *padded = text_format(",%s,", controllers);
  bool found = strstr(padded, ",memory,");
  free(padded);
  return found;
}

/* A group is bound by its ancestors too: SLURM limits the job, and runs each task in a subgroup. */
static double limit_up_to_mount(const char *mount, char *group, const char *name) {
  for (double limit = INFINITY;;) {
    char *path = text_format("%s%s/%s", mount, group, name), *slash = strrchr(group, '/');
    limit = fmin(limit, limit_in_file(path));
    free(path);
    if (!slash)
      return limit;
    *slash = '\0';
  }
}

static double limit_of_group(const char *mounts, const char *group, bool is_v2) {
  FILE *file = fopen(mounts, "re");
  if (!file)
    return INFINITY;
  double limit = INFINITY;
  char *line = NULL, root[4096], mount[4096], type[16], options[256];
  for (size_t room = 0; getline(&line, &room, file) > 0;) {
    const char *tail = strstr(line, " - ");
    if (!tail || sscanf(line, "%*s %*s %*s %4095s %4095s", root, mount) != 2 ||
        sscanf(tail, " - %15s %*s %255s", type, options) != 2 ||
        strcmp(type, is_v2 ? "cgroup2" : "cgroup") != 0 || !(is_v2 || lists_memory(options)))
      continue;
    /* A container mounts only its own part of the tree. */
    size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(group, root, hidden) != 0 || (group[hidden] && group[hidden] != '/'))
      continue;
    char *rest = text_copy(group + hidden);
    limit =
        fmin(limit, limit_up_to_mount(mount, rest, is_v2 ? "memory.max" : "memory.limit_in_bytes"));
    free(rest);
  }
  free(line);
  fclose(file);
  return limit;
}

double memory_of_control_groups(const char *groups, const char *mounts) {
  FILE *file = fopen(groups, "re");
  if (!file)
    return INFINITY;
  double limit = INFINITY;
  char *line = NULL;
  for (size_t room = 0; getline(&line, &room, file) > 0;) {
    char *rest = line; /* NUMBER:CONTROLLERS:GROUP, and version 2 names no controllers */
    strsep(&rest, ":");
    const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
    if (group && (!*controllers || lists_memory(controllers)))
      limit = fmin(limit, limit_of_group(mounts, group, !*controllers));
  }
  free(line);
  fclose(file);
  return limit;
}

double memory_of_node(void) {
  const double mebibyte = 1 << 20;
  double limit = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  limit = fmin(limit, memory_of_control_groups("/proc/self/cgroup", "/proc/self/mountinfo"));
  limit = fmin(limit, positive_or_infinite(getenv("SLURM_MEM_PER_NODE")) * mebibyte);
  limit = fmin(limit, positive_or_infinite(getenv("SLURM_MEM_PER_CPU")) * mebibyte *
                          positive_or_infinite(getenv("SLURM_CPUS_ON_NODE")));
  return limit;
}

double memory_available(void) {
  double limit = memory_of_node();
  struct rlimit space;
  if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
    limit = fmin(limit, (double)space.rlim_cur);
  return limit;
}

bool memory_claim(memory_budget *budget, double bytes, const char *remedy, error *err) {
  if (budget->claimed + bytes > budget->limit)
    return FAIL(err, STATUS_USAGE, "%s: the job needs about %s of memory and there is %s: %s",
                budget->source, bytes_text(budget->claimed + bytes).text,
                bytes_text(budget->limit).text, remedy);
  budget->claimed += bytes;
  return true;
}
