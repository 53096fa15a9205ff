#include "trainer/idleness.h"

#include "base/console.h"
#include "base/text.h"

static void say(const job *task, const rank_usage *usage, double busy, double seconds) {
  char *text =
      text_format("%.0f%% of the %d ranks are idle", 100 * (1 - busy), usage_ranks_in_use(usage));
  if (usage->unshared_seconds > seconds / 2)
    text_append(&text, ", as rounds are too short to share; one rank may do");
  text_append(&text, ". To use them, put this line at the top of %s", task->options.source);
  if (task->algorithm->width_key && options_has(&task->options, task->algorithm->width_key))
    text_append(&text, ", remove %s,", task->algorithm->width_key);
  text_append(&text, " and start anew with --fresh:\n  parallel = %d",
              usage_ranks_in_use(usage) - 1);
  console_warn(text);
  free(text);
}

void idleness_observe(idleness *self, const members *all, const policy *schedule, double now) {
  const double enough_seconds = 1, enough_looks = 10, first_minute = 60, least_busy = 0.5;
  const int fewest_ranks = 4;
  const rank_usage *usage = &schedule->usage;
  double seconds = now - all->began;
  /* A sweep's last members always leave ranks idle. */
  if (self->is_said || usage_ranks_in_use(usage) < fewest_ranks || seconds > first_minute ||
      all->retired || !all->active_count || all->active[0]->job->setup.parallel ||
      all->active[0]->ended)
    return;
  for (int rank = 0; rank < usage->ranks; rank++)
    self->busy += !rank || schedule->ranks[rank].held_count ? 1.0 / usage_ranks_in_use(usage) : 0;
  double busy = self->busy / ++self->looks;
  self->is_said = seconds >= enough_seconds && self->looks >= enough_looks && busy < least_busy;
  if (self->is_said)
    say(all->active[0]->job, usage, busy, seconds);
}
