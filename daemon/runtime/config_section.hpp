#pragma once

// Typed reading of a TOML file, in which a key that nobody asks for is a mistake.

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/io/file_system.hpp"

namespace tailrace::daemon {

/// One table of the file, which may be absent. Each getter gives nothing when the key is absent
/// or its value is a mistake. Mistakes are collected, and thrown together by `read_toml`.
class ConfigSection {
public:
  struct State;
  explicit ConfigSection(State* state) : state_(state) {}

  std::optional<bool> flag(std::string_view key);
  std::optional<std::uint64_t> count(std::string_view key, std::uint64_t least, std::uint64_t most);
  /// A TOML date or time of day counts as a string.
  std::optional<std::string> text(std::string_view key);
  /// A list of strings, or one.
  std::optional<std::vector<std::string>> texts(std::string_view key);
  /// The position of the value among the choices.
  std::optional<std::size_t> choice(std::string_view key, const std::vector<std::string>& choices);
  /// Such as "512MiB".
  std::optional<std::uint64_t> size_bytes(std::string_view key, std::string_view least);
  /// Such as "30s". It lies between `least` and `most`, which are written the same way.
  std::optional<std::chrono::milliseconds> duration(std::string_view key, std::string_view least,
                                                    std::string_view most = "36500d");
  /// Absolute. A relative one starts at the file's folder.
  std::optional<io::Path> path(std::string_view key);

  ConfigSection section(std::string_view key);
  /// `[[key]]`, or one `[key]`.
  std::vector<ConfigSection> sections(std::string_view key);
  /// For a table whose keys are the user's own names.
  std::vector<std::string> keys();
  bool has(std::string_view key) const;

  /// Records a mistake at the key's line, or at the table's when the key is absent.
  void refuse(std::string_view key, const std::string& cause);

private:
  State* state_;
};

/// Parses the text of the file at `path` and hands its top table to `read`.
void read_toml(std::string_view text, const io::Path& path,
               const std::function<void(ConfigSection)>& read);

} // namespace tailrace::daemon
