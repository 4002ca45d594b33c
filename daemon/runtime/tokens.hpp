#pragma once

// A root's tokens are in tokens/read-only and tokens/read-write, one to a line. They need file
// modes, so they are on the real disk. No message from here holds a token.

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tailrace/io/root.hpp"

namespace tailrace::daemon {

/// Each allows all that those before it do.
enum class Access : std::uint8_t { none, read_only, read_write };

io::Path token_path(const io::Root& root, Access access);

/// The tokens that a server accepts. Any thread may call it.
class Tokens {
public:
  /// Generates each file that is missing, for its owner alone. Refuses one that is open to all.
  explicit Tokens(const io::Root& root);

  /// Reads the files again. A failure keeps the old tokens.
  void reload();
  /// Its time does not depend on how much of the token is right. Ask for each request, so that a
  /// token that was withdrawn stops working.
  Access access_of(std::string_view token) const;
  /// The same for the value of an Authorization header: `Bearer TOKEN`, or `Basic` with any user
  /// name and the token as the password.
  Access access_of_header(std::string_view authorization) const;

private:
  io::Root root_;
  mutable std::mutex mutex_;
  std::vector<std::pair<std::string, Access>> digests_;
};

/// The first token in a file. Throws when there is none.
std::string read_token_file(const io::Path& path);

/// For a client: `$TAILRACE_TOKEN`, when it is set.
std::optional<std::string> token_from_environment();

/// For a client of this root's own daemon, and of no other: the weakest token with that access
/// that this user can read. Throws an Error with the remedy when there is none.
std::string find_token(const io::Root& root, Access needed);

} // namespace tailrace::daemon
