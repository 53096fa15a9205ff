#include "cli/dry_run.h"

#include "base/text.h"
#include "schedule/queue.h"
#include "systems/catalog.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  double cost, useful_ranks;
} round_size;

static bool size_first_round(job *task, round_size *size, error *err) {
  trial_round round;
  if (!job_first_round(task, &round, err))
    return false;
  size->cost = (double)round_cost(&round);
  size->useful_ranks = fmax(ceil(size->cost / fmax(round_critical_cost(&round), 1)), 1);
  return true;
}

static void print_job(const sweep *runs, const job *task) {
  char *text = options_resolved(&task->options, NULL);
  if (runs->axis_count)
    text_append(&text, "\n[sweep]\n");
  for (size_t i = 0; i < runs->axis_count; i++) {
    text_append_quoted(&text, runs->axes[i].key);
    text_append(&text, " = ");
    value_append(&text, &runs->axes[i].list->value);
    text_append(&text, "\n");
  }
  puts(text);
  free(text);
}

static void print_estimates(const job *task, const round_size *size, int ranks) {
  const stop_rules *stop = &task->stop;
  printf("# The first round has a cost of %.0f (steps plus scores).\n", size->cost);
  if (stop->generations)
    printf("# At that size, stop.generations comes to a cost of %.3g.\n",
           size->cost * (double)stop->generations);
  if (stop->cost && size->cost > 0)
    printf("# At that size, stop.cost buys %.3g rounds.\n", stop->cost / size->cost);
  if (!job_has_stop_rule(task))
    puts("# The job has no stop rule, so it runs until stopped.");
  printf("# Memory on rank 0: up to %s, of %s.\n", bytes_text(task->memory.claimed).text,
         bytes_text(task->memory.limit).text);
  char *advice = text_copy(task->options.warnings ? task->options.warnings : ""), *rest;
  if (task->algorithm->advise)
    task->algorithm->advise(task->search, working_ranks(ranks), &advice);
  rest = advice;
  for (const char *line; (line = strsep(&rest, "\n"));)
    if (*line)
      printf("# %s\n", line);
  free(advice);
}

bool dry_run(const sweep *runs, int ranks, error *err) {
  double useful_ranks = 0;
  bool ok = true;
  /* The first member goes last, so that nothing is printed before an error. */
  for (size_t i = runs->count; ok && i-- > 0;) {
    sweep_member member;
    sweep_member_create(&member, runs, i);
    job *task = job_open(&member.request, catalog_open, err);
    round_size size;
    ok = task && size_first_round(task, &size, err);
    useful_ranks += ok ? size.useful_ranks : 0;
    if (ok && !i) {
      print_job(runs, task);
      if (runs->axis_count)
        printf("# A sweep of %zu members. This is the first.\n", runs->count);
      print_estimates(task, &size, ranks);
      printf("# Useful ranks: up to %.0f, if a round takes a millisecond or more.\n", useful_ranks);
    }
    job_close(task);
    sweep_member_destroy(&member);
  }
  return ok;
}

bool dry_run_keys(const sweep *runs, error *err) {
  sweep_member member;
  sweep_member_create(&member, runs, 0);
  job *task = job_open(&member.request, catalog_open, err);
  bool ok = task;
  if (ok) {
    char *keys = options_described(&task->options, NULL);
    fputs(keys, stdout);
    free(keys);
  }
  job_close(task);
  sweep_member_destroy(&member);
  return ok;
}
