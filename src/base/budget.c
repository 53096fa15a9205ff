#include "base/budget.h"

#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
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

double memory_of_node(void) {
  const double mebibyte = 1 << 20;
  double limit = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  limit = fmin(limit, limit_in_file("/sys/fs/cgroup/memory.max"));
  limit = fmin(limit, limit_in_file("/sys/fs/cgroup/memory/memory.limit_in_bytes"));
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
