// The built-in models. cmake/EmbedModel.cmake defines each in an object file of its own, from models/NAME.model.
#pragma once

#include <initializer_list>

#include "plan/built_in_model.hpp"

namespace sparsewise::models {

using planner::BuiltInModel;

extern const BuiltInModel spmv, spmm, trsv, spgemm, solve, cuda_spmv, cuda_trsv, cuda_spgemm;
/// Complex values rank the kernels differently, so to the planner they make an operation of its own.
extern const BuiltInModel complex_spmv, complex_trsv, complex_spgemm;

/// Null if the operation has none. A program that calls this links them all.
inline const BuiltInModel* find(std::string_view operation) {
  for (const BuiltInModel* model : {&spmv, &spmm, &trsv, &spgemm, &solve, &cuda_spmv, &cuda_trsv, &cuda_spgemm,
                                    &complex_spmv, &complex_trsv, &complex_spgemm}) {
    if (model->operation == operation && !model->bytes.empty()) return model;
  }
  return nullptr;
}

}  // namespace sparsewise::models
