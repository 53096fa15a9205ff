/* Every rank but 0: runs the pieces that it is sent, until it is told to end. */
#ifndef DISPATCH_WORKER_H
#define DISPATCH_WORKER_H

#include "base/error.h"

exit_status worker_serve(void);

#endif
