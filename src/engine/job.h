/* A job, checked and ready to run: its system, its algorithm and the options of every job. */
#ifndef ENGINE_JOB_H
#define ENGINE_JOB_H

#include "algorithm/algorithm.h"

/* What the user asked for. A job borrows all of it. */
typedef struct {
  const setting_list *given;
  const char *source;     /* the job file's name, for messages */
  const char *folder;     /* the job file's, absolute */
  const char *output;     /* absolute; a sweep's members share it */
  const char *run_folder; /* this one run's; NULL if it has none */
  bool fresh;             /* whether what that folder holds is about to be moved aside */
  bool is_swept;          /* whether it is one member of a [sweep] */
  archive *stored;        /* if not NULL, it stands for what that folder holds */
  size_t workers;         /* what parallel = "ranks" comes to in a new run */
  const void *start;      /* if not NULL, the values that the first field begins with */
} job_request;

typedef struct {
  int64_t generations; /* 0: no limit */
  double cost;         /* 0: no limit */
  double target;       /* NAN: none */
  double wall_time;    /* INFINITY: none */
  int64_t non_finite;  /* generations in a row without a finite score */
} stop_rules;

/* The children of a job's key. */
enum { KEY_START, KEY_ROUNDS, KEY_CHECKS, KEY_SUMMARY };

typedef struct {
  options options;
  setting_list began_with;
  const char *output;
  char *states_folder; /* NULL if the run has no folder */
  uint64_t key;
  stop_rules stop;
  double checkpoint_every;
  size_t history_rows, history_field_count;
  int *history_fields;
  int64_t summary_samples;
  bool has_own_samples; /* whether the job gives that number */
  bool always_share, keeps_evaluations;
  int64_t members_at_once; /* of a sweep; 0: as many as there are ranks */

  memory_budget memory;
  simulator *system;
  void *start;
  bool keeps_start;    /* whether the model does not make that, so that a checkpoint must hold it */
  char *opaque_source; /* the run from which an opaque start is to be taken, or NULL */
  constraint_list constraints;
  const algorithm *algorithm;
  algorithm_setup setup;
  void *search;    /* the algorithm's state */
  options renewed; /* owns the texts of a renewed search */
} job;

typedef simulator *system_opener(const simulator_request *request, error *err);

/* NULL on failure. The programs open a system with catalog_open. */
job *job_open(const job_request *request, system_opener *open_system, error *err);
void job_close(job *self);
/* Makes the search anew. If it `resumes`, that is as it is before a checkpoint is loaded, which
 * sets only what differs. Not for an algorithm with slots. On failure the old search stays. */
bool job_renew_search(job *self, bool resumes, error *err);
/* Adds what a checkpoint holds of the job itself. */
void job_save(const job *self, archive *store);
/* The round that a new run would begin with; empty if there is none. */
bool job_first_round(job *self, trial_round *round, error *err);
bool job_has_stop_rule(const job *self);
/* Of an evaluation's point; 0 if the algorithm has none. */
size_t job_dimension(const job *self);

#endif
