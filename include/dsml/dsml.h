/* dsml's searches as a library. The caller owns the loop:
 *
 *   dsml_search *search;
 *   dsml_create(&search, "system.dimension = 4\nstop.target = 1e-8\n[cns]", NULL);
 *   while (dsml_ask(search, &count, &points) == DSML_SUCCESS && count) {
 *     for (size_t i = 0; i < count; i++)
 *       scores[i] = f(points + 4 * i);
 *     dsml_tell(search, scores, count);
 *   }
 *   dsml_best(search, &point, &score);
 *   dsml_close(search);
 *
 * No function prints, exits, handles a signal, starts a thread or needs MPI. Different searches may
 * be used on different threads at once. The interface only grows: functions are added, and structs
 * gain members at the end. */
#ifndef DSML_DSML_H
#define DSML_DSML_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The version of this header. dsml_interface gives the library's, which is at least as high. */
#define DSML_INTERFACE 4

#define DSML_API __attribute__((visibility("default")))

/* What the functions of type int return, but for dsml_interface and dsml_is_large. */
enum {
  DSML_SUCCESS = 0,
  DSML_RUN_FAILED =
      1, /* the search cannot go on, and can only be closed; or a file was not written */
  DSML_BAD_INPUT = 2 /* a job, a file or an argument is at fault, and was not taken */
};

typedef struct dsml_search dsml_search;

/* All that one evaluation gave. Zero it, and set `size` to its sizeof. */
typedef struct {
  size_t size;
  double score; /* NAN if it failed; unused beside residuals */
  const double *residuals;
  size_t residual_count;
  const char *const *output_names; /* for [constraints] and the record; "cost" replaces 1 */
  const double *outputs;
  size_t output_count;
  double seconds; /* that it took, for the record */
  int used_seed;  /* whether it drew random numbers from its entry of dsml_seeds */
} dsml_evaluation;

DSML_API int dsml_interface(void);
/* The release, as MAJOR.MINOR.PATCH. */
DSML_API const char *dsml_version(void);
/* The cause of this thread's last failure. */
DSML_API const char *dsml_error(void);

/* `job` is the text of a job file with [cns] or [posterior], whose [system] names no model. With a
 * `folder` the run is kept there as dsml-train keeps it, and one that is there goes on. It may be
 * NULL. On failure *search is NULL. */
DSML_API int dsml_create(dsml_search **search, const char *job, const char *folder);
/* Frees a search, or NULL. One with a folder that has not ended is first saved as stopped. */
DSML_API int dsml_close(dsml_search *search);

/* The number of values in a point. A choice is its index, from 0. */
DSML_API size_t dsml_dimension(const dsml_search *search);
/* The batch of points to score, one after another; a count of 0 once the run has ended. Until all
 * of a batch is told, asking again gives the part that is not, as a new batch. The points last
 * until the batch has been told, or the next ask. */
DSML_API int dsml_ask(dsml_search *search, size_t *count, const double **points);
/* A seed for each point of the batch, for a model with randomness. Points that are to be compared
 * get the same one. */
DSML_API int dsml_seeds(dsml_search *search, const uint64_t **seeds);
/* The scores of the batch's first `count` points. */
DSML_API int dsml_tell(dsml_search *search, const double *scores, size_t count);
/* One point of the batch, by its place there. The order of telling changes no result. */
DSML_API int dsml_tell_one(dsml_search *search, size_t index, const dsml_evaluation *evaluation);

/* Since interface 3, for points too large to write in a job, or to hold a batch of. Their values
 * are floats if system.precision is "float32", and otherwise doubles. */
/* As dsml_create, for a search that begins at `start`, which is copied. */
DSML_API int dsml_create_at(dsml_search **search, const char *job, const char *folder,
                            const void *start);
/* As dsml_ask, but it makes no points. */
DSML_API int dsml_ask_count(dsml_search *search, size_t *count);
/* Writes one point of the batch that has not been told. */
DSML_API int dsml_point(dsml_search *search, size_t index, void *values);
/* Since interface 4. Whether cns.family would be "isotropic", which needs these functions, for a
 * job that is kept in `folder` and has `start` for its cns.mean; either may be NULL. `traits` are
 * flags for what no job says. If it gives 1, name that family in the job. A bad job gives 0. */
enum { DSML_TAKES_SEEDS = 1, DSML_IS_NETWORK = 2 };
DSML_API int dsml_is_large(const char *job, const char *folder, const void *start, int traits);

/* Since interface 2. Shows other nodes that the search still holds its folder, and flushes what has
 * been told to the disk. Telling does both, but a folder that is silent for 15 s may be taken over,
 * so call this every second or so during a longer evaluation. It alone may be called from a second
 * thread at any time before dsml_close, and it leaves valid what other calls gave. Without a
 * folder, or once the run has ended, it does nothing. */
DSML_API int dsml_keep_alive(dsml_search *search);
/* Calls that every second until the file `descriptor`, such as a pipe, can be read. It is for a
 * thread that must not wait for an interpreter's lock. Gives the last call's status. */
DSML_API int dsml_keep_alive_until(dsml_search *search, int descriptor);

/* What these give lasts until the next call on the search. */
/* The answer so far, and its score; NAN before there is one. */
DSML_API int dsml_best(dsml_search *search, const double **point, double *score);
/* The JSON of summary.json, whose stop_reason is null while the run goes on. One that has
 * ended without an answer to trust has the cause under `failure`. */
DSML_API int dsml_summary(dsml_search *search, const char **json);
/* The job with every default, as TOML. */
DSML_API int dsml_job(dsml_search *search, const char **toml);

/* Replaces a file with a checkpoint of the search, which holds a batch that is partly told too. */
DSML_API int dsml_save(dsml_search *search, const char *path);
/* A search that goes on from such a file with the same bits. It has no folder. */
DSML_API int dsml_load(dsml_search **search, const char *path);

/* Since interface 2. The evaluations of any run, as `dsml export --evaluations` lists them. */
typedef struct {
  const char *name;
  char type;          /* 'f' for double, 'i' for int64_t, 'S' for text that is padded with NULs */
  size_t width;       /* bytes of a text, or numbers of an array such as `x`; otherwise 0 */
  const void *values; /* one row after another */
} dsml_column;

typedef struct {
  size_t rows, column_count;
  const dsml_column *columns;
  const char *warning; /* NULL unless rows are known to be missing */
} dsml_table;

/* `folder` is a run's, or its checkpoint. The run may still be going, and is not changed. On
 * failure *table is NULL. */
DSML_API int dsml_read_evaluations(dsml_table **table, const char *folder);
/* Since interface 2. With [objectives], the front so far, as `dsml export --front` lists it. Tell
 * each objective as an output, with the score 0. dsml_best then gives the front's balanced point.
 */
DSML_API int dsml_front(dsml_search *search, dsml_table **table);
/* Frees a table, or NULL. */
DSML_API void dsml_free_table(dsml_table *table);

#ifdef __cplusplus
}
#endif

#endif
