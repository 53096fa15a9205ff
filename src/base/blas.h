/* BLAS through its Fortran interface, which every implementation has under the same names. CBLAS's
 * library and header are optional, and named differently by each. Link dsml_blas to use this. */
#ifndef BASE_BLAS_H
#define BASE_BLAS_H

#include <stddef.h>
#include <stdint.h>

/* Matrices are column-major. The arguments of type size_t are the lengths of Fortran's strings. */
void dgemm_(const char *form_a, const char *form_b, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc, size_t, size_t);
void sgemm_(const char *form_a, const char *form_b, const int *m, const int *n, const int *k,
            const float *alpha, const float *a, const int *lda, const float *b, const int *ldb,
            const float *beta, float *c, const int *ldc, size_t, size_t);
float sdot_(const int *n, const float *x, const int *incx, const float *y, const int *incy);
void dgelsy_(const int *m, const int *n, const int *nrhs, double *a, const int *lda, double *b,
             const int *ldb, int *pivots, const double *rcond, int *rank, double *work,
             const int *lwork, int *info);
void dgesv_(const int *n, const int *nrhs, double *a, const int *lda, int *pivots, double *b,
            const int *ldb, int *info);
void dpotrf_(const char *triangle, const int *n, double *a, const int *lda, int *info, size_t);
void dsyev_(const char *wanted, const char *triangle, const int *n, double *a, const int *lda,
            double *values, double *work, const int *lwork, int *info, size_t, size_t);
void dposv_(const char *triangle, const int *n, const int *nrhs, double *a, const int *lda,
            double *b, const int *ldb, int *info, size_t);

/* Weak, because which library is behind libblas may be settled only when the program starts. */
__attribute__((weak)) void openblas_set_num_threads(int count);
__attribute__((weak)) void flexiblas_set_num_threads(int count);
__attribute__((weak)) void bli_thread_set_num_threads(int64_t count);
__attribute__((weak)) void MKL_Set_Num_Threads(int count);
__attribute__((weak)) int MKL_CBWR_Set(int mode);

/* Threads would change the bits, and take cores from other ranks. */
static inline void blas_use_one_thread(void) {
  enum { MKL_CBWR_AUTO = 2 };
  if (MKL_CBWR_Set) /* or MKL's bits depend on where its arrays lie */
    MKL_CBWR_Set(MKL_CBWR_AUTO);
  if (MKL_Set_Num_Threads)
    MKL_Set_Num_Threads(1);
  if (openblas_set_num_threads)
    openblas_set_num_threads(1);
  if (flexiblas_set_num_threads)
    flexiblas_set_num_threads(1);
  if (bli_thread_set_num_threads)
    bli_thread_set_num_threads(1);
}

#endif
