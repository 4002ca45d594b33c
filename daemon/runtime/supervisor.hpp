#pragma once

// What a service hears from and tells whoever runs it: signals, and systemd's notify protocol.

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace tailrace::daemon {

/// Make one before the process has other threads, and use it from that thread. Without systemd it
/// tells nobody. From then on a write to a closed pipe or socket fails rather than kills.
class Supervisor {
public:
  enum class Request : std::uint8_t { none, reload, stop };

  Supervisor();

  /// SIGHUP is `reload`, and SIGTERM and SIGINT are `stop`. Returns `none` after `longest`, or
  /// sooner when the watchdog needs it.
  Request wait(std::chrono::milliseconds longest);

  /// After starting, and after each reload, whether that worked or not.
  void ready() const { notify("READY=1"); }
  void reloading() const;
  /// From here on Ctrl-C ends the process at once. SIGTERM does not, as `timeout` sends it twice.
  void stopping() const;
  /// Call it after each `wait`, unless the work has hung.
  void alive() const;
  /// One line for `systemctl status`.
  void describe(std::string_view state) const;

private:
  void notify(std::string_view message) const;

  std::string socket_name_;
  /// Zero without a watchdog.
  std::chrono::microseconds watchdog_{};
};

} // namespace tailrace::daemon
