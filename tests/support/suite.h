/* The main function of a test program: RUN_TESTS(first, second, ...). */
#ifndef SUPPORT_SUITE_H
#define SUPPORT_SUITE_H

#include <check.h>

int run_tests(const char *name, const TTest *const *tests, size_t count);

#define RUN_TESTS(...)                                                                             \
  int main(void) {                                                                                 \
    const TTest *const tests[] = {__VA_ARGS__};                                                    \
    return run_tests(__FILE__, tests, sizeof tests / sizeof(const TTest *));                       \
  }

#endif
