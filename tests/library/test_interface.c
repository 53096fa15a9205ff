/* <dsml/dsml.h>, as a program uses it. */
#include "base/files.h"
#include "base/text.h"
#include "store/lock.h"
#include "support/suite.h"

#include <dsml/dsml.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DIMENSION = 3, MOST = 1000 };

#define SYSTEM "system.dimension = 3\n"
#define SEARCH SYSTEM "stop.cost = 900\n[cns]\nmean = 2"
#define POSTERIOR SYSTEM "[posterior]\nlower = -3\nupper = 3\nprecision = 0.1"

static double ripples(const double *x) {
  double sum = 0;
  for (int j = 0; j < DIMENSION; j++)
    sum += (x[j] - 0.5) * (x[j] - 0.5) + 0.2 * pow(sin(5 * (x[j] - 0.5)), 2);
  return sum;
}

typedef struct {
  const char *job;
  int reloads_every; /* so many evaluations, which are then told last first; or 0 */
  int status;
  size_t evaluations;
  double answer[DIMENSION], score;
} course;

static int reload(dsml_search **search) {
  char path[] = "/tmp/dsml-test-XXXXXX";
  close(mkstemp(path));
  int status = dsml_save(*search, path) | dsml_close(*search) | dsml_load(search, path);
  unlink(path);
  return status;
}

static void *follow(void *context) {
  course *self = context;
  dsml_search *search;
  const double *points;
  size_t count = 1;
  self->status = dsml_create(&search, self->job, NULL);
  while (!self->status && !(self->status = dsml_ask(search, &count, &points)) && count) {
    double scores[MOST];
    for (size_t i = 0; i < count; i++)
      scores[i] = ripples(points + i * DIMENSION);
    if (!self->reloads_every) {
      self->status = dsml_tell(search, scores, count);
      self->evaluations += count;
    }
    while (self->reloads_every && count--) {
      self->status |=
          dsml_tell_one(search, count, &(dsml_evaluation){sizeof(dsml_evaluation), scores[count]});
      if (++self->evaluations % (size_t)self->reloads_every == 0) {
        self->status |= reload(&search);
        break;
      }
    }
  }
  if (!(self->status |= dsml_best(search, &points, &self->score)))
    memcpy(self->answer, points, sizeof self->answer);
  dsml_close(search);
  return NULL;
}

static void assert_same(const course *a, const course *b) {
  ck_assert_msg(!a->status && !b->status, "%s", dsml_error());
  ck_assert_uint_eq(a->evaluations, b->evaluations);
  ck_assert_mem_eq(a->answer, b->answer, sizeof a->answer);
  ck_assert(a->score == b->score && a->score == ripples(a->answer));
}

START_TEST(saving_loading_and_the_order_of_telling_change_no_bit) {
  const char *jobs[] = {SEARCH, SEARCH "\nnoisy = true", POSTERIOR};
  for (int i = 0; i < 3; i++) {
    course plain = {jobs[i]}, broken_up = {jobs[i], 61};
    follow(&plain);
    follow(&broken_up);
    assert_same(&plain, &broken_up);
    ck_assert_double_lt(plain.score, i ? 0.3 : 1e-12);
  }
}
END_TEST

START_TEST(two_searches_run_on_two_threads) {
  course alone[] = {{SEARCH, 200}, {POSTERIOR, 200}}, together[] = {alone[0], alone[1]};
  pthread_t threads[2];
  for (int i = 0; i < 2; i++)
    ck_assert_int_eq(pthread_create(&threads[i], NULL, follow, &together[i]), 0);
  for (int i = 0; i < 2; i++)
    pthread_join(threads[i], NULL);
  for (int i = 0; i < 2; i++) {
    follow(&alone[i]);
    assert_same(&alone[i], &together[i]);
  }
}
END_TEST

/* Stands for a threaded BLAS that the program shares. */
static int blas_threads = 4, single_threaded_calls;

int flexiblas_get_num_threads(void);
int flexiblas_get_num_threads(void) {
  return blas_threads;
}

void flexiblas_set_num_threads(int count);
void flexiblas_set_num_threads(int count) {
  blas_threads = count;
  single_threaded_calls += count == 1;
}

static void *search_widely(void *loss) {
  enum { WIDE = 40 };
  dsml_search *search;
  const double *x;
  size_t count;
  dsml_create(&search, "system.dimension = 40\nstop.cost = 1500\n[cns]\nfamily = 'full'", NULL);
  while (!dsml_ask(search, &count, &x) && count) {
    double scores[MOST] = {0};
    for (size_t i = 0; i < count * WIDE; i++)
      scores[i / WIDE] += (double)(i % WIDE + 1) * fabs(x[i] - 1);
    dsml_tell(search, scores, count);
  }
  dsml_best(search, &x, loss);
  dsml_close(search);
  return NULL;
}

