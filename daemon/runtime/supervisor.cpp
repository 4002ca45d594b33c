#include "tailrace/daemon/runtime/supervisor.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <cstddef>
#include <cstdlib>

namespace tailrace::daemon {
namespace {

using std::chrono::microseconds;

sigset_t signal_set(std::initializer_list<int> numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) {
    sigaddset(&signals, number);
  }
  return signals;
}

/// Removes the variable, so that a child such as the compiler does not speak for the service.
std::string take_variable(const char* name) {
  const char* value = std::getenv(name);
  std::string text = value != nullptr ? value : "";
  ::unsetenv(name);
  return text;
}

} // namespace

Supervisor::Supervisor() : socket_name_(take_variable("NOTIFY_SOCKET")) {
  const sigset_t signals = signal_set({SIGTERM, SIGINT, SIGHUP});
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  const std::string period = take_variable("WATCHDOG_USEC");
  if (const std::string watched = take_variable("WATCHDOG_PID");
      watched.empty() || watched == std::to_string(::getpid())) {
    microseconds::rep count = 0;
    std::from_chars(period.data(), period.data() + period.size(), count);
    watchdog_ = microseconds(count);
  }
}

Supervisor::Request Supervisor::wait(std::chrono::milliseconds longest) {
  const microseconds pause =
      watchdog_.count() > 0 ? std::min<microseconds>(longest, watchdog_ / 4) : longest;
  const timespec timeout{.tv_sec = pause.count() / 1'000'000,
                         .tv_nsec = pause.count() % 1'000'000 * 1000};
  const sigset_t signals = signal_set({SIGTERM, SIGINT, SIGHUP});
  const int number = ::sigtimedwait(&signals, nullptr, &timeout);
  if (number < 0) {
    return Request::none;
  }
  return number == SIGHUP ? Request::reload : Request::stop;
}

void Supervisor::reloading() const {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  notify("RELOADING=1\nMONOTONIC_USEC=" + std::to_string(now / microseconds(1)));
}

void Supervisor::stopping() const {
  notify("STOPPING=1");
  const sigset_t signals = signal_set({SIGINT});
  ::pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

void Supervisor::alive() const {
  if (watchdog_.count() > 0) {
    notify("WATCHDOG=1");
  }
}

void Supervisor::describe(std::string_view state) const {
  notify("STATUS=" + std::string(state.substr(0, state.find('\n'))));
}

// A message that is lost shows in systemd, as a start or a watchdog that timed out.
void Supervisor::notify(std::string_view message) const {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (socket_name_.empty() || socket_name_.size() >= sizeof address.sun_path) {
    return;
  }
  socket_name_.copy(address.sun_path, socket_name_.size());
  if (socket_name_.front() == '@') {
    address.sun_path[0] = '\0';
  }
  if (const int socket = ::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0); socket >= 0) {
    ::sendto(socket, message.data(), message.size(), MSG_DONTWAIT,
             reinterpret_cast<const sockaddr*>(&address),
             static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + socket_name_.size()));
    ::close(socket);
  }
}

} // namespace tailrace::daemon
