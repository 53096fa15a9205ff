/* The functions of <dsml/dsml.h>. Each checks its arguments, and shields the engine from the host:
 * from its locale, from other threads in HDF5, and from ending the process for lack of memory. */
#include "base/files.h"
#include "base/text.h"
#include "format/hdf5.h"
#include "library/large.h"
#include "library/loop.h"
#include "store/front_table.h"
#include "upgrade/upgrade.h"

#include <locale.h>
#include <poll.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TOLD "library/told"

static _Thread_local error last_error;
static _Thread_local jmp_buf *way_out;
static pthread_mutex_t files = PTHREAD_MUTEX_INITIALIZER;
static locale_t plain_locale;

static void leave_call(double bytes) {
  error_set(&last_error, STATUS_FAILED, "out of memory, asking for %.3g bytes", bytes);
  longjmp(*way_out, 1);
}

static void take_files(void) {
  pthread_mutex_lock(&files);
}

static void release_files(void) {
  pthread_mutex_unlock(&files);
}

__attribute__((constructor)) static void prepare(void) {
  memory_exhausted = leave_call;
  plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  pthread_atfork(take_files, release_files, release_files);
}

typedef struct {
  dsml_search *search;
  const void *in, *more, *start;
  void *out;
  size_t number;
} arguments;

typedef bool action(arguments *call, error *err);

static int shielded(action *act, arguments *call) {
  jmp_buf here;
  locale_t hosts = uselocale(plain_locale);
  way_out = &here;
  volatile bool ok = false;
  if (!setjmp(here))
    ok = act(call, &last_error);
  else
    call->search = NULL; /* what it holds may be half made, so it is never touched again */
  way_out = NULL;
  uselocale(hosts);
  return ok ? DSML_SUCCESS : last_error.status == STATUS_USAGE ? DSML_BAD_INPUT : DSML_RUN_FAILED;
}

static int refuse(exit_status status, const char *message) {
  error_set(&last_error, status, "%s", message);
  return status == STATUS_USAGE ? DSML_BAD_INPUT : DSML_RUN_FAILED;
}

#define NULL_ARGUMENT "an argument is NULL"

/* The search's turn is taken last, so that waiting for another search stops no heartbeat. */
static int take_turn(action *act, arguments call, bool uses_files) {
  dsml_search *search = call.search;
  if (uses_files)
    take_files();
  if (search->folder)
    pthread_mutex_lock(&search->turn);
  int status = search->is_broken
                   ? refuse(STATUS_FAILED, "the search has failed, and can only be closed")
                   : shielded(act, &call);
  if (!call.search)
    search->is_broken = search->is_lost = true;
  if (search->folder)
    pthread_mutex_unlock(&search->turn);
  if (uses_files)
    release_files();
  return status;
}

static int on_search(action *act, arguments call, bool has_arguments, bool uses_files) {
  return call.search && has_arguments ? take_turn(act, call, uses_files || call.search->folder)
                                      : refuse(STATUS_USAGE, NULL_ARGUMENT);
}

/* For a call that makes or frees its search. */
static int on_files(action *act, arguments *call) {
  take_files();
  int status = shielded(act, call);
  release_files();
  return status;
}

int dsml_interface(void) {
  return DSML_INTERFACE;
}

const char *dsml_version(void) {
  return DSML_VERSION;
}

const char *dsml_error(void) {
  return last_error.message;
}

static bool discard(arguments *call, error *err) {
  loop_destroy(call->search);
  free(call->search);
  call->search = NULL;
  return true;
}

static bool create(arguments *call, error *err) {
  if (call->more && !*(const char *)call->more)
    return FAIL(err, STATUS_USAGE, "the folder's name is empty; for a run without one, give NULL");
  dsml_search *self = call->search = allocate(1, sizeof *self);
  self->text = text_copy(call->in);
  pthread_mutex_init(&self->turn, NULL);
  self->job_folder = path_absolute(".");
  self->folder = call->more ? path_absolute(call->more) : NULL;
  return loop_open(self, NULL, call->start, err) || !discard(call, err);
}

