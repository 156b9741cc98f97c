# The first is the plain kernel.
sparsewise_kernels(trsv
  plain
  ordered
  slices
  blocks
  panels
  level_sets
  sync_free
)

# Left to pair up the parts of complex numbers, GCC computes them twice and passes them through the stack.
set_source_files_properties(substitution.cpp TARGET_DIRECTORY sparsewise
  PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
