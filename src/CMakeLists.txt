# What the project's own code needs to use the headers under src/. It is not installed.
add_library(sparsewise_internal INTERFACE)
target_include_directories(sparsewise_internal INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/lab)
target_link_libraries(sparsewise_internal INTERFACE nlohmann_json::nlohmann_json)
# Kernels are built for AVX-512, AVX2, NEON and plain C++. Each further target would add to the build time.
target_compile_definitions(sparsewise_internal INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
# Every 64-bit Arm has NEON, so there is nothing to choose at run time. Only the second switch keeps Highway from
# compiling its own functions for the optional crypto instructions, which ours could not inline.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_compile_definitions(sparsewise_internal INTERFACE HWY_COMPILE_ONLY_STATIC TOOLCHAIN_MISS_SYS_AUXV_H)
endif()

file(GLOB core_sources CONFIGURE_DEPENDS base/*.cpp matrix/*.cpp features/*.cpp plan/*.cpp ops/*.cpp
  options/*.cpp ${PROJECT_SOURCE_DIR}/c/*.cpp)
file(GLOB predictors CONFIGURE_DEPENDS plan/predictors/*.cpp)
sparsewise_join(predictors predictors.cpp)
add_library(sparsewise STATIC ${core_sources} ${predictors})
add_library(sparsewise::sparsewise ALIAS sparsewise)
target_compile_features(sparsewise PUBLIC cxx_std_20)
target_include_directories(sparsewise PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(sparsewise PRIVATE $<BUILD_INTERFACE:sparsewise_internal> OpenMP::OpenMP_CXX)
if(highway_sources)
  target_link_libraries(sparsewise_internal INTERFACE sparsewise::highway)
  target_sources(sparsewise PRIVATE ${highway_sources})
  set_source_files_properties(${highway_sources} PROPERTIES COMPILE_OPTIONS -w)
else()
  target_link_libraries(sparsewise_internal INTERFACE hwy::hwy)
  target_link_libraries(sparsewise PRIVATE hwy::hwy)
endif()

# Each is an object file of its own, so that a linker takes only those that a program uses.
foreach(name spmv spmm trsv spgemm solve cuda_spmv cuda_trsv cuda_spgemm complex_spmv complex_trsv complex_spgemm)
  file(GLOB model CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/models/${name}.model)
  set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedModel.cmake)
  add_custom_command(OUTPUT ${name}_model.cpp DEPENDS ${model} ${script}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DFILE=${model} -DOUTPUT=${name}_model.cpp -P ${script})
  target_sources(sparsewise PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}_model.cpp)
endforeach()

include(${PROJECT_SOURCE_DIR}/cmake/Kernels.cmake)
add_subdirectory(ops/spmv)
add_subdirectory(ops/spmm)
add_subdirectory(ops/trsv)
add_subdirectory(ops/spgemm)
add_subdirectory(ops/multiply)
add_subdirectory(solve)

if(SPARSEWISE_IO)
  add_subdirectory(io)
endif()
add_subdirectory(cuda)
