#include "worker.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <new>
#include <system_error>

#include "base/text.hpp"
#include "base/threads.hpp"

namespace sparsewise::cli {

/// In memory that both processes see.
struct Worker::Step {
  std::atomic<std::uint64_t> number = 0;
  std::atomic<double> limit = 1e300;
  std::array<char, 128> name{};  // Read only once the child is stopped.
};

namespace {

// Time is counted in waits that ran out, so that a run that is suspended for a while is not taken for a hang.
constexpr int wait_milliseconds = 50;

template <class Result>
Result checked(Result result) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): mmap fails with an address of -1.
  if (result == Result(-1)) throw std::system_error(errno, std::generic_category(), "cannot run a measuring process");
  return result;
}

class Child {
 public:
  explicit Child(const std::function<void(Worker&)>& work) {
    std::array<int, 2> ends{};
    checked(pipe(ends.data()));
    std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, there is no status to wait for.
    const pid_t parent = getpid();
    id_ = checked(fork());
    if (id_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      allow_threads_after_fork();
      close(ends[0]);
      _exit(getppid() == parent ? run(work, Worker(*step_, ends[1])) : 1);
    }
    close(ends[1]);
    pipe_ = ends[0];
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    if (id_ > 0) kill(id_, SIGKILL);
    if (id_ > 0) wait();
    close(pipe_);
    munmap(step_, sizeof *step_);
  }

  [[nodiscard]] const Worker::Step& step() const { return *step_; }

  [[nodiscard]] bool has_news() const {
    pollfd watched{pipe_, POLLIN, 0};
    return poll(&watched, 1, wait_milliseconds) > 0;
  }

  /// False once the child has ended.
  bool read_into(std::string& inbox) const {
    std::array<char, 1 << 14> bytes;
    const ssize_t count = checked(::read(pipe_, bytes.data(), bytes.size()));
    inbox.append(bytes.data(), count);
    return count > 0;
  }

  void stop() const { kill(id_, SIGKILL); }

  int wait() {
    int status = 0;
    waitpid(id_, &status, 0);
    id_ = 0;
    return status;
  }

 private:
  static int run(const std::function<void(Worker&)>& work, Worker worker) noexcept {
    work(worker);
    return 0;
  }

  Worker::Step* step_ =
      new (checked(mmap(nullptr, sizeof(Worker::Step), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)))
          Worker::Step;
  pid_t id_ = 0;
  int pipe_ = -1;
};

// A message is its parts, each after a mark and before a null character, and then one more null.
void deliver(std::string& inbox, const std::function<void(const std::vector<std::string>&)>& receive) {
  constexpr std::string_view end_mark("\0\0", 2);
  for (std::size_t end = 0; (end = inbox.find(end_mark)) != std::string::npos; inbox.erase(0, end + end_mark.size())) {
    std::vector<std::string> parts;
    for (std::size_t at = 0; at < end; at += parts.back().size() + 2) parts.emplace_back(&inbox[at + 1]);
    receive(parts);
  }
}

}  // namespace

void Worker::begin(std::string_view name, double seconds) {
  ++step_.number;
  step_.limit = seconds;
  step_.name[name.copy(step_.name.data(), step_.name.size() - 1)] = '\0';
}

void Worker::send(const std::vector<std::string>& parts) const {
  std::string message;
  for (const std::string& part : parts) message += concat(">", part.c_str()) + '\0';
  message += '\0';
  for (std::string_view left = message; !left.empty();) {
    left.remove_prefix(checked(::write(pipe_, left.data(), left.size())));
  }
}

std::optional<Casualty> supervise(const std::function<void(Worker&)>& work,
                                  const std::function<void(const std::vector<std::string>&)>& receive,
                                  const std::function<bool()>& go_on) {
  Child child(work);
  std::string inbox;
  std::string cause;
  std::uint64_t step = 0;
  double waited = 0;
  while (go_on()) {
    if (!cause.empty() || child.has_news()) {
      if (child.read_into(inbox)) {
        deliver(inbox, receive);
        continue;
      }
      const int status = child.wait();
      if (status == 0) break;
      if (cause.empty()) cause = concat("crashed: ", WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
      return Casualty{child.step().name.data(), cause};
    }
    const double limit = child.step().limit;
    const std::uint64_t now = child.step().number;
    waited = now == step ? waited + wait_milliseconds / 1000.0 : 0;
    step = now;
    if (waited < limit) continue;
    child.stop();
    cause = concat("took over ", limit, " s");
  }
  return std::nullopt;
}

}  // namespace sparsewise::cli
