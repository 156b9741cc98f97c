// Everything in the target sparsewise::sparsewise. Matrix files are in <sparsewise/io.hpp>.
#pragma once

#include <sparsewise/block.hpp>
#include <sparsewise/csr.hpp>
#include <sparsewise/error.hpp>
#include <sparsewise/multiply.hpp>
#include <sparsewise/options.hpp>
#include <sparsewise/report.hpp>
#include <sparsewise/solve.hpp>
#include <sparsewise/solver.hpp>
#include <sparsewise/spgemm.hpp>
#include <sparsewise/spmm.hpp>
#include <sparsewise/spmv.hpp>
#include <sparsewise/trsv.hpp>
