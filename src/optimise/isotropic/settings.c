#include "optimise/isotropic/settings.h"

#include "algorithm/coordinates.h"
#include "numerics/ranking.h"
#include "optimise/isotropic/step_size.h"

#include <stdlib.h>
#include <string.h>

#define FAMILY "cns.family"

/* Up to the low-rank family's limit, only what looks like a network is taken from it. */
enum { MOST_FOR_ANY_FAMILY = 1000, LEAST_SAMPLES = 8 };

static bool is_other_than(const options *job, const char *key, const char *usual) {
  const setting *given = settings_find(job->given, key);
  return given && !value_is(&given->value, usual);
}

/* Keys of the other families. With `usual` for its value, or else absent, a key asks for nothing
 * that this one lacks. Those that are not `is_read` with the coordinates are declared here. */
static const struct {
  const char *key, *usual;
  bool is_read;
} rivals[] = {{"cns.lower", "-inf", true},
              {"cns.upper", "inf", true},
              {"cns.kind", "real", true},
              {"cns.update", "rank"},
              {"cns.descent", "false"},
              {"cns.order", "generation"},
              {"cns.library", ""},
              {"cns.shaping", ""},
              {"cns.surrogate", "false"},
              {"cns.score_start", "true"},
              {"constraints"},
              {"objectives"},
              {"start.evaluations"},
              {"cns.rate"},
              {"cns.noise"},
              {"cns.components"}};

/* A key that asks for what only the other families do, or NULL. */
static const char *rival_key(const options *job) {
  for (size_t i = 0; i < COUNT_OF(rivals); i++)
    if (rivals[i].usual ? is_other_than(job, rivals[i].key, rivals[i].usual)
                        : options_has(job, rivals[i].key))
      return rivals[i].key;
  const setting *sigma = settings_find(job->given, "cns.sigma"),
                *samples = settings_find(job->given, "cns.samples");
  return sigma && sigma->value.count > 1                  ? "a list in cns.sigma"
         : samples && samples->value.real < LEAST_SAMPLES ? "cns.samples below 8"
                                                          : NULL;
}

static const char *rival_feature(const simulator *system) {
  return system->parameters.count ? "[parameters]"
         : system->table.feasible ? "the model's feasible"
         : system->has_residuals  ? "residuals"
         : system->totals         ? "totals"
         : system->is_policy      ? "a policy"
                                  : NULL;
}

static bool names_it(const setting_list *job) {
  const setting *named = settings_find(job, FAMILY);
  return named && value_is(&named->value, "isotropic");
}

/* A run keeps the family that it began with. */
bool isotropic_is_chosen(const options *job, bool is_large) {
  return names_it(job->given) || (!is_other_than(job, FAMILY, "auto") && !rival_key(job) &&
                                  (job->began_with ? names_it(job->began_with) : is_large));
}

/* Without cns.sigma, the diagonal family takes each value's scale from its start. That pays where
 * the sizes lie much further apart than those of a normal draw, in the outer tenths or beyond. */
static bool has_many_units(const field *part, const options *job, const void *mean) {
  const double tails[] = {0.1, 0.005}, normal_ratios[] = {13.1, 448}, further = 3;
  const setting *listed = settings_find(job->given, "cns.mean");
  if (options_has(job, "cns.sigma") || !(mean || (listed && listed->value.count == part->count)))
    return false;
  double *sizes = allocate(MOST_SURVEYED, sizeof *sizes);
  size_t count = 0;
  for (size_t i = 0; i < smaller(part->count, MOST_SURVEYED); i++) {
    size_t place = surveyed_place(i, part->count);
    sizes[count] =
        fabs(mean ? type_read(part->type, mean, place) : listed->value.items[place].real);
    count += sizes[count] > 0;
  }
  ranked *order = allocate(MOST_SURVEYED, sizeof *order);
  rank_losses(sizes, count, order);
  bool has = false;
  for (size_t i = 0; count && i < COUNT_OF(tails); i++) {
    size_t low = (size_t)(tails[i] * (double)count);
    has |= order[count - 1 - low].loss > further * normal_ratios[i] * order[low].loss;
  }
  free(order);
  free(sizes);
  return has;
}

