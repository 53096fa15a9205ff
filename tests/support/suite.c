#include "support/suite.h"

#include <string.h>

int run_tests(const char *name, const TTest *const *tests, size_t count) {
  TCase *cases = tcase_create("tests");
  tcase_set_timeout(cases, 300); /* against a hang; speed is not tested */
  for (size_t i = 0; i < count; i++)
    tcase_add_test(cases, tests[i]);
  Suite *suite = suite_create(strrchr(name, '/') + 1);
  suite_add_tcase(suite, cases);
  SRunner *runner = srunner_create(suite);
  srunner_run_all(runner, CK_ENV);
  int failed = srunner_ntests_failed(runner);
  srunner_free(runner);
  return failed != 0;
}
