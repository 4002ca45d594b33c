#pragma once

// <root>/daemon.json tells clients on this host where the root's daemon listens.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/daemon/runtime/listen.hpp"
#include "tailrace/io/locks.hpp"

namespace tailrace::daemon {

struct Announcement {
  std::int64_t process_id = 0;
  /// By part: `http`, `flight`, `ship`.
  std::map<std::string, Endpoint> endpoints;
  /// What only the running daemon knows, for `status`.
  std::vector<std::string> problems;
  std::vector<std::string> warnings;

  bool operator==(const Announcement&) const = default;
};

/// Keeps the file true while it lives. Only the holder of the daemon lock may make one.
class Announcer {
public:
  explicit Announcer(const io::Root& root) : root_(root) {}
  Announcer(const Announcer&) = delete;
  Announcer& operator=(const Announcer&) = delete;
  ~Announcer();

  /// Writes only a change. A failure, as on a full disk, is logged, and the next call tries again.
  void update(const Announcement& announcement);

private:
  io::Root root_;
  std::optional<Announcement> written_;
  std::optional<io::Lock> lock_;
  bool is_failing_ = false;
};

/// Nothing unless a daemon is ready. A file that a killed daemon left is never believed: another
/// program may have its ports by now, and would be sent the token.
std::optional<Announcement> read_announcement(const io::Root& root);

/// Waits for a daemon that is starting. Throws an Error with the remedy when none is running, or
/// the part is turned off.
Endpoint find_endpoint(const io::Root& root, const std::string& part);

} // namespace tailrace::daemon
