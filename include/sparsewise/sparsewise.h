/* The C interface, also for Fortran. The C++ headers describe what each operation promises.
 *
 * Every `void*` of values points to doubles, and of indices to int32_t, unless the matrix's flags say otherwise.
 * A complex value is its real part and then its imaginary part, as in C99's `double complex` and Fortran's `complex`.
 * A function that fails returns why, leaves a message for sparsewise_last_error, and sets a new handle to NULL. */
#ifndef SPARSEWISE_H
#define SPARSEWISE_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size) */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum sparsewise_status {
  SPARSEWISE_OK = 0,
  SPARSEWISE_INVALID_ARGUMENT = 1,
  SPARSEWISE_INVALID_MATRIX = 2,
  SPARSEWISE_INVALID_FILE = 3,
  SPARSEWISE_IO = 4,
  SPARSEWISE_UNSUPPORTED = 5,
  SPARSEWISE_TOO_LARGE = 6,
  SPARSEWISE_NOT_APPLICABLE = 7,
  SPARSEWISE_NOT_CONVERGED = 8,
  SPARSEWISE_INTERNAL = 9
} sparsewise_status;

/* Flags, to be added together. Each function names those that it takes, and refuses the others. */
enum {
  SPARSEWISE_FLOAT = 1,
  SPARSEWISE_INDEX_64 = 2,
  SPARSEWISE_ONE_BASED = 4,
  SPARSEWISE_TRANSPOSE = 8,
  SPARSEWISE_UPPER = 16,
  SPARSEWISE_UNIT_DIAGONAL = 32,
  SPARSEWISE_COLUMN_MAJOR = 64,
  SPARSEWISE_COMPLEX = 128,
  SPARSEWISE_CONJUGATE_TRANSPOSE = 256
};

typedef struct sparsewise_matrix sparsewise_matrix;
typedef struct sparsewise_options sparsewise_options;
typedef struct sparsewise_plan sparsewise_plan;
typedef struct sparsewise_solver sparsewise_solver;

/* The message of this thread's last failure, valid until its next. It counts rows as the matrix's flags do. */
const char* sparsewise_last_error(void);

/* Copies and checks a matrix in compressed sparse rows. Flags: FLOAT, COMPLEX, INDEX_64, ONE_BASED. */
sparsewise_status sparsewise_matrix_create(sparsewise_matrix** matrix, int64_t rows, int64_t cols, const void* row_ptr,
                                           const void* col_idx, const void* values, int flags);
/* Any of the three may be NULL. */
sparsewise_status sparsewise_matrix_size(const sparsewise_matrix* matrix, int64_t* rows, int64_t* cols,
                                         int64_t* nonzeros);
/* Fills arrays of those sizes, as the flags of the matrix, or of a product's first factor, describe them. */
sparsewise_status sparsewise_matrix_export(const sparsewise_matrix* matrix, void* row_ptr, void* col_idx, void* values);
void sparsewise_matrix_destroy(sparsewise_matrix* matrix);

/* Wherever options are taken, NULL gives the defaults. */
sparsewise_status sparsewise_options_create(sparsewise_options** options);
/* expected_calls, threads, memory_limit and reproducible; for solving, expected_solves, rtol, atol and
 * max_iterations; and for a named Krylov method, shift, restart and flexible. */
sparsewise_status sparsewise_options_set_number(sparsewise_options* options, const char* name, double value);
/* effort ("auto", "predict" or "exhaustive"), kernel, model and saved_choices; for solving, method; and for a named
 * Krylov method, preconditioner (such as "jacobi", "ilu0" or "amg") and shift ("auto"). */
sparsewise_status sparsewise_options_set_text(sparsewise_options* options, const char* name, const char* value);
/* coordinates, with a row for each node, or near_null_space, with one for each unknown. It copies `values`, which run
 * row by row, as does Fortran's values(columns, rows). */
sparsewise_status sparsewise_options_set_table(sparsewise_options* options, const char* name, int64_t rows, int columns,
                                               const double* values);
void sparsewise_options_destroy(sparsewise_options* options);

/* A plan does not depend on the matrix or the options afterwards. Flags: TRANSPOSE or CONJUGATE_TRANSPOSE. */
sparsewise_status sparsewise_plan_spmv(sparsewise_plan** plan, const sparsewise_matrix* a, int flags,
                                       const sparsewise_options* options);
/* Flags: those, and COLUMN_MAJOR. */
sparsewise_status sparsewise_plan_spmm(sparsewise_plan** plan, const sparsewise_matrix* a, int64_t columns, int flags,
                                       const sparsewise_options* options);
/* Flags: those of sparsewise_plan_spmv, UPPER, UNIT_DIAGONAL, and COLUMN_MAJOR for blocks. */
sparsewise_status sparsewise_plan_trsv(sparsewise_plan** plan, const sparsewise_matrix* a, int flags,
                                       const sparsewise_options* options);

