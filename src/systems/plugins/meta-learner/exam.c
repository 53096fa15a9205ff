/* How well the final agent learns tasks that are not of its stream. It keeps only its mutator: each
 * task begins with blank weights, so that forgetting an old task cannot pass for learning. */
#include "agent.h"

#include <string.h>

enum { MUTANTS = 10, STEPS_PER_UNIT = 2 };
/* The expected largest of ten standard normals. */
static const double best_of_ten = 1.538753;

typedef struct {
  double mutator[MUTATOR_SIZE];
  float numbers[]; /* the messages, and then the weights */
} pupil;

typedef struct {
  const laws *rules;
  dsml_call *call;
  size_t bytes; /* of a pupil */
  pupil *parent, *mutant, *best;
  task teacher;
  double helped;
} exam;

static size_t pupil_bytes(const laws *rules) {
  return sizeof(pupil) + (rules->units + 2) * rules->units * sizeof(double);
}

size_t exam_scratch_bytes(const laws *rules) {
  return 3 * pupil_bytes(rules) + 2 * rules->units * rules->units * sizeof(float);
}

static agent view(const exam *self, pupil *who) {
  return (agent){who->numbers + 2 * self->rules->units, who->mutator, who->numbers};
}

static double loss(const exam *self, pupil *who) {
  return agent_loss(self->rules, view(self, who).weights, self->teacher);
}

/* The stream's entries are all 1 or -1, and these are normal. */
static task draw_task(const exam *self, float *matrix) {
  const size_t n = self->rules->units;
  for (size_t j = 0; j < n; j++) {
    const double *xi = self->call->normals(self->call, n);
    for (size_t i = 0; i < n; i++)
      matrix[j * n + i] = (float)xi[i];
  }
  return (task){matrix, matrix, 1, 0};
}

/* Returns the loss at the start. */
static double begin(exam *self) {
  memset(self->parent, 0, self->bytes);
  memcpy(self->parent->mutator, agent_of(self->call).mutator, sizeof self->parent->mutator);
  return loss(self, self->parent);
}

static double loss_alone(exam *self, task shown) {
  double first = begin(self);
  for (size_t t = 0; t < STEPS_PER_UNIT * self->rules->units; t++)
    agent_step(self->rules, view(self, self->parent), shown, self->call);
  return loss(self, self->parent) / first;
}

/* The same normal step on every weight. At the distance R from the task among d weights, the best
 * deviation is c R / d (Beyer and Schwefel, 2002), and it is given that anew in each generation. */
static void mutate_uniformly(const exam *self, double parent_loss) {
  const size_t n = self->rules->units;
  const double deviation = best_of_ten * sqrt(parent_loss) / (double)n;
  float *weights = view(self, self->mutant).weights;
  for (size_t j = 0; j < n; j++) {
    const double *xi = self->call->normals(self->call, n);
    for (size_t i = 0; i < n; i++)
      weights[j * n + i] += (float)(deviation * xi[i]);
  }
}

/* One of the (1, 10) evolution strategy. Returns the new parent's loss. */
static double generation(exam *self, double parent_loss, int is_uniform) {
  double least = INFINITY;
  for (int i = 0; i < MUTANTS; i++) {
    memcpy(self->mutant, self->parent, self->bytes);
    if (is_uniform)
      mutate_uniformly(self, parent_loss);
    else
      agent_step(self->rules, view(self, self->mutant), self->teacher, self->call);
    double found = loss(self, self->mutant);
    self->helped += found < parent_loss;
    if (found < least || !i) {
      least = found;
      memcpy(self->best, self->mutant, self->bytes);
    }
  }
  memcpy(self->parent, self->best, self->bytes);
  return least;
}

static double helpful_share(exam *self, int is_uniform) {
  double now = begin(self);
  self->helped = 0;
  for (size_t t = 0; t < self->rules->units; t++)
    now = generation(self, now, is_uniform);
  return self->helped / (double)(MUTANTS * self->rules->units);
}

/* The generations that halve the loss, or `most`. */
static double halving_time(exam *self, int is_uniform, size_t most) {
  double first = begin(self), now = first;
  size_t generations = 0;
  for (; now > first / 2 && generations < most; generations++)
    now = generation(self, now, is_uniform);
  return (double)generations;
}

int exam_report(dsml_call *call) {
  enum { HELPFUL, OWN, UNIFORM_HELPFUL, UNIFORM, ALONE, MISLED, FIGURES };
  static const char *const names[FIGURES] = {
      "helpful_share",        "halving_time", "uniform_helpful_share",
      "uniform_halving_time", "loss_alone",   "loss_misled"};
  const laws *rules = call->model;
  const size_t bytes = pupil_bytes(rules), count = rules->units * rules->units;
  char *room = call->scratch;
  exam self = {
      rules, call, bytes, (pupil *)room, (pupil *)(room + bytes), (pupil *)(room + 2 * bytes)};
  float *matrices = (float *)(room + 3 * bytes);
  double sums[FIGURES] = {0};
  for (int64_t k = 0; k < rules->exam_tasks; k++) {
    self.teacher = draw_task(&self, matrices);
    size_t most = count + 100;
    sums[OWN] += halving_time(&self, 0, most);
    sums[HELPFUL] += helpful_share(&self, 0);
    sums[UNIFORM] += halving_time(&self, 1, most);
    sums[UNIFORM_HELPFUL] += helpful_share(&self, 1);
    sums[ALONE] += loss_alone(&self, self.teacher);
    sums[MISLED] += loss_alone(&self, draw_task(&self, matrices + count));
  }
  for (int i = 0; rules->exam_tasks && i < FIGURES; i++)
    call->metric(call, names[i], sums[i] / (double)rules->exam_tasks);
  return DSML_OK;
}
