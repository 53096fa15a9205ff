/* What the engine knows of an algorithm. It repeats: ask for a round of trials, have them run on
 * any ranks, tell the results. All of these entries run on rank 0. */
#ifndef ALGORITHM_ALGORITHM_H
#define ALGORITHM_ALGORITHM_H

#include "base/stop_reason.h"
#include "model/trial.h"
#include "space/constraints.h"

enum { MAX_HISTORY_COLUMNS = 16 };
#define NO_SLOT SIZE_MAX

/* What create receives; all of it outlives the algorithm. */
typedef struct {
  const simulator *system;
  options *job;
  memory_budget *memory;
  const void *start; /* the starting state */
  bool resumes;      /* whether bind is about to load a checkpoint */
  uint64_t seed;     /* the job's, for randomness that belongs to no round */
  size_t parallel;   /* how many pieces of work to keep going at once; 0 if the job does not say */
  double budget;     /* stop.cost, or 0 */
  const constraint_list *constraints;
  bool is_costly; /* whether the model is the user's own; create may know better */
  /* The engine keeps these up to date: the run's cost, with the round that is being told, and the
   * mean cost of a score. */
  double spent, score_cost;
  size_t residual_count; /* the same, once a score with residuals has succeeded */
  size_t observations;   /* those of them that have not always been 0 */

  /* Create sets these. The columns join generation, cost and the score in /history. */
  const char *columns[MAX_HISTORY_COLUMNS];
  size_t column_count;
  bool ends_by_itself; /* whether it should finish without a stop rule */
  bool may_decline; /* whether it can lose its start, and its scores compare across generations */
  /* The field that holds the named parameters, and the one that an evaluation's point fills; -1
   * unless set. */
  int parameter_field, point_field;
  /* Its trials are told the constrained outputs, and after them this one unless it is NULL. */
  const char *shaping;
  /* An algorithm without a barrier has slots in place of rounds: trials of one cell each, or of no
   * rows, which change only in `arrive`, `bind` and `create`. */
  trial_round slots;
} algorithm_setup;

static inline size_t outputs_told(const algorithm_setup *setup) {
  return setup->constraints->output_count + (setup->shaping != NULL);
}

/* What a round or an arrival came to; zeroed beforehand. Scores keep the system's own sign. An
 * arrival sets `best`, `exact` and `non_finite` whether or not it ends a generation. */
typedef struct {
  bool generation;    /* whether it ended a generation; the rest matters only if so */
  bool is_whole;      /* whether a run may stop here all the same; `exact` then counts too */
  double score;       /* for the history: an estimate that selection has not biased */
  double best;        /* the best candidate's, luck included; NAN if none was finite */
  bool exact;         /* whether `score` is the answer's own, with no noise */
  int64_t non_finite; /* candidates whose score was not finite */
  double columns[MAX_HISTORY_COLUMNS];
  const void *state;    /* for the history, if that is not to follow the answer */
  const error *failure; /* of a call of the system; the algorithm's state is then of no use */
} outcome;

/* How the answer is measured afresh. As given to the algorithm, it is one score of the state. */
typedef struct {
  int64_t length, scores; /* of each rollout, as in a trial */
  bool known;             /* set with the next two where running the answer would say nothing */
  double mean, standard_error;
  /* Set with `mean` if the answer's own score is on record, with no sign of noise. */
  bool recorded;
  const double *outputs; /* those that are constrained, if they are on record */
  /* Set if the run's last answer is to be the better of two states, by so many scores of each. */
  const void *contenders[2];
  int64_t contest_scores;
} answer_scoring;

/* One value's posterior. 95% of it lies from `lower` to `upper`. */
typedef struct {
  double median, lower, upper, mean, deviation;
} credible_interval;

typedef struct {
  const credible_interval *intervals; /* one for each value of the point's field, or NULL */
  double log_evidence, log_evidence_error, effective_samples; /* all 0 without samples */
  const credible_interval *noise; /* a residual's deviation, if that was inferred */
  double precision; /* in deviations, if the samples come from a model of the loss; else 0 */
} posterior_summary;