static bool load(arguments *call, error *err) {
  archive stored = {0};
  bool ok = upgrade_read(call->in, "", &stored, err);
  const char *text = archive_text(&stored, "given_job"),
             *folder = archive_text(&stored, "job_folder");
  const array *told = archive_find(&stored, TOLD);
  if (ok && text && folder && told) {
    dsml_search *self = call->search = allocate(1, sizeof *self);
    self->text = text_copy(text);
    self->job_folder = text_copy(folder);
    bytes_append(&self->told, told->data, shape_count(told->rank, told->shape));
    ok = loop_open(self, &stored, NULL, err) || !discard(call, err);
  } else if (ok) {
    ok = FAIL(err, STATUS_USAGE,
              "%s was not written by dsml_save; a run's folder goes to dsml_create",
              (const char *)call->in);
  }
  archive_destroy(&stored);
  err->status = STATUS_USAGE;
  return ok;
}

static int open_search(action *act, dsml_search **search, arguments call) {
  int status = search && call.in ? on_files(act, &call) : refuse(STATUS_USAGE, NULL_ARGUMENT);
  if (search)
    *search = call.search;
  return status;
}

int dsml_create(dsml_search **search, const char *job_text, const char *folder) {
  return open_search(create, search, (arguments){.in = job_text, .more = folder});
}

int dsml_create_at(dsml_search **search, const char *job_text, const char *folder,
                   const void *start) {
  return open_search(create, search, (arguments){.in = job_text, .more = folder, .start = start});
}

static bool is_large(arguments *call, error *err) {
  return job_is_large(call->in, call->more, call->start, (int)call->number);
}

int dsml_is_large(const char *job_text, const char *folder, const void *start, int traits) {
  arguments call = {.in = job_text, .more = folder, .start = start, .number = (size_t)traits};
  return job_text && (folder ? on_files : shielded)(is_large, &call) == DSML_SUCCESS;
}

int dsml_load(dsml_search **search, const char *path) {
  return open_search(load, search, (arguments){.in = path});
}

static bool close_search(arguments *call, error *err) {
  bool ok = !call->search->folder ||
            loop_stop(call->search, call->search->is_broken ? STOP_ERROR : STOP_SIGNAL, err);
  return discard(call, err) && ok;
}

int dsml_close(dsml_search *search) {
  if (!search || search->is_lost)
    return DSML_SUCCESS;
  return (search->folder ? on_files : shielded)(close_search, &(arguments){search});
}

static bool keep_alive(arguments *call, error *err) {
  return loop_beat(call->search, err);
}

int dsml_keep_alive(dsml_search *search) {
  return !search          ? refuse(STATUS_USAGE, NULL_ARGUMENT)
         : search->folder ? take_turn(keep_alive, (arguments){search}, false)
                          : DSML_SUCCESS;
}

int dsml_keep_alive_until(dsml_search *search, int descriptor) {
  enum { PERIOD_MILLISECONDS = 1000 };
  if (!search || descriptor < 0)
    return refuse(STATUS_USAGE, "a search and an open descriptor are needed");
  int status = DSML_SUCCESS;
  while (poll(&(struct pollfd){descriptor, POLLIN}, 1, PERIOD_MILLISECONDS) <= 0)
    status = dsml_keep_alive(search);
  return status;
}

size_t dsml_dimension(const dsml_search *search) {
  return search ? job_dimension(search->job) : 0;
}

static bool ask(arguments *call, error *err) {
  point_batch_keep_open(&call->search->batch);
  if (call->out)
    point_batch_make_points(&call->search->batch, &call->search->run.pending);
  call->search->is_handed = true;
  return true;
}

int dsml_ask(dsml_search *search, size_t *count, const double **points) {
  int status = on_search(ask, (arguments){search, .out = points}, count && points, false);
  if (count)
    *count = status ? 0 : search->batch.count;
  if (points)
    *points = status ? NULL : search->batch.points;
  return status;
}