START_TEST(threads_take_turns_at_blas_and_leave_it_as_it_was) {
  double alone = NAN, together[3] = {0};
  pthread_t threads[3];
  search_widely(&alone);
  for (int i = 0; i < 3; i++)
    ck_assert_int_eq(pthread_create(&threads[i], NULL, search_widely, &together[i]), 0);
  for (int i = 0; i < 3; i++) {
    pthread_join(threads[i], NULL);
    ck_assert_double_eq(together[i], alone);
  }
  ck_assert_int_gt(single_threaded_calls, 0);
  ck_assert_int_eq(blas_threads, 4);
}
END_TEST

static void assert_refused(int status, const char *cause) {
  ck_assert_int_eq(status, DSML_BAD_INPUT);
  ck_assert_msg(strstr(dsml_error(), cause), "%s", dsml_error());
}

START_TEST(bad_input_is_named_and_harms_nothing) {
  dsml_search *search;
  assert_refused(dsml_create(&search, SEARCH "\nsigam = 1", NULL),
                 "the job:5: unknown key cns.sigam");
  ck_assert_ptr_null(search);
  assert_refused(dsml_create(&search,
                             "system.dimension = 1e8\n[cns]\nfamily = 'diagonal'\nsamples = 1e6",
                             NULL),
                 "lower cns.samples");
  assert_refused(dsml_create(&search, SEARCH "\norder = 'arrival'", NULL), "needs dsml-train");
  assert_refused(dsml_create(&search, NULL, NULL), "NULL");
  assert_refused(dsml_load(&search, "/dev/null"), "/dev/null");

  ck_assert_int_eq(dsml_create(&search, SEARCH, NULL), DSML_SUCCESS);
  size_t count, again;
  const double *points, scores[MOST] = {0};
  dsml_evaluation one = {sizeof one, 7};
  assert_refused(dsml_tell(search, scores, 1), "left 0 points");
  ck_assert_int_eq(dsml_ask(search, &count, &points), DSML_SUCCESS);
  assert_refused(dsml_tell(search, scores, count + 1), "there is none at index");
  assert_refused(dsml_tell_one(search, 0, &(dsml_evaluation){0}), "size");
  assert_refused(dsml_tell_one(search, 0, &(dsml_evaluation){sizeof one, 0, scores, 2}),
                 "residuals");
  ck_assert_int_eq(dsml_tell_one(search, 1, &one), DSML_SUCCESS);
  assert_refused(dsml_tell_one(search, 1, &one), "told already");
  ck_assert(!dsml_ask(search, &again, &points) && again == count - 1);
  ck_assert(!dsml_best(search, &points, &one.seconds) && one.seconds == 7);
  ck_assert_int_eq(dsml_close(search), DSML_SUCCESS);
}
END_TEST

START_TEST(a_refused_evaluation_can_be_told_again) {
  dsml_search *search;
  assert_refused(dsml_create(&search, SEARCH, ""), "empty");
  ck_assert(!dsml_create(
      &search, SYSTEM "parallel = 4\nsystem.residuals = true\nconstraints.g.upper = 1\n[cns]",
      NULL));
  size_t count;
  const double *points, values[] = {1, 2, 3};
  const char *names[] = {"g", "G", NULL};
  const dsml_evaluation good = {sizeof good, 0, values, 2, names, values, 1};
  ck_assert(!dsml_ask(search, &count, &points) && count > 1);
  assert_refused(dsml_tell(search, (double[]){NAN, 1}, 2), "residuals");
  assert_refused(dsml_save(search, ""), "empty");
  dsml_evaluation bad[] = {good, good, good, good};
  bad[0].output_names = names + 1;
  bad[1].output_names = names + 2;
  bad[2].seconds = NAN;
  bad[3].residual_count = 3;
  assert_refused(dsml_tell_one(search, 0, &bad[0]), "constraints.g");
  assert_refused(dsml_tell_one(search, 0, &bad[1]), "NULL");
  assert_refused(dsml_tell_one(search, 0, &bad[2]), "seconds");
  ck_assert_int_eq(dsml_tell_one(search, 0, &good), DSML_SUCCESS);
  assert_refused(dsml_tell_one(search, 1, &bad[3]), "3 residuals at one point and 2");
  for (size_t i = 1; i < count; i++)
    ck_assert_int_eq(dsml_tell_one(search, i, &good), DSML_SUCCESS);
  ck_assert(!dsml_ask(search, &count, &points) && count);
  dsml_close(search);
}
END_TEST

