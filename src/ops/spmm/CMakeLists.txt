# The first is the plain kernel.
sparsewise_kernels(spmm
  csr
  groups
  vectors
)
