#include "dispatch/binding.h"

#include "base/bytes.h"
#include "base/text.h"
#include "transport/launcher.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define VISIBLE "CUDA_VISIBLE_DEVICES"

static int16_t core_of(int cpu) {
  char path[96], first[16];
  snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
  FILE *file = fopen(path, "re");
  long core = file && fgets(first, sizeof first, file) ? strtol(first, NULL, 10) : cpu;
  if (file)
    fclose(file);
  return (int16_t)core;
}

/* The numbers of the devices that this process may open, which CUDA counts from 0. */
static size_t find_devices(uint64_t *devices) {
  size_t count = 0;
  for (int number = 0; number < MOST_GPUS; number++) {
    char path[32];
    snprintf(path, sizeof path, "/dev/nvidia%d", number);
    if (access(path, R_OK | W_OK) == 0)
      devices[count++] = (uint64_t)number;
  }
  return count;
}

/* As CUDA's variable lists them, for the caller to free. */
static char *visible_gpus(void) {
  const char *given = getenv(VISIBLE);
  char *list = text_copy(given ? given : "");
  uint64_t devices[MOST_GPUS];
  for (size_t i = 0, count = given ? 0 : find_devices(devices); i < count; i++)
    text_append(&list, "%s%zu", i ? "," : "", i);
  return list;
}

/* SLURM may hide the others' GPUs from each task, and then every task has a GPU 0 of its own. */
static void offer_gpus(rank_offer *offer) {
  uint64_t devices[MOST_GPUS];
  size_t device_count = find_devices(devices);
  char *list = visible_gpus(), *rest = list, *end;
  for (const char *name; offer->gpu_count < MOST_GPUS && (name = strsep(&rest, ","));) {
    long index = strtol(name, &end, 10);
    bool is_index = end > name && index >= 0;
    /* CUDA stops at what is no GPU, such as -1 or SLURM's NoDevFiles. */
    if (!is_index && strncmp(name, "GPU-", 4) != 0 && strncmp(name, "MIG-", 4) != 0)
      break;
    offer->gpus[offer->gpu_count++] = !is_index ? bytes_digest(1, name, strlen(name))
                                      : (size_t)index < device_count ? devices[index]
                                                                     : MOST_GPUS + (uint64_t)index;
  }
  free(list);
}

void binding_widen(void) {
  cpu_set_t own, launchers;
  if (!launcher_binds_unasked() || sched_getaffinity(0, sizeof own, &own) != 0 ||
      sched_getaffinity(getppid(), sizeof launchers, &launchers) != 0 ||
      launcher_ranks_on_node() >= CPU_COUNT(&launchers))
    return;
  for (int cpu = 0, core = -1; cpu < CPU_SETSIZE; cpu++)
    if (CPU_ISSET(cpu, &own)) {
      if (core >= 0 && core != core_of(cpu))
        return; /* a whole socket, which keeps a rank near its memory */
      core = core_of(cpu);
    }
  sched_setaffinity(0, sizeof launchers, &launchers);
}

void binding_offer(rank_offer *offer) {
  memset(offer, 0, sizeof *offer);
  sched_getaffinity(0, sizeof offer->own, &offer->own);
  /* mpirun binds a rank to a part of what it may use itself. srun gives a task all that is its. */
  if (launcher_is_mpirun())
    sched_getaffinity(getppid(), sizeof offer->wider, &offer->wider);
  CPU_OR(&offer->wider, &offer->wider, &offer->own);
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
    if (CPU_ISSET(cpu, &offer->wider))
      offer->cores[cpu] = core_of(cpu);
  offer_gpus(offer);
}

static void take_gpus(uint64_t places) {
  char *list = visible_gpus(), *rest = list, *kept = text_copy("");
  for (const char *name; places && (name = strsep(&rest, ",")); places >>= 1)
    if (places & 1)
      text_append(&kept, "%s%s", *kept ? "," : "", name);
  setenv(VISIBLE, kept, 1);
  free(kept);
  free(list);
}

static void set_number(const char *name, int64_t number) {
  char *text = text_format("%" PRId64, number);
  setenv(name, text, 1);
  free(text);
}

bool binding_take(const rank_share *share, resources needs, error *err) {
  if (needs.gpus >= 0)
    take_gpus(share->gpus);
  if (!resources_cpus(needs))
    return true;
  set_number("OMP_NUM_THREADS", needs.cores < 0 ? 1 : needs.cores);
  if (needs.ranks > 0)
    set_number("DSML_RANKS", needs.ranks);
  cpu_set_t got;
  return (sched_setaffinity(0, sizeof share->cpus, &share->cpus) == 0 &&
          sched_getaffinity(0, sizeof got, &got) == 0 && CPU_EQUAL(&got, &share->cpus)) ||
         FAIL(err, STATUS_FAILED,
              "it may not use the cores that it was given; have the launcher give each rank %zu, "
              "as with srun --cpus-per-task",
              resources_cpus(needs));
}
