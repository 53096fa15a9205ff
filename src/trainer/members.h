/* A sweep's members as a whole: opening, saving and ending them, and the sweep's own folder. A
 * write that fails ends the start. */
#ifndef TRAINER_MEMBERS_H
#define TRAINER_MEMBERS_H

#include "trainer/ending.h"
#include "trainer/member.h"

typedef struct {
  const sweep *runs;
  const rank_usage *usage;
  ending *end;
  folder_lock lock; /* of a sweep's own folder */
  member **active;
  member *lingering; /* those that have ended, while workers still run trials of theirs */
  size_t active_count, most_active, started, retired;
  bool has_begun; /* whether any has, and so has outdated what a sweep's folder holds */
  json_t *summaries;
  stop_reason failure; /* of a member that has failed by itself; the others go on */
  double began, status_written;
} members;

/* Checks every member of a sweep, and sets how many run at once. */
void members_check(members *self);
/* NULL if the start has ended. */
member *members_open_next(members *self);
/* Once a member is known to have the model of its last start, it may write to its folder. */
void members_begin(members *self, member *item);
void members_save(members *self, member *item);
/* The checkpoints and heartbeats that are due. */
void members_keep_up(members *self, double now);
/* Writes the results of a run that has ended and been saved, and gives its folder up. */
void members_end_run(members *self, member *item, bool say_usage);
/* Closes a member that has ended. */
void members_retire(members *self, member *item);
/* Writes the sweep's results, and gives its folder up. */
void members_end(members *self);
void members_destroy(members *self);
double members_fraction(const members *self);

#endif
