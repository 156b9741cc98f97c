#pragma once

namespace sparsewise {

/// For a host that is known to run OpenMP loops between our calls, as PyTorch does. While one lives, its thread's calls
/// run on that thread's pool of GCC's runtime, if there is one, without first finding out that it keeps the cores.
class OpenmpHost {
 public:
  OpenmpHost();
  OpenmpHost(const OpenmpHost&) = delete;
  OpenmpHost& operator=(const OpenmpHost&) = delete;
  ~OpenmpHost();
};

}  // namespace sparsewise
