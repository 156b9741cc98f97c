// What Spmv, Spmm and Trsv have in common.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <sparsewise/csr.hpp>
#include <sparsewise/report.hpp>
#include <utility>
#include <variant>

namespace sparsewise {

/// A matrix with either type of index.
template <Scalar T>
using ViewOf = std::variant<CsrView<T, std::int32_t>, CsrView<T, std::int64_t>>;

/// A matrix that the library has checked or computed. Only the library's own code can make one.
template <Scalar T>
class SharedMatrix;

namespace detail {

/// A plan on the CPU, or one on a GPU.
template <Scalar T>
class Engine {
 public:
  using Value = T;

  virtual ~Engine() = default;
  virtual void update_values(std::span<const T> values) = 0;
  /// It checks the pattern.
  virtual void update_matrix(const ViewOf<T>& a) = 0;
  /// It trusts the pattern.
  virtual void update_shared(const SharedMatrix<T>& a) = 0;
  [[nodiscard]] virtual const Report& report() const = 0;
  [[nodiscard]] virtual const SharedMatrix<T>* shared_matrix() const { return nullptr; }
};

template <Scalar T>
class Planned {
 public:
  /// Takes a copy of new values for the whole matrix that was planned, in its order. If they take away something that
  /// the kernel relied on, such as symmetry, another one is chosen. If they are refused, the plan keeps the old ones.
  void update_values(std::span<const T> values) { engine_->update_values(values); }

  /// The same from a whole matrix, which must store the planned entries, in any order. Another pattern is refused.
  template <Index I>
  void update_values(const CsrView<T, I>& a) {
    engine_->update_matrix(a);
  }

  [[nodiscard]] const Report& report() const { return engine_->report(); }

  /// For the library's own code: new values on the planned pattern, which is not checked.
  void update_values(const SharedMatrix<T>& a) { engine_->update_shared(a); }
  /// The pattern, for further plans. It has values only while they are borrowed. Null for a CUDA plan.
  [[nodiscard]] const SharedMatrix<T>* shared_matrix() const { return engine_->shared_matrix(); }

 protected:
  using EnginePointer = std::unique_ptr<Engine<T>>;

  struct Shape {
    std::int64_t rows;
    std::int64_t cols;
  };

  Planned(EnginePointer engine, Shape stored, Transpose transpose)
      : engine_(std::move(engine)), shape_(transpose == Transpose::no ? stored : Shape{stored.cols, stored.rows}) {}

  template <class Kind>
  [[nodiscard]] const Kind& engine() const {
    return static_cast<const Kind&>(*engine_);
  }
  [[nodiscard]] const Shape& shape() const { return shape_; }

 private:
  EnginePointer engine_;
  Shape shape_;
};

}  // namespace detail
}  // namespace sparsewise
