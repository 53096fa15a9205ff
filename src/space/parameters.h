/* The job's named parameters: [parameters.NAME]. Systems see their names and kinds, and a search
 * sees all of it. */
#ifndef SPACE_PARAMETERS_H
#define SPACE_PARAMETERS_H

#include "base/archive.h"
#include "base/options.h"
#include "base/text.h"

#include <dsml/system.h>

/* As a job writes them. The first three are those of dsml_kind. */
#define NUMBER_KINDS "real|log|integer|log-integer|periodic"
enum { KIND_LOG_INTEGER = DSML_INTEGER + 1, KIND_PERIODIC, KIND_CATEGORICAL };

#define WHEN_ADVICE                                                                                \
  "it is written as when = { method = \"sgd\" }, in the table of one parameter. A name with the "  \
  "word when needs quotes, as in \"rate.when\" = 1"

/* That a parameter has one of some choices. */
typedef struct {
  size_t position, count; /* with a count of 0, it is held still at a value that never meets it */
  bool *allows;           /* per choice */
} condition;

typedef struct {
  dsml_parameter public;
  double start, spread; /* NAN where the job leaves them open; a choice starts at its index */
  double lower, upper;  /* infinite where the job leaves them open */
  double step;          /* 0 if there is none */
  double value;         /* at which it is held, or NAN; equal bounds and no spread hold it too */
  bool is_log;          /* whether it is searched on a log scale, be it whole or not */
  bool is_periodic, has_when;
  bool has_prior;        /* a named one, which families.h reads */
  condition *conditions; /* its own, and those of all that it depends on */
  size_t condition_count;
} parameter;

typedef struct {
  parameter *items;
  const dsml_parameter **views; /* of the items, as a system sees them */
  size_t count;
} parameter_list;

/* A number of which nothing is known but its place in NUMBER_KINDS. */
parameter parameter_of_kind(int kind);
/* Bad values are left in `job`, which must outlive the list. */
void parameters_read(parameter_list *self, options *job);
void parameters_destroy(parameter_list *self);

static inline bool parameter_is_held(const parameter *self) {
  return !isnan(self->value) || self->lower == self->upper || self->spread == 0;
}

/* A periodic parameter's value from lower to just below upper; any other's as it is. */
double parameter_wrap(const parameter *self, double value);

/* Whether it matters at these values of all the parameters. */
static inline bool parameter_is_active(const parameter *self, dsml_type type, const void *values) {
  for (size_t i = 0; i < self->condition_count; i++) {
    const condition *own = &self->conditions[i];
    double choice = type_read(type, values, own->position);
    if (!(choice >= 0 && choice < (double)own->count && own->allows[(size_t)choice]))
      return false;
  }
  return true;
}

static inline bool parameter_is_never_active(const parameter *self) {
  for (size_t i = 0; i < self->condition_count; i++)
    if (!self->conditions[i].count)
      return true;
  return false;
}

/* The choice that a value stands for, or NULL. */
static inline const char *parameter_choice(const dsml_parameter *named, double value) {
  return value >= 0 && value < (double)named->choice_count ? named->choices[(size_t)value] : NULL;
}

/* For a model that sees only a point of doubles, which `holder` names: an index may be mistaken
 * there for the number or flag that it stands for. */
void parameters_warn_of_indices(const dsml_parameter *const *list, size_t count, options *job,
                                const char *holder);

/* The index of the choice with this text, or else choice_count. */
size_t parameter_find_choice(const dsml_parameter *named, const char *text);
/* The value of a parameter without choices, with all its digits and in its type. */
short_text parameter_number_text(const dsml_parameter *named, double value);

#endif
