// What the plug-in's files share.
#pragma once

#include <petscksp.h>

#include <cstdint>
#include <exception>
#include <sparsewise/csr.hpp>
#include <sparsewise/options.hpp>
#include <string>

namespace sparsewise::petsc {

static_assert(RealScalar<PetscScalar> && Index<PetscInt>,
              "the plug-in needs a PETSc with real float or double scalars");

/// Later releases call it PETSC_SUCCESS.
constexpr PetscErrorCode success{};

PetscErrorCode create_sequential(Mat a);
PetscErrorCode create_parallel(Mat a);
PetscErrorCode convert_sequential(Mat a, MatType type, MatReuse reuse, Mat* result);
PetscErrorCode create_preconditioner(PC pc);
PetscErrorCode register_with_dms();

/// What PETSc asks a factor for when it has no product for the factors' types.
constexpr const char* any_product = "MatProductSetFromOptions_anytype_C";
/// Gives `result` the product that it would have if our types were plain AIJ.
PetscErrorCode choose_parents_product(Mat result);

/// Reads -PREFIXOWNER_sparsewise_calls and its like, where `owner` is "mat" or "pc". It refuses what would make every
/// plan fail, and does so on all ranks alike.
PetscErrorCode read_options(MPI_Comm comm, const char* prefix, const std::string& owner, const char* operation,
                            Options& options);

/// Runs C++ code, whose exceptions must not pass through PETSc. Returns the failure, or nothing.
template <class Work>
std::string failure_of(const Work& work) {
  try {
    work();
    return {};
  } catch (const std::exception& failure) {
    return failure.what();
  }
}

using View = CsrView<PetscScalar, PetscInt>;

/// A sequential AIJ matrix's own arrays, which last until it changes.
PetscErrorCode view_of(Mat a, View& view);

/// Tells a new pattern from the one that was planned. PETSc's own count of such changes misses some, such as a matrix
/// that takes over another's contents, so this goes by the arrays' addresses and a hash of what they hold.
std::uint64_t pattern_stamp(const View& a);

}  // namespace sparsewise::petsc
