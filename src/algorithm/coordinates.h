/* What a job says of each value of the searched field: its own table under [parameters] where it
 * has one, and the keys of the algorithm's table for what that leaves open. */
#ifndef ALGORITHM_COORDINATES_H
#define ALGORITHM_COORDINATES_H

#include "model/simulator.h"

typedef struct {
  const char *key;
  const setting_value *items;
  size_t count;
  bool is_used;
} number_list;

typedef struct {
  options *job;
  const field *part;
  const parameter_list *named;
  int kind;
  const char *kind_key;
  bool continues;       /* whether the starting state is another run's answer */
  bool takes_that_over; /* whether any coordinate begins there */
  number_list mean, sigma, lower, upper;
} coordinates;

/* Bad values are left in the job, here and below. */
void coordinates_read(coordinates *self, options *job, const char *table, const field *part,
                      const parameter_list *named);
/* `present` is what the starting state holds, or NAN. An integer has a step, and `value` is set if
 * the coordinate is held still at a value that the job gives. */
parameter coordinates_describe(coordinates *self, size_t position, double present);
/* `word` is the key of the parameter's table that is at fault, and `key` the algorithm's. */
void coordinates_reject(const coordinates *self, size_t position, const char *word, const char *key,
                        const char *fault);
/* Once all have been described. */
void coordinates_warn_of_unused(const coordinates *self);

#endif