/* The points that no other beats in every objective, in the order of the first. */
typedef struct {
  size_t rows, balanced;
  char *values;             /* of the point's field */
  double *outputs, *errors; /* those that are told; their standard errors are NAN without repeats */
  int64_t *repeats;         /* under noise, the fresh scores that the outputs are the mean of */
} front_view;

typedef struct algorithm {
  const char *table;     /* the job's table that selects it and holds its options */
  const char *width_key; /* the key that overrules `parallel`, if any */
  bool takes_constraints;
  bool takes_any_parameter;        /* whether it serves periodic ones, and those with `when` */
  bool judges_failures;            /* whether its own doubts say when failed scores matter */
  bool takes_evaluations;          /* whether it reads start.evaluations */
  bool takes_totals, takes_opaque; /* whether it serves a system with those, or such a state */
  system_needs needs;
  bool needs_steps;     /* whether it selects among copies of a state that noise has driven apart */
  bool asks_for_points; /* whether its rounds are points to score, as the library's caller can */
  bool answers_with_best; /* whether any point that scores better is a better answer */
  bool keeps_evaluations; /* whether their rows are part of its result, however cheap they are */
  const char *slots_key;  /* the key that gives it slots, if any */
  const char *stream_key; /* that of a file which is meant to grow between starts, if any */

  /* Reads the options. On failure, a bad option included, returns NULL with a whole message. */
  void *(*create)(algorithm_setup *setup, error *err);
  void (*destroy)(void *self);
  /* Lists everything that must survive a restart, apart from the answer, which the engine stores
   * as /state. When loading, `answer` is that state; otherwise it is NULL. */
  void (*bind)(void *self, archive *store, const void *answer);

  /* All of a round's randomness descends from `key`. Asking changes nothing that bind lists: a
   * checkpoint may be written while the round runs, and the round asked for again. */
  bool (*ask)(void *self, uint64_t key, trial_round *round, error *err);
  void (*tell)(void *self, uint64_t key, const trial_round *round, outcome *result);
  /* With slots, these two stand for those. A slot that can go on without an evaluation is settled,
   * and arrives before any other; NO_SLOT if there is none. An arrival renews its own slot's trial.
   */
  size_t (*settled_slot)(void *self);
  void (*arrive)(void *self, size_t slot, outcome *result);
  /* The answer so far, as a state. It changes only in tell, arrive and choose. */
  const void *(*answer)(void *self);

  /* The rest are optional. */
  /* Another algorithm that takes this job in its place, or NULL. */
  const struct algorithm *(*substitute)(const simulator *system, const options *job);
  /* The state that the search goes on from, where the answer may lag behind that. */
  const void *(*parent)(void *self);
  /* Refuses a system.dimension that is sure to be too large, before the system is set up. */
  bool (*admits)(options *job, double dimension, memory_budget memory, error *err);
  /* Why there is nothing more to ask, or STOP_NONE. */
  stop_reason (*finished)(void *self);
  void (*scoring)(void *self, answer_scoring *scoring);
  /* Makes one of the contenders the answer, until the run goes on. The search is not changed. True
   * if the last checkpoint has the other. */
  bool (*choose)(void *self, int contender);
  /* Points that failed are to be scored again, if the search comes to them. */
  void (*retry_failures)(void *self);
  /* Writes files of its own into the run's folder, whenever the run ends or stops. */
  bool (*write)(void *self, const char *folder, error *err);
  /* Those of a fit's answer, one for each value of the point's field and NAN where there is none.
   * NULL if they are not known. */
  const double *(*standard_errors)(void *self);
  posterior_summary (*summarise)(void *self);
  /* With [objectives]. It lasts until the algorithm is told more. */
  const front_view *(*front)(void *self);
  /* Why the result may not be used if the run ends now, for the caller to free; or NULL. The run
   * then fails, with all that it has stored. */
  char *(*refusal)(void *self);
  /* Extends *text with a line for each thing that leaves the answer in doubt, as it stands now. */
  void (*doubts)(void *self, char **text);
  /* Extends *text with lines of advice for a dry run in which this many ranks take pieces. */
  void (*advise)(void *self, int working, char **text);
} algorithm;

extern const algorithm cns_algorithm, dsml_algorithm, inference_algorithm, posterior_algorithm;

#endif
