// Fortran sees each block transposed, so its operands swap places and the upper triangle is its lower one.
#include "svm/blas.hpp"

#include <dlfcn.h>
#include <omp.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <mutex>
#include <sparsewise/error.hpp>

#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace sparsewise::learn::svm::blas {
namespace {

using Find = std::function<void*(const std::string&)>;
using Flag = const char*;
// A library may be built for 32-bit or for 64-bit integers, as SciPy's is. Both find a small number at this address.
using Integer = std::int64_t;
static_assert(std::endian::native == std::endian::little);
using Size = const Integer&;

// A call cannot be interrupted, so large products are made in tiles of about this many multiply-adds.
constexpr std::int64_t tile_work = std::int64_t{1} << 31;
// Each tile packs its factors again, which a smaller one would not repay.
constexpr std::int64_t least_tile_side = 256;
// Touching fresh memory takes time too, however shallow the product.
constexpr std::int64_t most_tile_side = 2048;

// Up to this many rows are taken one by one, by the routines for vectors, which pack nothing.
constexpr std::int64_t most_single_rows = 2;

std::int64_t tile_side(std::int64_t depth) {
  const auto area = static_cast<std::uint64_t>(tile_work / std::max<std::int64_t>(depth, 1));
  return std::clamp(std::int64_t{1} << (std::bit_width(area) / 2), least_tile_side, most_tile_side);
}

template <class T>
struct Routines {
  void (*gemm)(Flag, Flag, Size, Size, Size, const T&, const T*, Size, const T*, Size, const T&, T*, Size);
  void (*gemv)(Flag, Size, Size, const T&, const T*, Size, const T*, Size, const T&, T*, Size);
  void (*syrk)(Flag, Flag, Size, Size, const T&, const T*, Size, const T&, T*, Size);
  void (*potrf)(Flag, Size, T*, Size, Integer&);
  void (*trsv)(Flag, Flag, Flag, Size, const T*, Size, T*, Size);
  void (*trsm)(Flag, Flag, Flag, Flag, Size, Size, const T&, const T*, Size, T*, Size);
};

template <class T>
Routines<T> routines;

std::mutex mutex;
bool bound = false;
int holders = 0;
int callers_threads = 1;
int (*get_threads)() = nullptr;
void (*set_threads)(int) = nullptr;

// An OpenBLAS on OpenMP has no count of its own: it sets and reads the calling thread's, which the team also obeys.
// So that count is lowered only for the length of a call.
class LoweredOpenMp {
 public:
  LoweredOpenMp() { omp_set_num_threads(1); }
  LoweredOpenMp(const LoweredOpenMp&) = delete;
  LoweredOpenMp& operator=(const LoweredOpenMp&) = delete;
  ~LoweredOpenMp() { omp_set_num_threads(before_); }

 private:
  int before_ = omp_get_max_threads();
};

template <class Function>
void bind(Function& function, void* address) {
  function = reinterpret_cast<Function>(address);
}

template <class T>
void bind_type(const std::string& prefix, const Find& find) {
  bind(routines<T>.gemm, find(prefix + "gemm"));
  bind(routines<T>.gemv, find(prefix + "gemv"));
  bind(routines<T>.syrk, find(prefix + "syrk"));
  bind(routines<T>.potrf, find(prefix + "potrf"));
  bind(routines<T>.trsv, find(prefix + "trsv"));
  bind(routines<T>.trsm, find(prefix + "trsm"));
}

void bind_all(const Find& find) {
  bind_type<float>("s", find);
  bind_type<double>("d", find);
  bound = true;
}

void open_openblas() {
  void* library = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL);
  const auto symbol = [library](const std::string& name) {
    void* address = library == nullptr ? nullptr : dlsym(library, name.c_str());
    if (address != nullptr) return address;
    throw Error(ErrorCode::unsupported, concat("the LS-SVM needs OpenBLAS (on Debian, libopenblas0): ", dlerror()));
  };
  bind(get_threads, symbol("openblas_get_num_threads"));
  bind(set_threads, symbol("openblas_set_num_threads"));
  bind_all([&](const std::string& name) { return symbol(name + "_"); });
}

