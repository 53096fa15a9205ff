/* Shares one host's CPUs and GPUs out among its ranks, so that no two have the same. */
#ifndef SCHEDULE_SHARES_H
#define SCHEDULE_SHARES_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_GPUS = 64 };

/* What a rank could use. It travels as it is. */
typedef struct {
  cpu_set_t own, wider;       /* its binding, and that with its launcher's */
  int16_t cores[CPU_SETSIZE]; /* of each CPU in `wider`, the first CPU of the same core */
  size_t gpu_count;
  uint64_t gpus[MOST_GPUS]; /* the same device has the same number for every rank */
} rank_offer;

/* A rank without a share rests. It travels as it is. */
typedef struct {
  int64_t is_given;
  cpu_set_t cpus;
  uint64_t gpus; /* a bit for each place in its offer */
} rank_share;

/* Earlier ranks come first. They get whole cores if there are enough for as many ranks as single
 * CPUs would serve. */
void shares_deal(const rank_offer *offers, size_t count, size_t cpus, size_t gpus,
                 rank_share *shares);

#endif