bool isotropic_takes_from(const simulator *system, const options *job, const void *mean) {
  const setting *named = settings_find(job->given, "cns.field");
  int index = named && named->value.text ? simulator_field(system, named->value.text) : 0;
  const field *part = &system->fields[index < 0 ? 0 : index];
  bool is_like_network =
      part->type == DSML_F32 || system->takes_rng || is_other_than(job, "cns.noisy", "false");
  bool is_large = system->is_network || (is_like_network ? part->count > MOST_FOR_ANY_FAMILY
                                                         : part->count > MOST_FOR_LOW_RANK &&
                                                               !has_many_units(part, job, mean));
  return isotropic_is_chosen(job, is_large && !rival_feature(system));
}

static void declare_rest(options *job) {
  static const char *const unused[] = {"cns.max_samples", "cns.max_effort", "cns.rejections",
                                       "cns.remember"};
  for (size_t i = 0; i < COUNT_OF(rivals); i++)
    if (rivals[i].usual && !rivals[i].is_read) {
      options_value(job, rivals[i].key, "as its default");
      options_resolve(job, rivals[i].key, NULL);
    }
  for (size_t i = 0; i < COUNT_OF(unused); i++) {
    options_value(job, unused[i], "has no effect");
    options_warn_unused(job, unused[i], "on the isotropic family");
  }
}

static void read_start(isotropic_settings *self, const algorithm_setup *setup) {
  const field *part = self->field;
  coordinates given;
  coordinates_read(&given, setup->job, "cns", part, &self->system->parameters);
  self->first = setup->start;
  if (setup->job->failed)
    return;
  self->sigma = coordinates_describe(&given, 0, 0).spread;
  if (given.mean.count)
    self->first = self->own_first =
        memcpy(state_create(self->system), setup->start, self->system->state_bytes);
  void *values = (char *)self->first + part->offset;
  for (size_t i = 0; i < part->count && !setup->job->failed; i++) {
    if (given.mean.count)
      field_write_real(part, values, i, coordinates_describe(&given, i, NAN).start);
    if (!isfinite(type_read(part->type, values, i)))
      options_reject(setup->job, given.mean.count ? "cns.mean" : "cns",
                     "cannot begin where value %zu of \"%s\" is not finite", i, part->name);
  }
  given.takes_that_over = !given.mean.count;
  coordinates_warn_of_unused(&given);
}

bool isotropic_settings_read(isotropic_settings *self, algorithm_setup *setup, error *err) {
  options *job = setup->job;
  const simulator *system = setup->system;
  *self = (isotropic_settings){system, space_choose_field(system, job)};
  options_choice(job, FAMILY, FAMILY_CHOICES, 0, "the kind of distribution");
  options_resolve(job, FAMILY, &(setting_value){VALUE_TEXT, .text = "isotropic"});
  const char *rival = rival_key(job) ? rival_key(job) : rival_feature(system);
  if (rival)
    options_reject(job, FAMILY, "cannot be \"isotropic\" with %s", rival);
  if (!options_check(job, err) ||
      !memory_claim(setup->memory, (double)ISOTROPIC_STATES * (double)system->state_bytes,
                    "search a smaller field", err))
    return false;
  self->field = &system->fields[self->field_index];
  setup->parameter_field = setup->point_field = self->field_index;
  read_start(self, setup);
  self->rollout = rollout_settings_read(system, job);
  size_t usual = filling_samples(GROUP_ROWS, (size_t)self->rollout.count, setup->parallel);
  self->samples = (size_t)options_integer(job, "cns.samples", (int64_t)usual, LEAST_SAMPLES,
                                          MOST_SAMPLES, "scored points in a generation");
  setup->is_costly = options_flag(job, "cns.costly", setup->is_costly,
                                  "whether to spend time on saving evaluations");
  self->noisy = options_flag(job, "cns.noisy", false, "whether to assume noise without seeing it");
  self->restarts = options_integer(job, "cns.restarts", -1, 0, INT64_MAX, "the most restarts");
  self->tolerance = options_real(job, "cns.tolerance", USUAL_TOLERANCE, 0, 1,
                                 "the fraction of sigma at which a search has converged");
  setup->ends_by_itself = self->restarts >= 0 && !self->noisy;
  declare_rest(job);
  return options_finish(job, "cns", err) &&
         memory_claim(setup->memory, 16.0 * (double)self->samples * (double)self->rollout.count,
                      "lower cns.samples or cns.rollouts", err);
}
