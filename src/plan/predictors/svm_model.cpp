#include "plan/predictors/svm_model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <sparsewise/error.hpp>

#include "base/stored_format.hpp"
#include "base/text.hpp"
#include "matrix/check.hpp"
#include "plan/predictors/bytes.hpp"

namespace sparsewise::learn {
namespace {

using namespace bytes;

// Version 2 adds biases and probabilities.
constexpr StoredFormat svm_format{"model", "", 2};

template <class T>
bool is_sound(const SvmModel<T>& model) {
  const std::vector<std::int64_t>& starts = model.class_starts;
  if (model.kernel < KernelType::gaussian || model.kernel > KernelType::polynomial || model.degree < 1) return false;
  if (model.centre.empty() || starts.size() < 2 || starts[0] != 0 || !std::ranges::is_sorted(starts)) return false;
  if (starts.back() != std::ssize(model.samples) / model.features()) return false;
  return std::ranges::all_of(model.machines, [&](const auto& machine) {
    if (machine.first < 0 || machine.second < model.rest) return false;
    if (std::max(machine.first, machine.second) >= model.classes()) return false;
    if (machine.second == model.rest) return std::ssize(machine.weights) == starts.back();
    return std::ssize(machine.weights) == model.rows_of(machine.first).size() + model.rows_of(machine.second).size();
  });
}

// log(exp(a) + exp(b))
double log_sum(double a, double b) {
  const auto [less, more] = std::minmax(a, b);
  return std::isinf(more) ? more : more + std::log1p(std::exp(less - more));
}

// Each machine gives the odds of another class, or of the rest, against one class. That class's probability is one
// over one plus the sum of those odds. Machines need not agree, so the results are scaled to a sum of 1.
template <class T>
std::vector<double> log_probabilities(const SvmModel<T>& model, std::span<const double> margins) {
  std::vector<double> result(model.classes());
  for (std::size_t k = 0; k < model.machines.size(); ++k) {
    const auto& machine = model.machines[k];
    const double odds = machine.slope * margins[k] + machine.intercept;
    result[machine.first] = log_sum(result[machine.first], -odds);
    if (machine.second != model.rest) result[machine.second] = log_sum(result[machine.second], odds);
  }
  double total = -HUGE_VAL;
  for (int label = 0; label < model.classes(); ++label) {
    result[label] = model.rows_of(label).size() == 0 ? -HUGE_VAL : -result[label];
    total = log_sum(total, result[label]);
  }
  for (double& value : result) value -= total;
  return result;
}

}  // namespace

std::vector<std::string> kernel_type_names() { return {"gaussian", "linear", "polynomial"}; }

KernelType kernel_type_named(std::string_view name) {
  const std::vector<std::string> names = kernel_type_names();
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<KernelType>(found - names.begin());
  throw Error(ErrorCode::invalid_argument, concat("unknown kernel \"", name, "\"; use one of ", join(names, ", ")));
}

template <Scalar T>
std::vector<double> SvmModel<T>::margins(std::span<const double> sample) const {
  check_length("a sample", sample.size(), features(), "one for each feature");
  // Squared distances or dot products, which every machine shares.
  std::vector<double> likeness(class_starts.back());
  for (std::size_t row = 0; row < likeness.size(); ++row) {
    for (std::int64_t col = 0; col < features(); ++col) {
      const double own = sample[col] - centre[col];
      const double other = samples[row * features() + col];
      likeness[row] += kernel == KernelType::gaussian ? (own - other) * (own - other) : own * other;
    }
  }
  std::vector<double> result;
  for (const Machine& machine : machines) {
    double margin = machine.bias;
    const T* weight = machine.weights.data();
    const auto add = [&](Range rows) {
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        double value = likeness[row];
        if (kernel == KernelType::gaussian) value = std::exp(-machine.gamma * value);
        if (kernel == KernelType::polynomial) value = std::pow(machine.gamma * value + 1, degree);
        margin += *weight++ * value;
      }
    };
    add(machine.second == rest ? Range{0, class_starts.back()} : rows_of(machine.first));
    if (machine.second != rest) add(rows_of(machine.second));
    result.push_back(margin);
  }
  return result;
}

template <Scalar T>
std::vector<double> SvmModel<T>::scores(std::span<const double> margins) const {
  if (has_probabilities) return log_probabilities(*this, margins);
  std::vector<double> result(classes());
  std::vector<double> strength(classes());
  for (std::size_t k = 0; k < machines.size(); ++k) {
    const Machine& machine = machines[k];
    if (machine.second == rest) {
      result[machine.first] = margins[k];
    } else {
      result[margins[k] >= 0 ? machine.first : machine.second] += 1;
      strength[machine.first] += margins[k];
      strength[machine.second] -= margins[k];
    }
  }
  for (int label = 0; label < classes(); ++label) {
    result[label] += strength[label] / (2 * (std::abs(strength[label]) + 1));
    if (rows_of(label).size() == 0) result[label] = -std::numeric_limits<double>::infinity();
  }
  return result;
}

template <Scalar T>
int SvmModel<T>::choose(std::span<const double> margins) const {
  const std::vector<double> all = scores(margins);
  return static_cast<int>(std::ranges::max_element(all) - all.begin());
}

template <Scalar T>
void SvmModel<T>::write(std::string& bytes) const {
  const bool has_bias = std::ranges::any_of(machines, [](const Machine& machine) { return machine.bias != 0; });
  const std::int32_t version = has_bias || has_probabilities ? 2 : 1;
  put(bytes, version);
  put<std::int32_t>(bytes, sizeof(T));
  put(bytes, kernel);
  put(bytes, degree);
  if (version > 1) put<std::uint8_t>(bytes, has_probabilities);
  put_all(bytes, centre);
  put_all(bytes, class_starts);
  put<std::uint64_t>(bytes, machines.size());
  for (const Machine& machine : machines) {
    put(bytes, machine.first);
    put(bytes, machine.second);
    put(bytes, machine.gamma);
    put(bytes, machine.regularization);
    put_all(bytes, machine.weights);
    if (version == 1) continue;
    for (const double number : {machine.bias, machine.slope, machine.intercept}) put(bytes, number);
  }
  put_all(bytes, samples);  // Last, so that the string does not grow again once it is large.
}

template <Scalar T>
SvmModel<T> SvmModel<T>::read(std::string_view& bytes) {
  const auto version = take<std::int32_t>(bytes);
  if (version != 1) svm_format.require_version(to_text(version));
  if (take<std::int32_t>(bytes) != sizeof(T)) refuse_damage();
  SvmModel model;
  model.kernel = take<KernelType>(bytes);
  model.degree = take<std::int32_t>(bytes);
  model.has_probabilities = version > 1 && take<std::uint8_t>(bytes) != 0;
  take_all(bytes, model.centre);
  take_all(bytes, model.class_starts);
  for (auto left = take<std::uint64_t>(bytes); left > 0; --left) {
    Machine machine{take<std::int32_t>(bytes), take<std::int32_t>(bytes), take<double>(bytes), take<double>(bytes)};
    take_all(bytes, machine.weights);
    if (version > 1) {
      for (double* number : {&machine.bias, &machine.slope, &machine.intercept}) *number = take<double>(bytes);
    }
    model.machines.push_back(std::move(machine));
  }
  take_all(bytes, model.samples);
  if (!is_sound(model)) refuse_damage();
  return model;
}

template struct SvmModel<float>;
template struct SvmModel<double>;

}  // namespace sparsewise::learn
