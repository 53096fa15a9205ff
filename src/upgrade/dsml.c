/* The rules for [dsml]. */
#include "upgrade/rules.h"

void upgrade_dsml(old_run *old) {}
