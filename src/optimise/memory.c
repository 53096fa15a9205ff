#include "optimise/memory.h"

#include "optimise/cns/surrogate.h"
#include "optimise/front/front.h"
#include "optimise/global/exploration.h"
#include "optimise/isotropic/settings.h"

/* A point has its coordinates, its noise and its values, and about ten numbers beside them. */
enum { COPIES_OF_POINT = 3, LABELS = 10 };
enum { JOB_STATES = 5 }; /* that the engine and the workspace claim */

/* A generation at most doubles the last, so none is more than twice the budget. */
static double largest_within_budget(double first, double most, double budget) {
  return fmax(first, budget ? fmin(most, 2 * budget) : most);
}

bool search_claim_memory(const search_settings *settings, const algorithm_setup *setup,
                         error *err) {
  double results = 1 + (double)settings->outputs_told, rollouts = (double)settings->rollouts;
  double samples = (double)settings->max_samples;
  double most_cells = fmin(samples * rollouts * (double)settings->max_effort,
                           fmax(samples * rollouts, MOST_CELL_VALUES / results));
  double cells =
      largest_within_budget((double)settings->samples * rollouts, most_cells, setup->budget);
  /* By arrival there are the slots, with their saved copy, and the samples that have arrived. */
  double points = samples + (settings->slots ? 6 * (double)settings->slots : 0);
  double values =
      points * (COPIES_OF_POINT * (double)settings->space.field->count + results + LABELS);
  double bytes = sizeof(double) * (values + 2 * cells * results) +
                 3.0 * (double)settings->system->state_bytes +
                 distribution_bytes(settings, samples);
  if (settings->surrogate)
    bytes += quadratic_bytes(settings->space.counts[NUMBERS]) + sizeof(double) * values;
  if (settings->explores)
    bytes += global_bytes(settings);
  if (settings->system->objectives.count)
    bytes += front_bytes(settings);
  if (settings->descends)
    bytes += local_bytes(settings);
  if (settings->remembers || settings->surrogate)
    bytes += point_archive_bytes(settings, largest_within_budget(samples, INFINITY, setup->budget));
  const char *remedy = settings->families[NUMBERS] == &gaussian_family
                           ? "lower cns.samples, cns.max_samples or stop.cost, or use cns.family = "
                             "\"diagonal\""
                           : "lower cns.samples, cns.max_samples or stop.cost";
  return memory_claim(setup->memory, bytes, remedy, err);
}

bool search_admit(options *job, double dimension, memory_budget memory, error *err) {
  const setting *given = settings_find(job->given, "cns.samples");
  double samples = given ? fmax(given->value.real, 2) : (double)usual_samples_in(dimension);
  double bytes = dimension * (SPACE_BYTES_PER_VALUE + COPIES_OF_POINT * sizeof(double) * samples);
  if (isotropic_is_chosen(job, true))
    bytes = dimension * sizeof(double) * (ISOTROPIC_STATES + JOB_STATES);
  return options_has(job, "cns.field") ||
         memory_claim(&memory, bytes, "lower cns.samples or system.dimension", err);
}
