find_package(PkgConfig REQUIRED)
pkg_check_modules(PETSC REQUIRED IMPORTED_TARGET PETSc>=3.18)
include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_INCLUDES ${PETSC_INCLUDE_DIRS})
unset(SPARSEWISE_PETSC_IS_COMPLEX CACHE)  # PKG_CONFIG_PATH may name another PETSc by now.
check_cxx_symbol_exists(PETSC_USE_COMPLEX petscconf.h SPARSEWISE_PETSC_IS_COMPLEX)
unset(CMAKE_REQUIRED_INCLUDES)
if(SPARSEWISE_PETSC_IS_COMPLEX)
  message(FATAL_ERROR "The PETSc in ${PETSC_PREFIX} was built with complex scalars, which the plug-in does not support. "
    "Put a real build on PKG_CONFIG_PATH, or set SPARSEWISE_PETSC=OFF.")
endif()
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
add_library(petsc_with_mpi INTERFACE)
target_link_libraries(petsc_with_mpi INTERFACE PkgConfig::PETSC MPI::MPI_CXX)

add_library(sparsewise_petsc SHARED
  block_plans.cpp dm.cpp matrix.cpp options.cpp preconditioner.cpp products.cpp register.cpp)
target_include_directories(sparsewise_petsc PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sparsewise_petsc PUBLIC petsc_with_mpi PRIVATE sparsewise sparsewise_direct sparsewise_internal)
# A program that has a sparsewise of its own must not get this one's symbols, nor the other way round.
target_link_options(sparsewise_petsc PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(sparsewise_petsc PROPERTIES
  CXX_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS sparsewise_petsc)
install(FILES sparsewise_petsc.h TYPE INCLUDE)

add_executable(petsc_solve ../examples/petsc_solve.cpp)
target_link_libraries(petsc_solve PRIVATE petsc_with_mpi sparsewise_io)

add_executable(race_petsc EXCLUDE_FROM_ALL ../bench/petsc_ranks.cpp)
target_link_libraries(race_petsc PRIVATE sparsewise_petsc sparsewise_tables sparsewise_internal)

if(SPARSEWISE_TESTS)
  foreach(test changes subtype)
    add_executable(petsc_${test} ../tests/petsc/${test}.cpp)
    target_link_libraries(petsc_${test} PRIVATE sparsewise_petsc)
    target_compile_options(petsc_${test} PRIVATE -O0)
  endforeach()
endif()
