#include "base/memory.h"

#include "base/text.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { CACHE_LINE = 64 };

static void *required(void *block, size_t count, size_t size) {
  if (!block) {
    fprintf(stderr, "dsml: out of memory, asking for %s\n",
            bytes_text((double)count * (double)size).text);
    abort();
  }
  return block;
}

void *allocate(size_t count, size_t size) {
  return required(calloc(larger(count, 1), larger(size, 1)), count, size);
}

void *reallocate(void *block, size_t count, size_t size) {
  return required(reallocarray(block, larger(count, 1), larger(size, 1)), count, size);
}

void *allocate_aligned(size_t count, size_t size) {
  size_t bytes = round_up(larger(count * size, 1), CACHE_LINE);
  bool overflows = size && count > SIZE_MAX / 2 / size;
  return memset(required(overflows ? NULL : aligned_alloc(CACHE_LINE, bytes), count, size), 0,
                bytes);
}

void *grow_by_one(void *array, size_t count, size_t size) {
  /* The capacity is implied: it doubles whenever the count is a power of two. */
  bool full = !array || (count & (count - 1)) == 0;
  return full ? reallocate(array, 2 * count, size) : array;
}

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