int dsml_ask_count(dsml_search *search, size_t *count) {
  int status = on_search(ask, (arguments){search}, count, false);
  if (count)
    *count = status ? 0 : search->batch.count;
  return status;
}

static bool find_seeds(arguments *call, error *err) {
  point_batch *batch = &call->search->batch;
  for (size_t i = 0; i < batch->count; i++) {
    trial cell = point_batch_trial(batch, &call->search->run.pending, i);
    batch->seeds[i] = caller_seed(call->search->job->system, &cell);
  }
  *(const uint64_t **)call->out = batch->seeds;
  return true;
}

int dsml_seeds(dsml_search *search, const uint64_t **seeds) {
  return on_search(find_seeds, (arguments){search, .out = seeds}, seeds, false);
}

/* The next batch is made as soon as the last score comes, but takes none before it is asked for. */
static bool is_awaited(const dsml_search *self, size_t index, error *err) {
  size_t handed = self->is_handed ? self->batch.count : 0;
  if (index >= handed)
    return FAIL(err, STATUS_USAGE,
                "the last ask left %zu points to be told, and there is none at index %zu", handed,
                index);
  return !self->batch.is_told[index] ||
         FAIL(err, STATUS_USAGE, "the point at index %zu has been told already", index);
}

static bool copy_point(arguments *call, error *err) {
  dsml_search *self = call->search;
  if (!is_awaited(self, call->number, err))
    return false;
  cell_copy_point(&self->run.pending, self->batch.cells[call->number], call->out);
  return true;
}

int dsml_point(dsml_search *search, size_t index, void *values) {
  return on_search(copy_point, (arguments){search, .out = values, .number = index}, values, false);
}

static bool tell(arguments *call, error *err) {
  const double *scores = call->in;
  bool ok = true;
  for (size_t i = 0; ok && i < call->number; i++)
    ok = is_awaited(call->search, i, err) &&
         loop_admits(call->search, &(dsml_evaluation){.score = scores[i]}, err);
  for (size_t i = 0; ok && i < call->number; i++)
    ok = loop_tell(call->search, i, &(dsml_evaluation){.score = scores[i]}, err);
  return ok && loop_keep_up(call->search, err);
}

int dsml_tell(dsml_search *search, const double *scores, size_t count) {
  return on_search(tell, (arguments){search, scores, .number = count}, scores || !count, false);
}

static bool tell_one(arguments *call, error *err) {
  const dsml_evaluation *given = call->in;
  dsml_evaluation told = {0};
  if (given->size < offsetof(dsml_evaluation, used_seed) + sizeof told.used_seed)
    return FAIL(err, STATUS_USAGE, "an evaluation's size must be set to sizeof(dsml_evaluation)");
  memcpy(&told, given, smaller(given->size, sizeof told));
  bool has_null = (told.residual_count && !told.residuals) ||
                  (told.output_count && !(told.outputs && told.output_names));
  for (size_t i = 0; !has_null && i < told.output_count; i++)
    has_null = !told.output_names[i];
  if (has_null)
    return FAIL(err, STATUS_USAGE, "an array or an output's name in the evaluation is NULL");
  return is_awaited(call->search, call->number, err) && loop_admits(call->search, &told, err) &&
         loop_tell(call->search, call->number, &told, err) && loop_keep_up(call->search, err);
}

int dsml_tell_one(dsml_search *search, size_t index, const dsml_evaluation *evaluation) {
  return on_search(tell_one, (arguments){search, evaluation, .number = index}, evaluation, false);
}

int dsml_best(dsml_search *search, const double **point, double *score) {
  if (!search || !point || !score || search->is_lost)
    return refuse(STATUS_USAGE, NULL_ARGUMENT);
  *point = loop_best(search, score);
  return DSML_SUCCESS;
}

static bool show(arguments *call, char *text) {
  free(call->search->shown);
  *(const char **)call->out = call->search->shown = text;
  return true;
}

