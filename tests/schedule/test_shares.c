/* Hosts larger than the one that the tests run on. */
#include "base/memory.h"
#include "base/pcg.h"
#include "schedule/shares.h"
#include "support/suite.h"

#include <stdlib.h>

enum { CORES = 16, CPUS = 2 * CORES, MOST_RANKS = 20 };

static rank_offer offers[MOST_RANKS];
static rank_share shares[MOST_RANKS];

/* CPUs n and n + CORES are one core. Each rank is bound to `bound` cores, one after another. */
static void set_host(size_t ranks, int bound, size_t gpus) {
  for (size_t rank = 0; rank < ranks; rank++) {
    rank_offer *offer = &offers[rank];
    *offer = (rank_offer){.gpu_count = gpus};
    for (int cpu = 0; cpu < CPUS; cpu++) {
      CPU_SET(cpu, &offer->wider);
      offer->cores[cpu] = (int16_t)(cpu % CORES);
      if (cpu % CORES / bound == (int)rank % (CORES / bound))
        CPU_SET(cpu, &offer->own);
    }
    for (size_t i = 0; i < gpus; i++)
      offer->gpus[i] = i;
  }
}

START_TEST(no_two_ranks_share_and_as_many_are_served_as_fit) {
  pcg32 stream = pcg_from_key(1);
  for (int turn = 0; turn < 300; turn++) {
    size_t ranks = 1 + pcg_next(&stream) % MOST_RANKS, cpus = 1 + pcg_next(&stream) % 9;
    size_t gpus = pcg_next(&stream) % 3, host_gpus = pcg_next(&stream) % 9, served = 0;
    set_host(ranks, 1 << pcg_next(&stream) % 5, host_gpus);
    shares_deal(offers, ranks, cpus, gpus, shares);
    cpu_set_t all_cpus = {0};
    uint64_t all_gpus = 0;
    size_t cpus_given = 0;
    for (const rank_share *share = shares; share < shares + ranks; share++)
      if (share->is_given) {
        served++;
        ck_assert_uint_ge(CPU_COUNT(&share->cpus), cpus);
        cpus_given += (size_t)CPU_COUNT(&share->cpus);
        CPU_OR(&all_cpus, &all_cpus, &share->cpus);
        all_gpus |= share->gpus;
      }
    ck_assert_uint_eq(served,
                      smaller(smaller(ranks, CPUS / cpus), gpus ? host_gpus / gpus : ranks));
    ck_assert_uint_eq(CPU_COUNT(&all_cpus), cpus_given);
    ck_assert_uint_eq(__builtin_popcountll(all_gpus), served * gpus);
    ck_assert(shares->is_given == (served > 0));
  }
}
END_TEST

START_TEST(a_binding_that_is_wide_enough_stays_and_cores_are_whole) {
  set_host(4, 4, 0);
  shares_deal(offers, 4, 4, 0, shares);
  for (size_t rank = 0; rank < 4; rank++)
    ck_assert(CPU_EQUAL(&shares[rank].cpus, &offers[rank].own));
}
END_TEST

START_TEST(tasks_that_each_see_one_gpu_of_their_own_are_all_served) {
  set_host(4, 4, 1);
  for (size_t rank = 0; rank < 4; rank++)
    offers[rank].gpus[0] = rank;
  shares_deal(offers, 4, 0, 1, shares);
  for (size_t rank = 0; rank < 4; rank++)
    ck_assert(shares[rank].is_given && shares[rank].gpus == 1);
}
END_TEST

RUN_TESTS(no_two_ranks_share_and_as_many_are_served_as_fit,
          a_binding_that_is_wide_enough_stays_and_cores_are_whole,
          tasks_that_each_see_one_gpu_of_their_own_are_all_served)
