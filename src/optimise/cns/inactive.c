#include "optimise/cns/inactive.h"

#include "optimise/cns/family.h"

#include <stdlib.h>
#include <string.h>

/* Per number: the selected samples' mean, with the centre in place of an inactive value; the spread
 * before the step; and the weight of the samples in which it was inactive. */
enum { MEAN, SPREAD, IDLE_WEIGHT, KEPT_ROWS };

double *inactive_set_aside(const search_space *space, const double *centre, const double *spread,
                           const double *numbers, double *choices, const selection *chosen) {
  size_t d = space->counts[NUMBERS];
  double *kept = allocate(KEPT_ROWS * d, sizeof *kept);
  void *values = allocate(1, space->field->bytes);
  memcpy(kept + MEAN * d, centre, d * sizeof *kept);
  memcpy(kept + SPREAD * d, spread, d * sizeof *kept);
  for (size_t i = 0; i < chosen->count; i++, numbers += d, choices += space->counts[CHOICES]) {
    space_decode(space, numbers, choices, values);
    for (size_t j = 0; j < d; j++)
      if (space_is_active(space, space->axes[j].position, values))
        kept[MEAN * d + j] += chosen->weights[i] * (numbers[j] - centre[j]);
      else
        kept[IDLE_WEIGHT * d + j] += chosen->weights[i];
    for (size_t j = 0; j < space->counts[CHOICES]; j++)
      choices[j] = space_is_active(space, space->choice_positions[j], values) ? choices[j] : NAN;
  }
  free(values);
  return kept;
}

void inactive_restore(const search_space *space, const double *kept, const double *spread,
                      double *centre, double *factors) {
  size_t d = space->counts[NUMBERS];
  for (size_t j = 0; j < d; j++) {
    double idle = kept[IDLE_WEIGHT * d + j];
    centre[j] = idle ? kept[MEAN * d + j] : centre[j];
    factors[j] = spread[j] > 0 ? pow(kept[SPREAD * d + j] / spread[j], idle) : 1;
  }
}

void inactive_hold_branch(const search_space *space, const void *answer, pcg32 stream,
                          double *favoured) {
  const parameter *own = NULL;
  uint32_t candidates = 1;
  for (size_t i = 0; i < space->dimension; i++) {
    size_t position = space_position(space, i);
    if (!space_is_active(space, position, answer) && pcg_next(&stream) % ++candidates == 0)
      own = &space->conditional[position];
  }
  for (size_t c = 0; own && c < own->condition_count; c++) {
    const condition *needed = &own->conditions[c];
    size_t choice = 0, k = pcg_next(&stream) % needed->count;
    while (!needed->allows[k])
      k = pcg_next(&stream) % needed->count;
    while (space->choice_positions[choice] != needed->position)
      choice++;
    favoured[choice] = choice_held((double)k);
  }
}
