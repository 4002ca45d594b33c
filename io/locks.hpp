#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "tailrace/io/root.hpp"

namespace tailrace::io {

/// An exclusive lock, named within a root. It ends with this object or its process.
class Lock {
public:
  /// Nothing when it is held, by this process too.
  static std::optional<Lock> try_take(const Root& root, std::string_view name);
  /// Waits for the holder.
  static Lock take(const Root& root, std::string_view name);
  static bool is_held(const Root& root, std::string_view name);

private:
  explicit Lock(std::unique_ptr<File> file) : file_(std::move(file)) {}

  std::unique_ptr<File> file_;
};

/// Keeps every file that is in use when it is taken, or later, from being removed. Take it before
/// reading the record that names the files. It needs only read access to the root.
class ReaderLease {
public:
  explicit ReaderLease(const Root& root);

private:
  std::unique_ptr<File> file_;
};

/// Whether a lease taken at or before this `monotonic_nanos` time is still held. A file that no
/// record has named since then may be removed once this is false.
bool has_readers_since(const Root& root, std::uint64_t retired_nanos);

} // namespace tailrace::io
