#include "support/suite.h"

#include <string.h>

int run_tests(const char *name, const TTest *const *tests, size_t count) {
  Suite *suite = suite_create(strrchr(name, '/') + 1);
  for (size_t i = 0; i < count; i++) {
    TCase *own = tcase_create(tests[i]->name); /* so that CK_RUN_CASE can name it */
    tcase_set_timeout(own, 900);               /* against a hang; speed is not tested */
    if (strstr(tests[i]->name, "thread"))
      tcase_set_tags(own, "threads"); /* for tools/test-threads */
    tcase_add_test(own, tests[i]);
    suite_add_tcase(suite, own);
  }
  SRunner *runner = srunner_create(suite);
  srunner_run_all(runner, CK_ENV);
  int failed = srunner_ntests_failed(runner);
  srunner_free(runner);
  return failed != 0;
}
