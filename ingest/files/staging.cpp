#include "tailrace/ingest/files/staging.hpp"

#include <charconv>

#include "tailrace/ingest/files/staged_import.hpp"

namespace tailrace::ingest {
namespace {

constexpr std::string_view prefix = ".staging-";

// A staging directory is named after the byte of this file that its owner keeps locked.
std::unique_ptr<io::File> open_lock_file(const io::Root& root) {
  io::make_directories(root.fs(), root.locks());
  return root.fs().open(root.locks() / "staging", io::OpenMode::create_or_write);
}

} // namespace

void remove_abandoned_staging(const io::Root& root) {
  for (const io::DirectoryEntry& entry : root.fs().list(root.logs())) {
    std::int64_t byte = -1;
    if (entry.name.starts_with(prefix)) {
      std::from_chars(entry.name.data() + prefix.size(), entry.name.data() + entry.name.size(),
                      byte);
    }
    if (byte < 0) {
      continue;
    }
    if (const auto lock = open_lock_file(root);
        lock->try_lock(io::LockKind::exclusive, {static_cast<std::uint64_t>(byte), 1})) {
      io::remove_tree(root.fs(), root.logs() / entry.name);
    }
  }
}

Staging::Staging(const io::Root& root) : root_(root), lock_(open_lock_file(root)) {
  remove_abandoned_staging(root);
  std::uint64_t byte = 0;
  do {
    byte = binlog::LogId::random().seed() >> 2U;
  } while (!lock_->try_lock(io::LockKind::exclusive, {byte, 1}));
  id_ = std::to_string(byte);
  path_ = root.logs() / (std::string(prefix) + id_);
}

Staging::~Staging() {
  try {
    io::remove_tree(root_.fs(), path_);
  } catch (const std::exception&) {
    // It is abandoned now, and the next staging removes it.
  }
}

} // namespace tailrace::ingest
