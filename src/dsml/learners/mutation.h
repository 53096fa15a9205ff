/* Mutating the job's parameters. A number moves up or down by its step, on its own scale. The step
 * grows while winners keep moving one way, and shrinks when they turn, as in Riedmiller and Braun's
 * Rprop (1993). Mutants come in mirrored pairs. A fixed value differs only among the first. */
#ifndef DSML_LEARNERS_MUTATION_H
#define DSML_LEARNERS_MUTATION_H

#include "model/lineage.h"

/* For a system that has no such parameters, it does nothing. */
typedef struct {
  const simulator *system;
  size_t count;
  double *steps, *last_moves, *first_steps;
} mutation;

void mutation_create(mutation *self, const simulator *system, const void *start);
void mutation_destroy(mutation *self);
void mutation_bind(mutation *self, archive *store, const char *group);
void mutation_reset(mutation *self);
/* Doubles the steps, for when all mutants have failed. */
void mutation_widen(mutation *self);
/* Makes each step at least this share of what it was at first. */
void mutation_lengthen(mutation *self, double share);

/* Whether any value can change along a line, and whether lines can differ in one that cannot. */
bool mutation_has_free(const mutation *self);
bool mutation_has_fixed(const mutation *self);
bool mutation_is_built_alike(const mutation *self, const double *one, const double *other);
/* Copies the values that can change. */
void mutation_impose(const mutation *self, double *to, const double *from);

/* Changes the values of mutant `row` of `rows`. One without a partner keeps them. */
void mutation_move(const mutation *self, uint64_t key, size_t row, size_t rows, double *values);
/* The same for one of a pair, by half a step: whole ones would put many replicas far from the best
 * value. mutation_follow gives the value after the whole step. */
void mutation_probe(const mutation *self, uint64_t key, size_t row, double *values);
double mutation_follow(const mutation *self, size_t index, double from, double probed);
/* The first mutants, as a Latin hypercube: over a parameter's range, or if it has a start or no
 * range, within 4 × `width` first steps of `centre`. The rows lie `spacing` bytes apart. */
void mutation_spread(const mutation *self, uint64_t key, const double *centre, double width,
                     size_t rows, double *values, size_t spacing);
/* Whether values of such a spread lie at its edge, with room beyond. */
bool mutation_is_at_edge(const mutation *self, const double *centre, double width,
                         const double *values);
/* A mutant with the values `to` has replaced one with `from`. */
void mutation_adapt(mutation *self, const double *from, const double *to);

#endif
