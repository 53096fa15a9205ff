#include "base/blas.h"

#include <pthread.h>
#include <stdint.h>

/* Weak, because which library is behind libblas may be settled only when the program starts. */
__attribute__((weak)) int flexiblas_get_num_threads(void);
__attribute__((weak)) void flexiblas_set_num_threads(int count);
__attribute__((weak)) int openblas_get_num_threads(void);
__attribute__((weak)) void openblas_set_num_threads(int count);
__attribute__((weak)) int openblas_get_parallel(void);
__attribute__((weak)) int omp_get_max_threads(void);
__attribute__((weak)) void omp_set_num_threads(int count);
__attribute__((weak)) int64_t bli_thread_get_num_threads(void);
__attribute__((weak)) void bli_thread_set_num_threads(int64_t count);
__attribute__((weak)) int MKL_Set_Num_Threads_Local(int count);
__attribute__((weak)) int MKL_CBWR_Set(int mode);

enum { OPENBLAS_OPENMP = 2, MKL_CBWR_AUTO = 2 }; /* from cblas.h and mkl_types.h */

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static struct {
  int flexiblas, openblas, openmp, mkl;
  int64_t blis;
} threads_before = {1, 1, 1, 0, 1};

static void take_turn(void) {
  pthread_mutex_lock(&turn);
}

static void end_turn(void) {
  pthread_mutex_unlock(&turn);
}

/* A fork takes locks in the reverse order of their registration, and this one must be the last. */
__attribute__((constructor(101))) static void prepare(void) {
  pthread_atfork(take_turn, end_turn, end_turn);
  if (MKL_CBWR_Set) /* or MKL's bits may depend on where its arrays lie */
    MKL_CBWR_Set(MKL_CBWR_AUTO);
}

void blas_enter(void) {
  take_turn();
  if (flexiblas_get_num_threads && (threads_before.flexiblas = flexiblas_get_num_threads()) != 1)
    flexiblas_set_num_threads(1);
  /* Built on OpenMP, OpenBLAS goes by the calling thread's count, whatever it reports. */
  if (openblas_get_parallel && openblas_get_parallel() == OPENBLAS_OPENMP && omp_get_max_threads) {
    threads_before.openmp = omp_get_max_threads();
    omp_set_num_threads(1);
  } else if (openblas_get_num_threads &&
             (threads_before.openblas = openblas_get_num_threads()) != 1) {
    openblas_set_num_threads(1);
  }
  if (bli_thread_get_num_threads && (threads_before.blis = bli_thread_get_num_threads()) != 1)
    bli_thread_set_num_threads(1);
  if (MKL_Set_Num_Threads_Local)
    threads_before.mkl = MKL_Set_Num_Threads_Local(1);
}

void blas_leave(void) {
  if (MKL_Set_Num_Threads_Local)
    MKL_Set_Num_Threads_Local(threads_before.mkl);
  if (threads_before.blis != 1)
    bli_thread_set_num_threads(threads_before.blis);
  if (threads_before.openmp != 1)
    omp_set_num_threads(threads_before.openmp);
  if (threads_before.openblas != 1)
    openblas_set_num_threads(threads_before.openblas);
  if (threads_before.flexiblas != 1)
    flexiblas_set_num_threads(threads_before.flexiblas);
  end_turn();
}
