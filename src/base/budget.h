/* The memory against which sizes from a job are checked before they are taken. */
#ifndef BASE_BUDGET_H
#define BASE_BUDGET_H

#include "base/error.h"

/* In bytes; doubles, so that absurd products do not overflow. */
typedef struct {
  double limit, claimed;
  const char *source; /* the job's name, for messages: no one line of it is to blame */
} memory_budget;

/* The least limit, or infinity, on a process's groups and their ancestors, in version 1 or 2. The
 * arguments name its files `cgroup` and `mountinfo` in /proc. */
double memory_of_control_groups(const char *groups, const char *mounts);
/* The least of physical memory, the control groups' limit and SLURM's. */
double memory_of_node(void);
/* The same, within this process's address space. */
double memory_available(void);
/* Refuses with the figure. `remedy` names the key to change, as in "lower dsml.mutants". */
bool memory_claim(memory_budget *budget, double bytes, const char *remedy, error *err);

#endif