/* y = alpha A x + beta y, with a plan from sparsewise_plan_spmv. */
sparsewise_status sparsewise_apply(const sparsewise_plan* plan, double alpha, const void* x, double beta, void* y);
/* The same with a plan from sparsewise_plan_spmm. A stride is a leading dimension, or 0 where there are no gaps. */
sparsewise_status sparsewise_apply_block(const sparsewise_plan* plan, int64_t columns, double alpha, const void* x,
                                         int64_t x_stride, double beta, void* y, int64_t y_stride);
/* With a plan from sparsewise_plan_trsv. x may be b. */
sparsewise_status sparsewise_solve(const sparsewise_plan* plan, const void* b, void* x);
sparsewise_status sparsewise_solve_block(const sparsewise_plan* plan, int64_t columns, const void* b, int64_t b_stride,
                                         void* x, int64_t x_stride);

/* The same four for complex vectors, in the matrix's precision, whether the matrix is complex or real. alpha and beta
 * each point to one such value. Strides count complex values. For a complex matrix the four above serve too. */
sparsewise_status sparsewise_apply_complex(const sparsewise_plan* plan, const void* alpha, const void* x,
                                           const void* beta, void* y);
sparsewise_status sparsewise_apply_block_complex(const sparsewise_plan* plan, int64_t columns, const void* alpha,
                                                 const void* x, int64_t x_stride, const void* beta, void* y,
                                                 int64_t y_stride);
sparsewise_status sparsewise_solve_complex(const sparsewise_plan* plan, const void* b, void* x);
sparsewise_status sparsewise_solve_block_complex(const sparsewise_plan* plan, int64_t columns, const void* b,
                                                 int64_t b_stride, void* x, int64_t x_stride);

/* New values for the same pattern, in the order of the matrix that was planned. */
sparsewise_status sparsewise_update_values(sparsewise_plan* plan, const void* values);
/* The same from a matrix, which must store the planned entries, in any order. Another pattern is refused. */
sparsewise_status sparsewise_update_matrix(sparsewise_plan* plan, const sparsewise_matrix* a);
/* The chosen kernel, and the whole report. They are valid until the plan is updated or destroyed. */
const char* sparsewise_plan_kernel(const sparsewise_plan* plan);
const char* sparsewise_plan_report(const sparsewise_plan* plan);
void sparsewise_plan_destroy(sparsewise_plan* plan);

/* A B, for factors with the same types of value and index. */
sparsewise_status sparsewise_multiply(sparsewise_matrix** product, const sparsewise_matrix* a,
                                      const sparsewise_matrix* b, const sparsewise_options* options);

/* Solves A x = b by the method that is expected to be fastest. x holds the first guess. With NOT_CONVERGED it gets the
 * best iterate. `iterations` and `residual` may be NULL. */
sparsewise_status sparsewise_solve_system(const sparsewise_matrix* a, const void* b, void* x,
                                          const sparsewise_options* options, int64_t* iterations, double* residual);

/* The same, keeping the set-up for more right-hand sides and for new values. A solver does not depend on the matrix or
 * the options afterwards. One thread at a time may use it. */
sparsewise_status sparsewise_solver_create(sparsewise_solver** solver, const sparsewise_matrix* a,
                                           const sparsewise_options* options);
sparsewise_status sparsewise_solver_solve(sparsewise_solver* solver, const void* b, void* x, int64_t* iterations,
                                          double* residual);
/* As sparsewise_update_values and sparsewise_update_matrix. */
sparsewise_status sparsewise_solver_update_values(sparsewise_solver* solver, const void* values);
sparsewise_status sparsewise_solver_update_matrix(sparsewise_solver* solver, const sparsewise_matrix* a);
/* The method in use, and the whole report. Each is valid until the solver's next solve, update or report. */
const char* sparsewise_solver_method(const sparsewise_solver* solver);
const char* sparsewise_solver_report(sparsewise_solver* solver);
void sparsewise_solver_destroy(sparsewise_solver* solver);

/* Named Krylov methods, on the terms of sparsewise_solve_system. With NOT_CONVERGED, x gets the last iterate. */
sparsewise_status sparsewise_pcg(const sparsewise_matrix* a, const void* b, void* x, const sparsewise_options* options,
                                 int64_t* iterations, double* residual);
sparsewise_status sparsewise_cocg(const sparsewise_matrix* a, const void* b, void* x, const sparsewise_options* options,
                                  int64_t* iterations, double* residual);
sparsewise_status sparsewise_bicgstab(const sparsewise_matrix* a, const void* b, void* x,
                                      const sparsewise_options* options, int64_t* iterations, double* residual);
sparsewise_status sparsewise_gmres(const sparsewise_matrix* a, const void* b, void* x,
                                   const sparsewise_options* options, int64_t* iterations, double* residual);
sparsewise_status sparsewise_minres(const sparsewise_matrix* a, const void* b, void* x,
                                    const sparsewise_options* options, int64_t* iterations, double* residual);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size) */

#endif
