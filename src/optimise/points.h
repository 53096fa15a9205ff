/* A table of points, each with what is known of it. It serves for the points under way, the samples
 * that have arrived, and the archive, each of which has only the columns that it needs. */
#ifndef OPTIMISE_POINTS_H
#define OPTIMISE_POINTS_H

#include "optimise/settings.h"

#include <string.h>

/* Who asked for a point. Those from FROM_LOCAL on are the proposers. */
typedef enum {
  FROM_OPENING, /* the start, or the best point of start.evaluations */
  FROM_DUEL,    /* under noise, the answer and then its challenger */
  FROM_REPEAT,  /* a second score of a point, to look for noise */
  FROM_IMPORT,  /* a row of start.evaluations, which this run has not scored */
  FROM_LOCAL,
  FROM_ERRORS,
  FROM_LISTING,
  FROM_GLOBAL,
  FROM_SCAN,
  FROM_CNS,
  FROM_SURROGATE,
  FROM_INFILL,
  SOURCES
} point_source;

enum {
  POINT_NEW,      /* the model scores it */
  POINT_WAITING,  /* for the same point in another row */
  POINT_KNOWN,    /* from that row, or from the archive */
  POINT_REJECTED, /* by the system's `feasible` */
};

/* A bit for each column, in the order of the pointers below. */
enum {
  WITH_NUMBERS = 1 << 0,
  WITH_CHOICES = 1 << 1,
  WITH_NOISE = 1 << 2,
  WITH_VALUES = 1 << 3,
  WITH_LOSSES = 1 << 4,
  WITH_HALVES = 1 << 5,
  WITH_OUTPUTS = 1 << 6,
  WITH_RESIDUALS = 1 << 7,
  WITH_SOURCES = 1 << 8,
  WITH_TICKETS = 1 << 9,
  WITH_FATES = 1 << 10,
  WITH_SEARCHES = 1 << 11,
  WITH_GENERATIONS = 1 << 12,
  WITH_DIGESTS = 1 << 13,
  POINT_COLUMNS = 14,
  WITH_ALL = (1 << POINT_COLUMNS) - 1
};

typedef struct {
  const search_settings *settings;
  size_t count, capacity;
  size_t widths[POINT_COLUMNS]; /* values in a row; 0 for a column that is left out */
  int present;                  /* a bit for each column that may have any */
  union {
    char *columns[POINT_COLUMNS];
    struct {
      double *coordinates[FACTORS];
      double *noise;  /* that drew the numbers; it is never saved */
      char *values;   /* as the searched field holds them; read them through point_values */
      double *losses; /* infinite for a point that failed or was rejected */
      double *halves; /* the losses over its even and its odd rollouts; NAN if it had only one */
      double *outputs, *residuals;
      int64_t *sources, *tickets; /* a ticket is the proposer's own number for the point */
      int64_t *fates;
      int64_t *searches, *generations; /* how many of each had ended when it was proposed */
      uint64_t *digests;
    };
  };
} point_table;

/* Rows that follow one another. */
typedef struct {
  point_table *table;
  size_t first, count;
} point_rows;

void points_create(point_table *self, const search_settings *settings, int columns);
void points_destroy(point_table *self);
/* Adds new points without a loss, whose coordinates are for the caller to write. */
point_rows points_add(point_table *self, size_t count, point_source source);
/* Adds a new point with these values of the field, and returns its row. */
size_t points_add_values(point_table *self, const void *values, point_source source);
/* Copies those of the columns that both tables have. */
void points_copy(point_table *to, size_t row, const point_table *from, size_t source, int columns);
/* Adds a copy of a row, and returns its place. */
size_t points_append(point_table *to, const point_table *from, size_t source);
/* Removes the first so many rows. */
void points_drop(point_table *self, size_t count);
/* Gives each row room for so many residuals, which are NAN until they are known. */
void points_expect_residuals(point_table *self, size_t count);
/* Binds the columns as GROUP/COLUMN. The losses must be among them. */
void points_bind(point_table *self, archive *store, const char *group, int columns);

static inline size_t points_residual_count(const point_table *self) {
  return self->widths[__builtin_ctz(WITH_RESIDUALS)];
}

/* NULL if the point has none. */
static inline const double *point_residuals(const point_table *self, size_t row) {
  const double *first = self->residuals + row * points_residual_count(self);
  return row < self->count && points_residual_count(self) && !isnan(*first) ? first : NULL;
}

static inline double *point_coordinates(const point_table *self, int factor, size_t row) {
  return self->coordinates[factor] + row * self->widths[factor];
}

static inline void *point_values(const point_table *self, size_t row) {
  const search_space *space = &self->settings->space;
  return (space->plain ? self->columns[NUMBERS] : self->values) + row * space->field->bytes;
}

static inline bool point_has_values(const point_table *self, size_t row, const void *values) {
  return memcmp(point_values(self, row), values, self->settings->space.field->bytes) == 0;
}

/* Any objectives, those that are constrained, and then the one that shapes the ranking. */
static inline double *point_outputs(const point_table *self, size_t row) {
  return self->outputs + row * self->settings->outputs_told;
}

/* Whether it has a score, and a number for each of them. */
static inline bool point_has_outputs(const point_table *self, size_t row) {
  bool has_all = isfinite(self->losses[row]);
  for (size_t i = 0; has_all && i < self->settings->outputs_told; i++)
    has_all = isfinite(point_outputs(self, row)[i]);
  return has_all;
}

/* Writes a row's values from its coordinates. */
static inline void point_decode(const point_table *self, size_t row) {
  if (!self->settings->space.plain)
    space_decode(&self->settings->space, point_coordinates(self, NUMBERS, row),
                 point_coordinates(self, CHOICES, row), point_values(self, row));
}

/* What orders points across generations: see constraints_standing. */
static inline double point_standing(const point_table *self, size_t row) {
  const constraint_list *limits = self->settings->constraints;
  double loss = self->losses[row];
  return limits->count ? constraints_standing(limits, loss, point_outputs(self, row)) : loss;
}

#endif
