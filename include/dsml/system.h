/* The dsml plug-in interface, version 1. There is nothing to link.
 *
 * A plug-in is a shared library that exports one table:
 *
 *   DSML_EXPORT const dsml_system dsml_system_v1 = {
 *       .size = sizeof(dsml_system), .name = "mine", .setup = setup, .step = step, .score = score};
 *
 * Three rules make a run reproducible: the model is read-only after setup, everything that evolves
 * lives in fields, and all randomness comes from the call.
 *
 * Structs start with their size and only grow at the end, so a compiled plug-in keeps working. */
#ifndef DSML_SYSTEM_H
#define DSML_SYSTEM_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define DSML_EXPORT extern "C" __attribute__((visibility("default")))
extern "C" {
#else
#define DSML_EXPORT __attribute__((visibility("default")))
#endif

/* Compiles a function once per instruction set; the loader picks the best that the CPU has. */
#ifndef DSML_SIMD
#if !defined(__x86_64__) || !defined(__GLIBC__) || defined(__clang__)
#define DSML_SIMD
#elif __GNUC__ >= 12
#define DSML_SIMD __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define DSML_SIMD __attribute__((target_clones("avx512f", "avx2", "default")))
#endif
#endif

/* Every callback returns DSML_OK, or the value of fail() to end the run. A score that is not
 * finite is no error: that candidate loses, and is counted. */
enum { DSML_OK = 0, DSML_FAILED = 1 };

/* With lanes, the stride is a multiple of this. A system may compute on the lanes up to the next
 * multiple; they hold arbitrary values and nothing reads them. */
enum { DSML_LANE_BLOCK = 16 };

enum { DSML_MAX_RANK = 8 };

typedef enum { DSML_F64, DSML_F32, DSML_I64, DSML_I32, DSML_U8 } dsml_type;

typedef enum { DSML_REWARD, DSML_LOSS } dsml_sense;

typedef enum { DSML_REAL, DSML_LOG, DSML_INTEGER, DSML_CATEGORICAL } dsml_kind;

typedef enum {
  DSML_CHOICE_TEXT,
  DSML_CHOICE_FLAG,
  DSML_CHOICE_INTEGER,
  DSML_CHOICE_REAL
} dsml_choice_type;

/* One of the job's [parameters.NAME]. Its value reaches the system as a double in the user's own
 * coordinates; that of a categorical parameter is the index of the choice. A log-integer is of the
 * kind DSML_INTEGER. A text that is held still is a categorical with one choice, and a flag that is
 * held still is one with the choices false and true. A periodic parameter is of the kind DSML_REAL.
 * One whose `when` is not met has its starting value, which must not affect the score. */
typedef struct dsml_parameter {
  size_t size;
  const char *name;
  dsml_kind kind;
  size_t choice_count;
  const char *const *choices; /* as text, whatever their type */
  /* If `size` reaches them: each choice's type, and its number. A flag is 0 or 1, a text NAN. */
  const dsml_choice_type *choice_types;
  const double *choice_numbers;
} dsml_parameter;

/* What setup receives. Pointers that the host returns stay valid until teardown. */
typedef struct dsml_setup dsml_setup;
struct dsml_setup {
  size_t size;

  /* Each declares a key of [system] and returns its value. After a bad value the host ends the run
   * with a message; until then they return something in range, or "". A fallback of NAN (real) or
   * NULL (text, path) makes the key required. */
  double (*real)(dsml_setup *, const char *key, double fallback, double min, double max,
                 const char *help);
  int64_t (*integer)(dsml_setup *, const char *key, int64_t fallback, int64_t min, int64_t max,
                     const char *help);
  int (*flag)(dsml_setup *, const char *key, int fallback, const char *help);
  const char *(*text)(dsml_setup *, const char *key, const char *fallback, const char *help);
  /* An existing file, relative to the job file; returned absolute. "" stays "". */
  const char *(*path)(dsml_setup *, const char *key, const char *fallback, const char *help);
  /* The index of one of `choices`, written "a|b|c". The first is the default. */
  int (*choice)(dsml_setup *, const char *key, const char *choices, const char *help);
  /* Lists, empty by default. A single value counts as a list of one. */
  const double *(*reals)(dsml_setup *, const char *key, size_t *count, const char *help);
  const char *const *(*texts)(dsml_setup *, const char *key, size_t *count, const char *help);

  /* Declares a part of the state, zero at first, and returns its index in dsml_call.fields: 0, 1,
   * 2 in order of declaration. A scalar has rank 0 and no shape. */
  int (*field)(dsml_setup *, const char *name, dsml_type type, int rank, const size_t *shape,
               const char *help);
  /* Zeroed memory that the host frees after teardown. NULL, after which setup returns
   * DSML_FAILED, if the job's memory does not allow it. */
  void *(*allocate)(dsml_setup *, size_t bytes);
  /* Records a message, formatted as by printf, and returns DSML_FAILED. */
  int (*fail)(dsml_setup *, const char *format, ...);
  /* Nonzero once an option was missing or bad, and under `dsml systems`. Ask after declaring the
   * options and before costly work such as loading data; if so, return DSML_OK at once. */
  int (*declare_only)(dsml_setup *);

  const char *job_folder;    /* absolute */
  const char *output_folder; /* absolute; for files worth keeping. May not exist yet. */
  size_t parameter_count;
  const dsml_parameter *const *parameters;

  /* Setup may set these. */
  void *model;          /* handed to every call */
  dsml_sense sense;     /* DSML_REWARD unless set */
  size_t lanes;         /* the most trajectories a call accepts; 0 is one, as plain arrays */
  size_t scratch_bytes; /* working memory for calls */
  int64_t max_steps;    /* the most steps that one call of advance is asked for; 64 unless set */
  int is_objective;     /* nonzero disowns the table's step, for a table that serves both kinds */

  /* If `size` reaches it: declares the field "totals", of `count` doubles, and returns its index.
   * A score adds to number i with an output named "totals[i]". CNS sums these after each
   * generation, so all of the next one's calls see the same totals, on any rank. */
  int (*totals)(dsml_setup *, size_t count);
  /* If `size` reaches it, setup may set this in an objective whose score calls call->residuals. Its
   * sense is then DSML_LOSS. */
  int has_residuals;
  /* If `size` reaches it, setup may set this where advance reads call->shared_normals: the number
   * of normals, at most 512, that a step and its score draw. They must draw nothing else. */
  size_t step_normals;
};

/* What the other callbacks receive. Value i of lane l of a field is at x[i * stride + l]. Without
 * lanes, lanes and stride are both 1. */
typedef struct dsml_call dsml_call;
struct dsml_call {
  size_t size;
  const void *model;
  void *const *fields;
  size_t lanes;
  size_t stride;
  double *score; /* one per lane */
  void *scratch; /* 64-byte aligned; what it holds from an earlier call must not matter */

  /* The next `count` values of each lane's stream, laid out like a field and valid until the next
   * draw of the same kind. How draws are grouped does not change the values. With lanes, the
   * number drawn must not depend on the state. */
  const double *(*normals)(dsml_call *, size_t count);
  const double *(*uniforms)(dsml_call *, size_t count); /* in (0, 1), 52 bits */
  /* One value per lane, to seed a simulator's own generator afresh in each call. */
  const uint64_t *(*seeds)(dsml_call *);
  /* Records a message, formatted as by printf, and returns DSML_FAILED. */
  int (*fail)(dsml_call *, const char *format, ...);
  /* In report, adds a figure to the run's summary. In score, and in an advance that scores, it adds
   * a further output of that score: with lanes, call it once per lane, in their order. An output
   * named "cost" is what the score really cost, in place of 1. */
  void (*metric)(dsml_call *, const char *name, double value);
  /* Every draw sets this, which tells the host that scores may be noisy. A system that drew only
   * in case of need may put back the earlier value. */
  int drew;
  /* For score, if setup set has_residuals: takes `count` residuals per lane, laid out like a field,
   * and writes the sum of their squares to call->score. The count is the same in every call. */
  void (*residuals)(dsml_call *, const double *values, size_t count);
  /* Only for an advance that scores, and if setup set step_normals. Unless NULL, all lanes have the
   * same noise, and this is it as a plain list, in place of a call of normals. `steps` may then
   * pass max_steps. */
  const double *shared_normals;
};

typedef struct dsml_system {
  size_t size;
  const char *name;
  const char *help;

  /* Required. Declares options and fields, and builds the model. Runs on every rank. */
  int (*setup)(dsml_setup *);
  /* Required. Writes call->score, and leaves the fields as they are. */
  int (*score)(dsml_call *);
  /* Advances the fields by one step. A system without it is an objective. */
  int (*step)(dsml_call *);
  /* Fills the starting state. */
  int (*init)(dsml_call *);
  /* Runs if setup set a model, even when setup then failed. */
  void (*teardown)(void *model);
  /* A faster way to the same bits as `steps` calls of step. Unless call->score is NULL, it also
   * scores after each step and adds that to call->score. */
  int (*advance)(dsml_call *, int64_t steps);
  /* Writes to call->score 1 where the state meets the constraints, 0 elsewhere. CNS draws again
   * in place of a rejected sample. Runs on rank 0 and costs nothing, so keep it cheap. */
  int (*feasible)(dsml_call *);
  /* Calls call->metric for figures about the final answer, which is lane 0. */
  int (*report)(dsml_call *);
  /* For [posterior]: writes to call->score a term to add to the log of the parameters' own priors,
   * or -INFINITY. Like feasible it runs on rank 0 and costs nothing. */
  int (*log_prior)(dsml_call *);
} dsml_system;

/* Shorthands for systems without lanes. */
static inline double dsml_normal(dsml_call *call) {
  return *call->normals(call, 1);
}

static inline double dsml_uniform(dsml_call *call) {
  return *call->uniforms(call, 1);
}

#ifdef __cplusplus
}
#endif

#endif
