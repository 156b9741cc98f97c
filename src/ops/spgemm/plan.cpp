#include "ops/spgemm/plan.hpp"

#include <sparsewise/error.hpp>
#include <utility>

namespace sparsewise::spgemm {

template <class T>
Plan<T>::Plan(Operands<T> operands, const ResultLimits& limits, const Routines<T>& routines)
    : operands_(std::move(operands)), limits_(limits), routines_(routines) {}

template <class T>
void Plan<T>::multiply() {
  Budget budget(operands_, limits_);
  budget.refuse_hopeless();
  result_ = std::make_shared<Result<T>>(routines_.multiply(operands_, budget));
}

template <class T>
void Plan<T>::prepare(decltype(Routines<T>::refill) make) {
  Budget budget(operands_, limits_);
  budget.admit_result(std::ssize(result_->values));
  refill_ = make(operands_, result_->pattern(), budget);
  refill_bytes_ = budget.taken();
}

template <class T>
void Plan<T>::refill(const T* a_values, const T* b_values) {
  operands_.a_values = a_values;
  operands_.b_values = b_values;
  if (!refill_) {
    try {
      prepare(routines_.refill);
    } catch (const NotApplicable&) {
      prepare(general_refill<T>);
    }
  }
  refill_->run(result_->values.data());
}

SW_INSTANTIATE_CLASS(SW_VALUE_TYPES, Plan);

}  // namespace sparsewise::spgemm
