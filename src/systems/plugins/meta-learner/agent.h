/* An agent that starts with no way to learn. Its weights W map n inputs to n outputs, and its
 * mutator M, a pair of small networks, decides how W changes. One step, all from the old state:
 *
 *   x = n standard normals       y = W x / sqrt(n)       a = the task's answer to x, with noise
 *   p_i = M_out(y_i, a_i, p_i, xi_i, 1)                  q_j = M_in(x_j, q_j, xi_j, 1)
 *   W_ij += p_i q_j / sqrt(n) - leak W_ij
 *   M    += wander xi - M / relaxation
 *
 * So a mutation is a random matrix whose mean and covariance are set by M. M itself changes
 * blindly, and the laws are the same with any sense's sign turned, so they favour no rule over its
 * opposite. No step compares y with a, or sees the score. */
#ifndef META_LEARNER_AGENT_H
#define META_LEARNER_AGENT_H

#include <dsml/system.h>

enum { WEIGHTS, MUTATOR, MESSAGES, AGE };
enum { MOST_UNITS = 128, HIDDEN = 4, OUTPUT_SENSES = 4, INPUT_SENSES = 3 };
/* A hidden unit has a weight for each sense, a bias, and its weight in the message. */
enum {
  OUTPUT_MUTATOR = HIDDEN * (OUTPUT_SENSES + 2),
  MUTATOR_SIZE = OUTPUT_MUTATOR + HIDDEN * (INPUT_SENSES + 2)
};

typedef struct {
  size_t units;
  double wander, relaxation, leak;
  double answer_noise, answer_sign;
  int64_t span; /* steps from one task of the stream to the next */
  int64_t exam_tasks;
  const float *pool; /* of the stream's tasks */
} laws;

/* A view of one state. */
typedef struct {
  float *weights; /* [input][output] */
  double *mutator;
  float *messages; /* the outputs', and then the inputs' */
} agent;

/* The map that the weights should be: a mix of two matrices. */
typedef struct {
  const float *first, *second;
  float of_first, of_second;
} task;

agent agent_of(const dsml_call *call);
void agent_start(agent self, dsml_call *call);
void agent_step(const laws *rules, agent self, task teacher, dsml_call *call);
/* The squared error of an output, in expectation over the inputs. Blank weights have about 1. */
double agent_loss(const laws *rules, const float *weights, task teacher);

size_t exam_scratch_bytes(const laws *rules);
int exam_report(dsml_call *call);

#endif
