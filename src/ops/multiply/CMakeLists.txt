file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(sparsewise PRIVATE ${sources})
# With fused multiply-adds, which of two nearly equal sums is the larger would depend on the instruction set.
# The compiler's own vectors would use scatter instructions, which are slow on AMD processors.
set_source_files_properties(largest/finder.cpp TARGET_DIRECTORY sparsewise PROPERTIES
  COMPILE_OPTIONS "-ffp-contract=off;-fno-tree-vectorize")