template <class T>
void substitute(Flag transposed, Input<T> u, Block<T> rhs) {
  if (u.rows == 0) return;
  const LoweredOpenMp lowered;
  if (rhs.rows > most_single_rows) {
    return routines<T>.trsm("L", "L", transposed, "N", u.rows, rhs.rows, 1, u.data, u.stride, rhs.data, rhs.stride);
  }
  for (std::int64_t row = 0; row < rhs.rows; ++row) {
    routines<T>.trsv("L", transposed, "N", u.rows, u.data, u.stride, rhs[row], 1);
  }
}

}  // namespace

void borrow(const Find& find) {
  const std::lock_guard lock(mutex);
  if (!bound) bind_all(find);
}

SingleThreaded::SingleThreaded() {
  const std::lock_guard lock(mutex);
  if (!bound) open_openblas();
  if (holders++ > 0 || set_threads == nullptr) return;
  const LoweredOpenMp lowered;
  callers_threads = get_threads();
  set_threads(1);
}

SingleThreaded::~SingleThreaded() {
  const std::lock_guard lock(mutex);
  const LoweredOpenMp lowered;
  if (--holders == 0 && set_threads != nullptr) set_threads(callers_threads);
}

template <class T>
void multiply(Transposed transposed, T alpha, Input<T> a, Input<T> b, T beta, Block<T> c) {
  const bool first = transposed == Transposed::first;
  const bool second = transposed == Transposed::second;
  const std::int64_t depth = first ? a.rows : a.cols;
  if (depth == 0 && beta == 1) return;
  if (c.rows <= most_single_rows && c.cols > 0 && depth > 0 && !first) {
    check_interrupt();
    const LoweredOpenMp lowered;
    for (std::int64_t row = 0; row < c.rows; ++row) {
      routines<T>.gemv(second ? "T" : "N", b.cols, b.rows, alpha, b.data, b.stride, a[row], 1, beta, c[row], 1);
    }
    return;
  }
  const std::int64_t side = tile_side(depth);
  for (std::int64_t row = 0; row < c.rows; row += side) {
    for (std::int64_t col = 0; col < c.cols; col += side) {
      check_interrupt();
      const LoweredOpenMp lowered;
      routines<T>.gemm(second ? "T" : "N", first ? "T" : "N", std::min(side, c.cols - col),
                       std::min(side, c.rows - row), depth, alpha, second ? b[col] : b.data + col, b.stride,
                       first ? a.data + row : a[row], a.stride, beta, c[row] + col, c.stride);
    }
  }
}

template <class T>
void square(Transposed transposed, T alpha, Input<T> a, T beta, Block<T> c) {
  const bool first = transposed == Transposed::first;
  const std::int64_t depth = first ? a.rows : a.cols;
  const std::int64_t side = tile_side(depth);
  const auto vectors = [&](Range some) { return first ? a.part({0, a.rows}, some) : a.part(some); };
  for (std::int64_t row = 0; row < c.rows; row += side) {
    const Range own{row, std::min<std::int64_t>(row + side, c.rows)};
    const Range right{own.end, c.cols};
    check_interrupt();
    const LoweredOpenMp lowered;
    routines<T>.syrk("L", first ? "N" : "T", own.size(), depth, alpha, vectors(own).data, a.stride, beta, c[row] + row,
                     c.stride);
    if (right.size() > 0) multiply<T>(transposed, alpha, vectors(own), vectors(right), beta, c.part(own, right));
  }
}

template <class T>
bool factor(Block<T> a) {
  const LoweredOpenMp lowered;
  Integer status = 0;
  if (a.rows > 0) routines<T>.potrf("L", a.rows, a.data, a.stride, status);
  return status == 0;
}

template <class T>
void forward_substitute(Input<T> u, Block<T> rhs) {
  substitute<T>("N", u, rhs);
}

template <class T>
void back_substitute(Input<T> u, Block<T> rhs) {
  substitute<T>("T", u, rhs);
}

template void multiply(Transposed, float, Input<float>, Input<float>, float, Block<float>);
template void multiply(Transposed, double, Input<double>, Input<double>, double, Block<double>);
template void square(Transposed, float, Input<float>, float, Block<float>);
template void square(Transposed, double, Input<double>, double, Block<double>);
template bool factor(Block<float>);
template bool factor(Block<double>);
template void forward_substitute(Input<float>, Block<float>);
template void forward_substitute(Input<double>, Block<double>);
template void back_substitute(Input<float>, Block<float>);
template void back_substitute(Input<double>, Block<double>);

}  // namespace sparsewise::learn::svm::blas
