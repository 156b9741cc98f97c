#include <nanobind/stl/optional.h>
#include <pthread.h>

#include <exception>

#include "bindings.hpp"

namespace sparsewise::python {
namespace {

const char* name_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
      return "invalid_argument";
    case ErrorCode::invalid_matrix:
      return "invalid_matrix";
    case ErrorCode::invalid_file:
      return "invalid_file";
    case ErrorCode::io:
      return "io";
    case ErrorCode::unsupported:
      return "unsupported";
    case ErrorCode::too_large:
      return "too_large";
    case ErrorCode::not_applicable:
      return "not_applicable";
    case ErrorCode::not_converged:
      return "not_converged";
  }
  return "";
}

// Messages quote file names, which need not be UTF-8.
nb::object decode(const char* text) { return nb::steal(PyUnicode_DecodeFSDefault(text)); }

void translate(const std::exception_ptr& failure, void* /*payload*/) {
  try {
    std::rethrow_exception(failure);
  } catch (const Interrupted&) {
    return;  // The signal handler's exception is pending.
  } catch (const Error& error) {
    if (PyErr_Occurred() != nullptr) return;  // So it is if another thread of the team failed meanwhile.
    const Place& place = error.place();
    const nb::object type = nb::module_::import_("sparsewise._errors")
                                .attr(error.code() == ErrorCode::not_applicable ? "NotApplicable" : "Error");
    const nb::object file = place.file.empty() ? nb::none() : decode(place.file.c_str());
    PyErr_SetObject(type.ptr(), type(decode(error.what()), name_of(error.code()), file, place.line, place.row).ptr());
  }
}

}  // namespace
}  // namespace sparsewise::python

NB_MODULE(_core, module) {
  using namespace sparsewise::python;
  nb::register_exception_translator(translate);
  nb::set_leak_warnings(false);  // A plan that a daemon thread holds at exit is no fault of the user's.
  main_thread = nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  pthread_atfork(nullptr, nullptr, [] {
    ++forks;
    main_thread = PyThread_get_thread_ident();
  });
  module.attr("__version__") = SPARSEWISE_VERSION;
  bind_options(module);
  bind_planner(module);
  bind_arrays(module);
  bind_io(module);
  bind_solve(module);
  bind_solver(module);
  bind_spmv(module);
  bind_spmm(module);
  bind_tensors(module);
  bind_spgemm(module);
  bind_multiply(module);
  bind_largest(module);
  bind_gpu(module);
  bind_learn(module);
  bind_accelerate(module);
}
