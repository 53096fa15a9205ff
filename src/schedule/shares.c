#include "schedule/shares.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  size_t cpus, gpus; /* wanted by each */
  bool whole_cores;
  cpu_set_t free;
  int16_t cores[CPU_SETSIZE];
  uint64_t *taken_gpus;
  size_t taken_count;
} host_pool;

/* A core's CPUs go together, as far as they are needed. */
static bool pick_cpus(const host_pool *pool, const cpu_set_t *allowed, cpu_set_t *picked) {
  cpu_set_t left;
  CPU_AND(&left, &pool->free, allowed);
  CPU_ZERO(picked);
  size_t found = 0;
  for (int first = 0; first < CPU_SETSIZE && found < pool->cpus; first++) {
    if (!CPU_ISSET(first, &left))
      continue;
    for (int cpu = first; cpu < CPU_SETSIZE && found < pool->cpus; cpu++)
      if (CPU_ISSET(cpu, &left) && pool->cores[cpu] == pool->cores[first]) {
        CPU_CLR(cpu, &left);
        CPU_SET(cpu, picked);
        found += !pool->whole_cores;
      }
    found += pool->whole_cores;
  }
  return found == pool->cpus;
}

static bool is_taken(const host_pool *pool, uint64_t gpu) {
  for (size_t i = 0; i < pool->taken_count; i++)
    if (pool->taken_gpus[i] == gpu)
      return true;
  return false;
}

static void serve(host_pool *pool, const rank_offer *offer, const cpu_set_t *allowed,
                  rank_share *share) {
  size_t before = pool->taken_count;
  share->gpus = 0;
  for (size_t i = 0; i < offer->gpu_count && pool->taken_count < before + pool->gpus; i++)
    if (!is_taken(pool, offer->gpus[i])) {
      pool->taken_gpus[pool->taken_count++] = offer->gpus[i];
      share->gpus |= UINT64_C(1) << i;
    }
  share->is_given =
      pool->taken_count == before + pool->gpus && pick_cpus(pool, allowed, &share->cpus);
  if (share->is_given)
    CPU_XOR(&pool->free, &pool->free, &share->cpus);
  else
    pool->taken_count = before;
}

/* Returns how many are served. A binding that is wide enough is kept to, for the launcher may have
 * chosen it to be near the rank's memory and GPU. */
static size_t deal(host_pool pool, const rank_offer *offers, size_t count, rank_share *shares) {
  const cpu_set_t all = pool.free;
  memset(shares, 0, count * sizeof *shares);
  for (size_t i = 0; i < count; i++) {
    serve(&pool, &offers[i], &offers[i].own, &shares[i]);
    if (!i && !shares[i].is_given)
      serve(&pool, &offers[i], &all, &shares[i]);
  }
  size_t served = 0;
  for (size_t i = 0; i < count; i++) {
    if (!shares[i].is_given)
      serve(&pool, &offers[i], &all, &shares[i]);
    served += (size_t)shares[i].is_given;
  }
  return served;
}

void shares_deal(const rank_offer *offers, size_t count, size_t cpus, size_t gpus,
                 rank_share *shares) {
  host_pool pool = {cpus, gpus, .taken_gpus = allocate(count * gpus, sizeof(uint64_t))};
  for (const rank_offer *offer = offers; offer < offers + count; offer++)
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
      if (CPU_ISSET(cpu, &offer->wider)) {
        CPU_SET(cpu, &pool.free);
        pool.cores[cpu] = offer->cores[cpu];
      }
  host_pool by_cores = pool;
  by_cores.whole_cores = true;
  size_t most = deal(pool, offers, count, shares);
  if (deal(by_cores, offers, count, shares) < most)
    deal(pool, offers, count, shares);
  free(pool.taken_gpus);
}
