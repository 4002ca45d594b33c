#include "tailrace/daemon/ship/mirror.hpp"

#include <limits>

#include "tailrace/binlog/log_name.hpp"
#include "tailrace/daemon/ship/frame_cursor.hpp"
#include "tailrace/io/whole_files.hpp"

namespace tailrace::ship {
namespace {

/// From the mirrors' folder.
constexpr int levels_to_root = 2;
/// The disk is set to work on each full stretch of this size, ahead of the sync.
constexpr std::uint64_t writeback_bytes = 4 << 20;

} // namespace

io::Path mirror_folder(const io::Root& root) { return root.logs() / "shipped"; }

void make_mirror_folder(const io::Root& root) {
  io::make_directories(root.fs(), mirror_folder(root));
  io::sync_names(root.fs(), root.logs(), levels_to_root - 1);
}

// The name is that of a log, since compression and retention go by names. Two hosts may use one
// sequence number, so the number is taken from the id.
io::Path mirror_path(const io::Root& root, const binlog::LogHeader& header) {
  return mirror_folder(root) / binlog::log_file_name({header.location, header.id.seed()});
}

bool Mirror::resume(std::string_view header, const std::optional<Mark>& counted) {
  const std::scoped_lock lock(shared_->mutex);
  hold_ = ++shared_->holds;
  mark_ = {.position{.offset = header.size()}};
  file_ = fs_->try_open(path_, io::OpenMode::write);
  if (!file_) {
    shared_->durable.reset();
    return false;
  }
  if (read_start(*file_, header.size()) != header) {
    throw Error("the server's copy of this log has another header", path_);
  }
  if (shared_->durable && !reaches(*file_, id_, *shared_->durable)) {
    shared_->durable.reset();
  }
  if (shared_->durable) {
    mark_ = *shared_->durable;
  } else if (counted && reaches(*file_, id_, *counted)) {
    mark_ = *counted;
  }

  // A failed sync, here or in a process before, leaves bytes that read back and that no sync will
  // save. So the frames past the last durable mark are written over themselves.
  FrameCursor cursor(*file_, id_, mark_, std::numeric_limits<std::uint64_t>::max());
  for (std::string_view frames = cursor.next(); !frames.empty(); frames = cursor.next()) {
    file_->write_at(mark_.position.offset, frames);
    mark_ = cursor.mark();
  }
  if (shared_->durable != mark_) {
    file_->sync();
    if (!shared_->durable) {
      io::sync_names(*fs_, path_.parent_path(), levels_to_root);
    }
    shared_->durable = mark_;
  }
  return true;
}

// A header is synced before it has its name, so that no power loss leaves a mirror without one.
void Mirror::stage(std::string_view header) {
  const auto lock = lock_while_held();
  if (const std::uint64_t checksum = io::checksum(header); shared_->staged != checksum) {
    shared_->staged.reset();
    io::stage_file(*fs_, path_, header, io::Durability::durable);
    shared_->staged = checksum;
  }
}

void Mirror::create(std::string_view header) {
  stage(header);
  const auto lock = lock_while_held();
  shared_->staged.reset();
  fs_->rename(io::staged_path(path_), path_);
  file_ = fs_->open(path_, io::OpenMode::write);
}

void Mirror::append(std::string_view frames) {
  const Mark end = mark_after(mark_, id_, frames);
  const auto lock = lock_while_held();
  file_->write_at(mark_.position.offset, frames);
  const std::uint64_t from = mark_.position.offset / writeback_bytes * writeback_bytes;
  if (const std::uint64_t to = end.position.offset / writeback_bytes * writeback_bytes; to > from) {
    file_->start_writeback(from, to - from);
  }
  mark_ = end;
}

void Mirror::sync() {
  const auto lock = lock_while_held();
  if (shared_->durable != mark_) {
    file_->sync();
    if (!shared_->durable) {
      fs_->sync_directory(path_.parent_path());
    }
    shared_->durable = mark_;
  }
}

std::unique_lock<std::mutex> Mirror::lock_while_held() {
  std::unique_lock lock(shared_->mutex);
  if (hold_ != shared_->holds) {
    throw Error("another connection has taken this log over", path_,
                "run one tailrace-ship for each log folder");
  }
  return lock;
}

} // namespace tailrace::ship
