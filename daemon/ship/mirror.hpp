#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "tailrace/daemon/ship/destination.hpp"
#include "tailrace/io/root.hpp"

namespace tailrace::ship {

io::Path mirror_folder(const io::Root& root);
/// Creates it, and makes its name durable.
void make_mirror_folder(const io::Root& root);
/// A name in that folder that holds the log's id.
io::Path mirror_path(const io::Root& root, const binlog::LogHeader& header);

/// One conversation's hold on the server's copy of a log. A later `resume` of the same log takes
/// the hold over, so a connection that died unnoticed keeps nobody waiting. After a throw the
/// object is of no further use, and the next `resume` puts the file right.
class Mirror {
public:
  /// What the Mirrors of one file have in common.
  struct Shared {
    std::mutex mutex;
    std::optional<Mark> durable;
    std::uint64_t holds = 0;
    /// The checksum of the header that waits, synced, under a hidden name.
    std::optional<std::uint64_t> staged;
  };

  Mirror(const io::Root& root, io::Path path, const binlog::LogId& id,
         std::shared_ptr<Shared> shared)
      : fs_(&root.fs()), path_(std::move(path)), id_(id), shared_(std::move(shared)) {}

  /// Finds the end of the intact frames and makes them durable. What lies beyond, such as the torn
  /// tail that a power loss leaves, is overwritten by the next appends. `counted` is as far as a
  /// checkpoint has read the log. False when there is no file.
  bool resume(std::string_view header, const std::optional<Mark>& counted);
  /// Does the slow part of `create` ahead of it, unseen by ingestion.
  void stage(std::string_view header);
  /// Both follow a `resume` that found no file, and `make_mirror_folder`.
  void create(std::string_view header);
  /// Writes nothing unless all the frames are sound.
  void append(std::string_view frames);
  void sync();

  /// The end of what was written. It is durable but for a `create` or appends since `sync`.
  const Mark& mark() const { return mark_; }

private:
  std::unique_lock<std::mutex> lock_while_held();

  io::FileSystem* fs_;
  io::Path path_;
  binlog::LogId id_;
  std::shared_ptr<Shared> shared_;
  std::uint64_t hold_ = 0;
  /// Open from the first write to the sync, since only then is a failed write-back reported.
  std::unique_ptr<io::File> file_;
  Mark mark_;
};

} // namespace tailrace::ship
