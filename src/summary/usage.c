#include "summary/usage.h"

#include "base/console.h"
#include "base/text.h"

#include <stdlib.h>

/* With this fraction of their time at work, the ranks leave little to gain. */
static const double fully_busy = 0.85;

static char *what_held_back(const rank_usage *usage, double seconds, double busy) {
  double in_rounds = usage->idle_seconds + usage->busy_seconds[0];
  double coordinating = seconds - in_rounds;
  double sharing = in_rounds - usage->unshared_seconds;
  double useful = usage->shared_cost / fmax(usage->critical_cost, 1);
  if (busy >= fully_busy)
    return text_copy("nothing");
  if (usage->ranks > 1 && usage->unshared_seconds > sharing && !usage->has_lent)
    return text_copy("rounds too short to share; one rank would do");
  if (usage->ranks == 1 || coordinating > (1 - busy) * seconds / 2)
    return text_copy("rank 0's own work: the algorithm's updates and the checkpoints");
  if (useful < usage_ranks_in_use(usage))
    return text_format("the longest rollout, which cannot be split; about %.0f ranks would do",
                       ceil(useful));
  return text_copy("waiting for messages and for each round's last piece");
}

json_t *usage_summary(const rank_usage *usage, double seconds) {
  json_t *each = json_array();
  double busy = 0;
  for (int rank = 0; rank < usage->ranks; rank++) {
    double fraction = fmin(usage->busy_seconds[rank] / seconds, 1);
    json_array_append_new(each, json_finite(round(1000 * fraction) / 1000));
    busy += fraction / usage_ranks_in_use(usage);
  }
  char *limit = what_held_back(usage, seconds, busy);
  json_t *summary =
      json_pack("{s:i, s:i, s:o, s:s, s:o}", "count", usage->ranks, "lost", usage->lost_ranks,
                "busy", json_finite(busy), "held_back_by", limit, "busy_each", each);
  if (usage->resting_ranks)
    json_object_set_new(summary, "resting", json_integer(usage->resting_ranks));
  free(limit);
  return summary;
}

void usage_say(const json_t *usage) {
  json_int_t count = json_integer_value(json_object_get(usage, "count")) -
                     json_integer_value(json_object_get(usage, "resting"));
  console_say("  %lld rank%s, %.0f%% busy; held back by %s", count, count == 1 ? "" : "s",
              100 * json_real_value(json_object_get(usage, "busy")),
              json_string_value(json_object_get(usage, "held_back_by")));
}
