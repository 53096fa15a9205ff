#include "optimise/front/confirmed.h"

#include "numerics/ranking.h"
#include "optimise/point_set.h"

#include <stdlib.h>

enum { MOST_COMPARED = 24 };

/* A limit may be broken only by rare events, which two scores would often miss. */
static int64_t fewest_repeats(const front *all) {
  return all->settings->constraints->count ? 4 : 2;
}

/* Writes what a member is sure to reach after so many repeats, on the front's scale. That is past
 * the reference if it is not sure to count at all. */
static void judge(const front *all, size_t member, int64_t repeats, int64_t fewest,
                  double *scaled) {
  const objective_list *objectives = all->scales.objectives;
  const double *means = point_outputs(&all->members, member);
  double outputs[MOST_OBJECTIVES], errors = 1 / sqrt(fmax((double)repeats, 1));
  for (size_t i = 0; i < objectives->count; i++)
    outputs[i] = means[i] + objectives->signs[i] * errors * front_noise(all, i, means[i]);
  front_scale(all, outputs, scaled);
  bool counts = repeats >= fewest && front_admits(all, means, repeats);
  for (size_t i = 0; i < objectives->count && !counts; i++)
    scaled[i] = INFINITY;
}

/* Leaves in the list those that no other there covers. Of two alike it keeps the first. */
static size_t keep_undominated(const double *scaled, size_t width, size_t *members, size_t count) {
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    const double *own = scaled + members[i] * width;
    bool is_covered = isinf(*own);
    for (size_t k = 0; k < count && !is_covered; k++) {
      const double *other = scaled + members[k] * width;
      is_covered = (k < kept || (k > i && !covers(own, other, width))) && covers(other, own, width);
    }
    members[kept] = members[i];
    kept += !is_covered;
  }
  return kept;
}

/* A short run makes do with half the repeats. Without any, the outputs are a forecast or luck. */
static size_t keep_confirmed(const front *all, size_t *members) {
  size_t width = front_width(all), count = all->members.count, kept = 0;
  double *sure = allocate(count * width, sizeof *sure);
  size_t *listed = allocate(count, sizeof *listed);
  for (int64_t fewest = fewest_repeats(all); 2 * fewest >= fewest_repeats(all) && !kept; fewest--) {
    for (size_t member = 0; member < count; member++)
      judge(all, member, all->repeats[member], fewest, sure + member * width);
    kept = keep_undominated(sure, width, memcpy(listed, members, count * sizeof *listed), count);
  }
  memcpy(members, listed, kept * sizeof *members);
  free(listed);
  free(sure);
  return keep_undominated(all->scaled, width, members, kept);
}

size_t list_confirmed(const front *all, size_t *members) {
  size_t count = all->members.count;
  double *firsts = allocate(count, sizeof *firsts);
  ranked *order = allocate(count, sizeof *order);
  for (size_t member = 0; member < count; member++)
    firsts[member] = *point_outputs(&all->members, member);
  rank_losses(firsts, count, order);
  for (size_t i = 0; i < count; i++)
    members[i] = order[i].sample;
  free(order);
  free(firsts);
  return *all->is_noisy ? keep_confirmed(all, members) : count;
}

size_t most_balanced(const front *all, const size_t *members, size_t count) {
  const double part_of_sum = 0.05; /* breaks ties */
  size_t best = 0;
  double least = INFINITY;
  for (size_t i = 0; i < count; i++) {
    const double *scaled = front_scaled(all, members[i]);
    double worst = -INFINITY, sum = 0;
    for (size_t k = 0; k < front_width(all); k++) {
      worst = fmax(worst, scaled[k]);
      sum += scaled[k];
    }
    best = worst + part_of_sum * sum < least ? i : best;
    least = fmin(least, worst + part_of_sum * sum);
  }
  return best;
}

/* What a member adds to the sure points, its own included, once it has over twice the repeats; and
 * that for each further score. The points under way count as repeats already. */
size_t most_in_doubt(const front *all, const point_table *pending, pcg32 *stream) {
  size_t width = front_width(all), count = all->members.count, best = NO_POINT;
  int64_t *repeats =
      memcpy(allocate(count, sizeof *repeats), all->repeats, count * sizeof *repeats);
  for (size_t i = 0; i < pending->count; i++) {
    size_t member = front_find(all, point_values(pending, i));
    if (member != NO_POINT)
      repeats[member]++;
  }
  point_cloud sure = {allocate(count * width, sizeof(double)), count, width, all->reference};
  for (size_t member = 0; member < count; member++)
    judge(all, member, repeats[member], fewest_repeats(all), sure.rows + member * width);
  size_t compared = width > 2 ? smaller(count, MOST_COMPARED) : count;
  double most = 0, later[MOST_OBJECTIVES];
  for (size_t i = 0; i < compared; i++) {
    size_t member = compared < count ? pcg_next(stream) % count : i;
    int64_t more = repeats[member] + USUAL_REPEATS;
    judge(all, member, repeats[member] + more, fewest_repeats(all), later);
    double gain = hypervolume_added(sure, later) / (double)more;
    best = gain > most ? member : best;
    most = fmax(most, gain);
  }
  free(sure.rows);
  free(repeats);
  return best;
}
