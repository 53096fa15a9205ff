/* A recurrent network that hears random bits and must answer from memory, while it rewires itself.
 *
 * With f(a) = a / sqrt(1 + a^2), and p the old activations followed by the new bit and a 1:
 *
 *   x_i = f(sum_j p_j W_ji)        e = answer - (sum_i v_i x_i, clipped to [-1, 1])
 *   W_ji += (plasticity e v_i f'_i + noise xi_i) p_j - decay W_ji
 *   v_i  += (plasticity e + noise xi'_i) x_i - decay v_i
 *
 * A synapse sees its two ends and the one broadcast error. Nothing flows back through time. The
 * logarithms of plasticity and noise are Ornstein-Uhlenbeck processes. */
#ifndef PLASTIC_RNN_AGENT_H
#define PLASTIC_RNN_AGENT_H

#include <dsml/system.h>

enum { WEIGHTS, READOUT, ACTIVATIONS, PLASTICITY, NOISE, HEARD };
enum { MOST_UNITS = 1024, LONGEST_DELAY = 60, EXTRA_INPUTS = 2 };

typedef enum { TASK_XOR, TASK_RECALL } task_kind;

typedef struct {
  size_t units;
  task_kind task;
  int delay, quiz;
  double gain, decay;
  double plasticity, noise; /* where the levels start, and what they relax to */
  double drift, relaxation;
  int64_t report_steps;
  double damage;
} laws;

/* A view of one state. */
typedef struct {
  double *weights, *readout, *activations, *plasticity, *noise;
  uint64_t *heard; /* the latest bit is the lowest */
} agent;

agent agent_of(const dsml_call *call);
void agent_start(const laws *rules, agent self, dsml_call *call);
void agent_reset_levels(const laws *rules, agent self);
void agent_step(const laws *rules, agent self, dsml_call *call);
/* The mean of 1 - e^2 over fresh bits, with the weights held. Without memory the best is 0. */
double agent_quiz(const laws *rules, agent self, dsml_call *call);

/* What becomes of the answer once selection stops. */
size_t aftermath_scratch_bytes(const laws *rules);
int aftermath_report(dsml_call *call);

#endif
