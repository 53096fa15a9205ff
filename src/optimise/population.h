/* A generation's samples, and the trial that scores them. Nothing here is saved: it all follows
 * from the distribution and a key. */
#ifndef OPTIMISE_POPULATION_H
#define OPTIMISE_POPULATION_H

#include "optimise/distribution.h"

/* Rows that a trial may have besides its samples. */
enum { EXTRA_ROWS = 2 };

typedef struct {
  const cns_settings *settings;
  size_t count, capacity;
  /* These have a spare row after the samples, for a point that is scored and not learnt from. */
  batch samples[FACTORS];
  double *losses;  /* per sample; infinite if it failed or is not feasible */
  double *outputs; /* per sample, those that are constrained */
  /* The samples to score: after a draw, those that are feasible. */
  size_t *listed, listed_count;
  /* Of the last draw. The surrogate asks for one generation several times. */
  uint64_t key;
  size_t *feasible, feasible_count;
  bool is_drawn;
  bool lists_start;
  size_t side_count; /* side searches, whose samples come last */

  trial trial; /* a row for each listed sample, then the extra rows */
  char *values;
  double *sums;
  int64_t *lengths;
  size_t cell_capacity, column_capacity;
  void *state; /* for asking about constraints */
  bool failed; /* whether the system has, when asked; nothing is feasible from then on */
  error failure;
} population;

double population_bytes(const cns_settings *settings, double samples, double rollouts);
void population_create(population *self, const cns_settings *settings);
void population_destroy(population *self);

/* Makes room for a generation, of which no sample is listed yet. */
void population_begin(population *self, size_t count);
/* Draws again, a bounded number of times, in place of samples that break the constraints. */
void population_draw(population *self, const distribution *source, uint64_t key, size_t count);
/* The same for some of the samples of a generation that has begun. */
void population_draw_part(population *self, const distribution *source, uint64_t key, size_t first,
                          size_t count);
/* The same for a generation that is under way, without asking about constraints again. */
void population_redraw(population *self, const distribution *source, uint64_t key, size_t count);
/* Leaves out all but the first so many samples. */
void population_keep(population *self, size_t count);
/* Lists a sample that the caller has written, if it is feasible. */
void population_list(population *self, size_t sample);
/* Makes the last listed sample a copy of the one before it. */
void population_repeat_last(population *self);
/* Lists the spare sample first, as the job's start, if that is feasible. */
void population_list_start(population *self);
/* A view of the samples from `first` on. */
batch population_part(const population *self, int factor, size_t first, size_t count);
bool population_allows(population *self, const double *numbers, const double *choices);
bool population_allows_values(population *self, const void *values);

/* Sets up the trial. The caller fills in the extra rows. */
void population_plan(population *self, uint64_t key, size_t rollouts, size_t extra_rows);
void *population_row(const population *self, size_t row);
/* A row's mean loss over every `stride`th rollout from `first`; infinite unless it is finite. */
double population_loss(const population *self, size_t row, size_t first, size_t stride);
/* Writes a row's constrained outputs, as their means over its rollouts. */
void population_read_outputs(const population *self, size_t row, double *outputs);

static inline double *population_outputs(const population *self, size_t sample) {
  return self->outputs + sample * self->settings->constraints->output_count;
}

/* What orders samples across generations; without constraints, the loss. */
static inline double population_standing(const population *self, size_t sample) {
  const constraint_list *limits = self->settings->constraints;
  double loss = self->losses[sample];
  return limits->count ? constraints_standing(limits, loss, population_outputs(self, sample))
                       : loss;
}

#endif
