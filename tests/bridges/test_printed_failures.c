/* Which lines say that a program has failed. */
#include "base/memory.h"
#include "bridges/command/printed/failures.h"
#include "support/suite.h"

static const char *const failures[] = {"ERROR: solver did not converge",
                                       "Error: negative density, rho = -0.3",
                                       "*** ERROR *** too many attempts",
                                       "[error] mesh is tangled",
                                       "ERROR 42: no such element",
                                       "ERROR negative volume in cell 7",
                                       "ERROR",
                                       "Error in solve(): matrix is singular",
                                       "ValueError: math domain error",
                                       "Traceback (most recent call last):",
                                       "WARNING: Newton failed to converge after 50 iterations",
                                       "did not converge, error = 0.3",
                                       "solver failed at t = 0.3",
                                       "Simulation FAILED",
                                       "FATAL unstable time step",
                                       "solution diverged at step 3",
                                       "Aborting run",
                                       "giving up",
                                       "Abnormal termination",
                                       "{\"loss\": 0.1, \"converged\": false}"};

static const char *const others[] = {"error = 0.3",
                                     "Error: 0.3",
                                     "error: nan",
                                     "ERROR NORM = 1.0E-03",
                                     "step 3: relative error -2e-4",
                                     "error in energy = 0.01",
                                     "{\"error\": 0.5}",
                                     "0 errors",
                                     "3 errors, 0 warnings",
                                     "finished with no error",
                                     "12 passed, 0 failed",
                                     "failed steps: 3",
                                     "2 failed attempts",
                                     "failure load = 3.2",
                                     "diverged = false",
                                     "step failed, retrying with a smaller one",
                                     "Warning: failed to open the display",
                                     "converged in 12 iterations",
                                     "Normal termination",
                                     "1.5e-3"};

START_TEST(a_failure_is_recognised) {
  for (size_t i = 0; i < COUNT_OF(failures); i++)
    ck_assert_msg(line_says_failure(failures[i]), "%s", failures[i]);
}
END_TEST

START_TEST(a_quantity_or_a_recovery_is_none) {
  for (size_t i = 0; i < COUNT_OF(others); i++)
    ck_assert_msg(!line_says_failure(others[i]), "%s", others[i]);
}
END_TEST

RUN_TESTS(a_failure_is_recognised, a_quantity_or_a_recovery_is_none)