/* Counts the library's calls, and spares the disk. */
static atomic_int syncs;

int fsync(int file) {
  syncs++;
  return 0;
}

START_TEST(each_slow_score_is_synced_as_it_is_told) {
  char folder[] = "/tmp/dsml-test-XXXXXX";
  dsml_search *search;
  size_t count;
  const double *points;
  ck_assert(!dsml_create(&search, "parallel = 4\n" SEARCH, mkdtemp(folder)));
  ck_assert(!dsml_ask(search, &count, &points) && count > 1);
  for (size_t i = 0; i < count; i++) {
    int before = syncs;
    ck_assert(!dsml_tell_one(search, i, &(dsml_evaluation){sizeof(dsml_evaluation), .seconds = 9}));
    ck_assert_int_gt(syncs, before);
  }
  dsml_close(search);
  tree_remove(folder);
}
END_TEST

static void tell_batch(dsml_search *search, size_t *count) {
  const double *points;
  double scores[MOST];
  ck_assert_msg(!dsml_ask(search, count, &points), "%s", dsml_error());
  for (size_t i = 0; i < *count; i++)
    scores[i] = ripples(points + i * DIMENSION);
  ck_assert_msg(!dsml_tell(search, scores, *count), "%s", dsml_error());
}

START_TEST(a_folder_has_one_owner_within_a_process) {
  char folder[] = "/tmp/dsml-test-XXXXXX", *alias = path_join(mkdtemp(folder), "../");
  text_append(&alias, "%s", folder + strlen("/tmp/"));
  dsml_search *first, *second;
  size_t count;
  ck_assert_int_eq(dsml_create(&first, SEARCH, folder), DSML_SUCCESS);
  assert_refused(dsml_create(&second, SEARCH, alias), "another search of this process");
  pid_t child = fork();
  if (!child)
    _exit(lock_is_held(folder));
  int status;
  ck_assert(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 1);
  tell_batch(first, &count);
  ck_assert_int_eq(dsml_close(first), DSML_SUCCESS);
  ck_assert_int_eq(dsml_create(&first, SEARCH, alias), DSML_SUCCESS);

  /* One whose folder was removed leaves the next owner's alone. */
  tree_remove(folder);
  ck_assert_int_eq(dsml_create(&second, SEARCH, folder), DSML_SUCCESS);
  ck_assert_int_eq(dsml_keep_alive(first), DSML_RUN_FAILED);
  dsml_close(first);
  ck_assert_int_eq(dsml_keep_alive(second), DSML_SUCCESS);
  ck_assert_int_eq(dsml_close(second), DSML_SUCCESS);
  tree_remove(folder);
  free(alias);
}
END_TEST

static atomic_int beats, failed_beats, stops_beating;

static void *keep_alive(void *search) {
  for (; !stops_beating; beats++) {
    failed_beats += dsml_keep_alive(search) != DSML_SUCCESS;
    usleep(200);
  }
  return NULL;
}

START_TEST(another_thread_keeps_the_folder_alive_and_changes_no_bit) {
  char folder[] = "/tmp/dsml-test-XXXXXX", *owner = path_join(mkdtemp(folder), ".owner");
  dsml_search *search;
  ck_assert_int_eq(dsml_create(&search, SEARCH, folder), DSML_SUCCESS);
  uint32_t signature = file_checksum(owner);
  ck_assert_int_eq(dsml_keep_alive(search), DSML_SUCCESS);
  ck_assert_uint_ne(file_checksum(owner), signature);
  pthread_t thread;
  ck_assert_int_eq(pthread_create(&thread, NULL, keep_alive, search), 0);
  while (!beats)
    usleep(200);
  for (size_t count = 1; count;)
    tell_batch(search, &count);
  stops_beating = 1;
  pthread_join(thread, NULL);
  course alone = {SEARCH};
  follow(&alone);
  const double *answer;
  ck_assert(!failed_beats && !dsml_best(search, &answer, &(double){0}));
  ck_assert_mem_eq(answer, alone.answer, sizeof alone.answer);
  ck_assert_int_eq(dsml_close(search), DSML_SUCCESS);
  tree_remove(folder);
  free(owner);
}
END_TEST

RUN_TESTS(a_refused_evaluation_can_be_told_again, each_slow_score_is_synced_as_it_is_told,
          threads_take_turns_at_blas_and_leave_it_as_it_was,
          a_folder_has_one_owner_within_a_process,
          another_thread_keeps_the_folder_alive_and_changes_no_bit,
          saving_loading_and_the_order_of_telling_change_no_bit, two_searches_run_on_two_threads,
          bad_input_is_named_and_harms_nothing)