static bool summarise(arguments *call, error *err) {
  json_t *summary = loop_summary(call->search);
  char *text = json_format(summary);
  json_decref(summary);
  return show(call, text);
}

int dsml_summary(dsml_search *search, const char **json) {
  return on_search(summarise, (arguments){search, .out = json}, json, false);
}

static bool resolve(arguments *call, error *err) {
  return show(call, options_resolved(&call->search->job->options, NULL));
}

int dsml_job(dsml_search *search, const char **toml) {
  return on_search(resolve, (arguments){search, .out = toml}, toml, false);
}

static bool save(arguments *call, error *err) {
  if (!*(const char *)call->in)
    return FAIL(err, STATUS_USAGE, "the file's name is empty");
  dsml_search *self = call->search;
  archive contents = {0};
  double seconds = loop_seconds(self);
  run_save(&self->run, &contents);
  archive_set_text(&contents, "given_job", self->text);
  if (run_is_in_doubt(&self->run))
    archive_set_text(&contents, "doubt", self->run.doubt.refusal);
  archive_real(&contents, "timing/seconds", &seconds);
  archive_integer(&contents, "library/evaluations", &self->evaluations);
  archive_bind(&contents, TOLD, DSML_U8, 1, &self->told.size, self->told.data);
  char *draft = text_format("%s.new", (const char *)call->in);
  unlink(draft);
  bool ok =
      hdf5_write(draft, &contents, err) && file_sync(draft, err) && file_move(draft, call->in, err);
  unlink(draft);
  free(draft);
  archive_destroy(&contents);
  return ok;
}

int dsml_save(dsml_search *search, const char *path) {
  return on_search(save, (arguments){search, path}, path, true);
}

typedef struct {
  dsml_table shown;
  archive arrays;
} owned_table;

/* Takes the arrays over. */
static dsml_table *show_table(archive arrays, const char *warning) {
  owned_table *self = allocate(1, sizeof *self);
  dsml_column *columns = allocate(arrays.count, sizeof *columns);
  for (size_t i = 0; i < arrays.count; i++) {
    const array *each = &arrays.arrays[i];
    columns[i] = (dsml_column){table_heading(each), 'f', each->shape[1], each->data};
    if (each->type != DSML_F64)
      columns[i].type = each->is_text ? 'S' : 'i';
  }
  *self = (owned_table){{table_rows(&arrays), arrays.count, columns, warning}, arrays};
  return &self->shown;
}

static bool read_evaluations(arguments *call, error *err) {
  archive arrays = {0};
  stored_run source;
  bool lacks_rows = false;
  bool ok = stored_run_open(&source, call->in, err) &&
            evaluations_read(&source, &arrays, &lacks_rows, err);
  stored_run_close(&source);
  if (ok)
    *(dsml_table **)call->out = show_table(arrays, lacks_rows ? ROWS_ARE_LOST : NULL);
  else
    archive_destroy(&arrays);
  return ok;
}

static bool list_front(arguments *call, error *err) {
  if (!call->search->job->system->objectives.count)
    return FAIL(err, STATUS_USAGE, "a job without [objectives] has no front");
  *(dsml_table **)call->out = show_table(front_table(&call->search->run), NULL);
  return true;
}

int dsml_front(dsml_search *search, dsml_table **table) {
  if (table)
    *table = NULL;
  return on_search(list_front, (arguments){search, .out = table}, table, false);
}

int dsml_read_evaluations(dsml_table **table, const char *folder) {
  if (table)
    *table = NULL;
  return table && folder ? on_files(read_evaluations, &(arguments){.in = folder, .out = table})
                         : refuse(STATUS_USAGE, NULL_ARGUMENT);
}

void dsml_free_table(dsml_table *table) {
  if (!table)
    return;
  for (size_t i = 0; i < table->column_count; i++)
    free((void *)table->columns[i].name);
  free((void *)table->columns);
  archive_destroy(&((owned_table *)table)->arrays);
  free(table);
}
