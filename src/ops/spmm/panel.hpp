// A panel is a few columns of a column-major block, copied into row-major order so that a row fills vectors.
#pragma once

#include <atomic>
#include <sparsewise/array.hpp>

#include "base/memory.hpp"
#include "base/threads.hpp"

namespace sparsewise::spmm {

constexpr std::int64_t cache_line = 64;

/// Two cache lines a row. With more, the rows that a matrix row refers to would leave the caches sooner.
template <class T>
constexpr std::int64_t widest_panel = 2 * cache_line / sizeof(T);

/// Room for one panel, which a plan lends to one call at a time.
template <class T>
class PanelStore {
 public:
  /// The store's room, or new memory if another call has that or it is too small.
  class Loan {
   public:
    Loan(PanelStore& store, std::size_t size)
        : store_(size <= store.room_.size() && !store.lent_.test_and_set(std::memory_order_acquire) ? &store : nullptr),
          own_(store_ == nullptr ? size : 0) {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      if (store_ != nullptr) store_->lent_.clear(std::memory_order_release);
    }

    T* data() { return store_ != nullptr ? store_->room_.data() : own_.data(); }

   private:
    PanelStore* store_;
    Array<T> own_;
  };

  explicit PanelStore(std::size_t size) : room_(size) {}
  [[nodiscard]] std::size_t bytes() const { return bytes_of(room_); }

 private:
  Array<T> room_;
  std::atomic_flag lent_;
};

/// `to[j * to_stride + i] = from[i * from_stride + j] + beta * to[...]` for `lines` values of i and `length` of j.
/// With `beta == 0`, `to` is not read. Complex numbers take no other beta.
template <class T>
using Transposer = void (*)(const T* from, std::int64_t from_stride, std::int64_t lines, std::int64_t length, T* to,
                            std::int64_t to_stride, RealOf<T> beta);

template <RealScalar T>
struct PanelLoops {
  using Complex = std::complex<T>;

  Transposer<T> transpose;
  Transposer<Complex> transpose_complex;
  /// `to = alpha * from + beta * to`, where the lines of `from` have no gaps. With `beta == 0`, `to` is not read.
  void (*combine)(const Complex* from, std::int64_t lines, std::int64_t length, Complex* to, std::int64_t to_stride,
                  Complex alpha, Complex beta);
};

/// For the instruction set in use.
template <RealScalar T>
PanelLoops<T> panel_loops();

}  // namespace sparsewise::spmm
