/* BLAS through its Fortran interface, which every implementation has under the same names. CBLAS's
 * library and header are optional, and named differently by each. Link dsml_blas to use this. */
#ifndef BASE_BLAS_H
#define BASE_BLAS_H

#include <stddef.h>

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
void dpotri_(const char *triangle, const int *n, double *a, const int *lda, int *info, size_t);
void dtrsm_(const char *side, const char *triangle, const char *form, const char *diagonal,
            const int *m, const int *n, const double *alpha, const double *a, const int *lda,
            double *b, const int *ldb, size_t, size_t, size_t, size_t);
void dsyev_(const char *wanted, const char *triangle, const int *n, double *a, const int *lda,
            double *values, double *work, const int *lwork, int *info, size_t, size_t);
void dsyevd_(const char *wanted, const char *triangle, const int *n, double *a, const int *lda,
             double *values, double *work, const int *lwork, int *whole_work, const int *liwork,
             int *info, size_t, size_t);
void dposv_(const char *triangle, const int *n, const int *nrhs, double *a, const int *lda,
            double *b, const int *ldb, int *info, size_t);

/* Every call goes through this. It runs on one thread, since more would change the bits and take
 * cores from other ranks, and then restores the count for whoever shares the BLAS. Calls take
 * turns: that count is the process's, and a serial OpenBLAS has no locks of its own. */
#define BLAS(call) (blas_enter(), (call), blas_leave())
void blas_enter(void);
void blas_leave(void);

#endif
