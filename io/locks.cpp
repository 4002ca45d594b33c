#include "tailrace/io/locks.hpp"

#include <chrono>
#include <thread>

#include "tailrace/io/escaping.hpp"
#include "tailrace/io/whole_files.hpp"

namespace tailrace::io {
namespace {

Path lock_path(const Root& root, std::string_view name) {
  return root.locks() / (escape_name(name) + ".lock");
}

// A lease is a shared lock on the byte of this file whose offset is the time it was taken. The
// kernel then answers "is any older lease held?" in one call, and forgets a reader that dies.
Path leases_path(const Root& root) { return root.locks() / "readers"; }

std::unique_ptr<File> create(const Root& root, const Path& path) {
  make_directories(root.fs(), root.locks());
  return root.fs().open(path, OpenMode::create_or_write);
}

bool is_locked(const Root& root, const Path& path, LockRange range) {
  const auto file = root.fs().try_open(path, OpenMode::read);
  return file && file->is_locked(range);
}

} // namespace

std::optional<Lock> Lock::try_take(const Root& root, std::string_view name) {
  create(root, leases_path(root)); // for readers who may not write here
  auto file = create(root, lock_path(root, name));
  if (!file->try_lock(LockKind::exclusive, {})) {
    return std::nullopt;
  }
  return Lock(std::move(file));
}

Lock Lock::take(const Root& root, std::string_view name) {
  while (true) {
    if (auto lock = try_take(root, name)) {
      return std::move(*lock);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

bool Lock::is_held(const Root& root, std::string_view name) {
  return is_locked(root, lock_path(root, name), {});
}

ReaderLease::ReaderLease(const Root& root)
    : file_(root.fs().try_open(leases_path(root), OpenMode::read)) {
  if (!file_ && root.fs().stat(root.path())) {
    file_ = create(root, leases_path(root));
  }
  if (file_) {
    const bool locked = file_->try_lock(LockKind::shared, {root.fs().monotonic_nanos(), 1});
    TAILRACE_ASSERT(locked);
  }
}

bool has_readers_since(const Root& root, std::uint64_t retired_nanos) {
  return is_locked(root, leases_path(root), {0, retired_nanos + 1});
}

} // namespace tailrace::io
