#pragma once

#include <mutex>
#include <optional>

#include "cuda/transposition.hpp"
#include "ops/planned.hpp"

namespace sparsewise::cuda {

/// A plan on a GPU, with the way from a caller's values to the matrix that its kernel sees.
template <class Interface, class KernelPlan, class T = typename Interface::Value>
class DeviceEngine : public PlannedEngine<Interface, KernelPlan, DeviceMatrix<T>> {
 public:
  void update_values(std::span<const T> values) final {
    intake_.require_room_for_update(planned_bytes_);
    this->update(oriented(intake_.with_values(values)), 0);
  }

  void update_matrix(const ViewOf<T>& a) final {
    intake_.require_room_for_update(planned_bytes_);
    this->update(oriented(intake_.with_values_of(a)), 0);
  }

  void update_shared(const SharedMatrix<T>& /*a*/) final { planner::require_cpu(Device::cuda, "a shared matrix"); }

 protected:
  DeviceEngine(const ViewOf<T>& a, Transpose transpose, const Options& options)
      : DeviceEngine::PlannedEngine(options), intake_(a, options) {
    if (transpose != Transpose::no) transposition_.emplace(intake_.pattern());
  }

  /// The constructor of the operation's class ends with this.
  void choose_first(const Stopwatch& started) {
    this->choose(oriented(intake_.first_matrix()), started);
    planned_bytes_ = this->report().bytes;
  }

  /// That of the kernel, after any transposition.
  [[nodiscard]] const DevicePattern& pattern() const {
    return transposition_ ? transposition_->pattern() : intake_.pattern();
  }

  template <class... Operands>
  void launch(const Operands&... operands) const {
    const std::lock_guard lock(mutex_);
    this->plan().apply(operands...);
  }

 private:
  [[nodiscard]] DeviceMatrix<T> oriented(const DeviceMatrix<T>& a) const {
    return transposition_ ? (*transposition_)(a) : a;
  }

  Intake<T> intake_;
  std::optional<Transposition> transposition_;
  std::size_t planned_bytes_ = 0;
  mutable std::mutex mutex_;  // A call's launches share a workspace, so another's must not come between them.
};

}  // namespace sparsewise::cuda
