#include "options.hpp"

#include <nanobind/stl/string.h>

#include "base/text.hpp"
#include "bindings.hpp"
#include "options/names.hpp"
#include "options/table.hpp"

namespace sparsewise::python {
namespace {

// Converting one of NumPy's would drop its imaginary part.
bool is_complex(nb::handle given) {
  if (nb::isinstance<nb::float_>(given) || nb::isinstance<nb::int_>(given)) return false;
  return nb::cast<bool>(nb::module_::import_("numpy").attr("iscomplexobj")(given));
}

// Text or a path, or else any real number, NumPy's included.
options::Value value_of(std::string_view name, nb::handle given) {
  if (nb::isinstance<nb::str>(given) || nb::isinstance<nb::bytes>(given) || nb::hasattr(given, "__fspath__")) {
    const auto text = nb::cast<nb::bytes>(nb::module_::import_("os").attr("fsencode")(given));
    return std::string(text.c_str(), text.size());
  }
  if (!is_complex(given)) {
    const double number = PyFloat_AsDouble(given.ptr());
    if (PyErr_Occurred() == nullptr) return number;
    PyErr_Clear();
  }
  throw Error(ErrorCode::invalid_argument, concat(name, " cannot be ", nb::repr(given).c_str()));
}

template <class Struct>
[[noreturn]] void refuse_unknown(std::string_view name) {
  std::vector<std::string> known;
  for (const options::Option& option : options::all()) {
    if (option.belongs_to<Struct>()) known.emplace_back(option.name);
  }
  throw nb::type_error(concat("unknown option '", name, "'; the options are ", join(known, ", ")).c_str());
}

template <class Enum, std::size_t Count>
void bind_enum(nb::module_& module, const char* type, const std::array<options::Named<Enum>, Count>& words) {
  nb::enum_<Enum> bound(module, type);
  for (const auto& [value, name] : words) bound.value(std::string(name).c_str(), value);
}

}  // namespace

template <class Struct>
void set_options(Struct& target, const nb::dict& keywords) {
  for (const auto& [key, value] : keywords) {
    const auto name = nb::cast<std::string>(key);
    const options::Option* option = options::find(name);
    if (option == nullptr || !option->belongs_to<Struct>()) refuse_unknown<Struct>(name);
    if (!value.is_none()) options::Setting(target, *option).set(value_of(name, value));
  }
}

template void set_options(Options&, const nb::dict&);
template void set_options(SolveOptions&, const nb::dict&);
template void set_options(SolverOptions&, const nb::dict&);

void bind_options(nb::module_& module) {
  bind_enum(module, "Effort", options::efforts);
  bind_enum(module, "Device", options::devices);
  bind_enum(module, "Preconditioning", options::preconditionings());
  nb::class_<Options> bound(module, "Options");
  bound.def(nb::init<>())
      .def("set", set_options<Options>)
      .def_prop_rw(
          "stream", [](const Options& options) { return std::bit_cast<std::uintptr_t>(options.stream); },
          [](Options& options, std::uintptr_t address) { options.stream = std::bit_cast<void*>(address); });
  for (const options::Option& option : options::all()) {
    const auto add = [&]<class Pointer>(Pointer member) {
      if constexpr (std::is_member_pointer_v<Pointer>) bound.def_rw(std::string(option.name).c_str(), member);
    };
    std::visit(add, option.planning);
  }
}

}  // namespace sparsewise::python
