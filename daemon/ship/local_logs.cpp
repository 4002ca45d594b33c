#include "tailrace/daemon/ship/local_logs.hpp"

#include <limits>

#include "tailrace/binlog/log_file.hpp"
#include "tailrace/ingest/log_order.hpp"

namespace tailrace::ship {
namespace {

/// Forgetting a log costs one more sync.
constexpr std::size_t max_remembered_logs = 65536;

bool ends_closed(const io::File& file, const binlog::LogId& id, std::uint64_t size) {
  std::array<char, binlog::FrameHeader::size_bytes> last{};
  file.read_at(size - last.size(), last.data(), last.size());
  const auto header = binlog::FrameHeader::decode(last.data(), id);
  return header && header->kind == binlog::FrameKind::closed;
}

} // namespace

ingest::LogCatalog::Changes LocalLogs::scan() {
  const std::scoped_lock lock(scan_mutex_);
  return catalog_.scan();
}

std::vector<LocalLog> LocalLogs::in_order(const binlog::Location& location) const {
  std::unique_lock lock(scan_mutex_);
  const auto found = catalog_.logs_of(location);
  lock.unlock();
  std::vector<LocalLog> logs;
  for (const ingest::PendingLog& log : ingest::pending_logs({}, *found)) {
    if (!log.copies.empty()) {
      logs.push_back({*log.copies.front()});
      if (log.successor != nullptr) {
        logs.back().end_offset = log.successor->previous_end;
      }
    }
  }
  return logs;
}

std::unique_ptr<io::File> LocalLogs::open(const ingest::FoundLog& log) {
  binlog::LogFile opened = binlog::open_log(*fs_, log.path);
  if (opened.log.header.id != log.id) {
    catalog_.doubt(log.path);
    throw Error("the file changed while it was read", log.path, "it is looked at again by itself");
  }
  return std::move(opened.file);
}

std::shared_ptr<LocalLogs::Durability> LocalLogs::durability_of(const binlog::LogId& id) {
  const std::scoped_lock lock(mutex_);
  if (durability_.size() >= max_remembered_logs) {
    std::erase_if(durability_, [](const auto& entry) {
      const std::unique_lock unused(entry.second->mutex, std::try_to_lock);
      return unused && entry.second.use_count() == 1 && !entry.second->has_failed;
    });
  }
  std::shared_ptr<Durability>& known = durability_[id];
  return known ? known : known = std::make_shared<Durability>();
}

std::uint64_t LocalLogs::make_durable(const LocalLog& log, io::File& file) {
  const std::shared_ptr<Durability> held = durability_of(log.found.id);
  Durability& known = *held;
  const std::scoped_lock lock(known.mutex);
  // The size is taken first, since what is written during the sync may miss it.
  const std::uint64_t size =
      log.found.is_compressed ? std::numeric_limits<std::uint64_t>::max() : file.size();
  if (known.offset >= size) {
    return size;
  }
  // After a failed sync, a later one succeeds without saving the bytes. Only their producer, which
  // writes them again before it ends the log, can vouch for them.
  if (known.has_failed && !log.end_offset && !log.found.is_compressed &&
      !ends_closed(file, log.found.id, size)) {
    throw Error("a sync failed, so the log is not known to be on disk", file.path(),
                "check the disk; the rest is sent once the producer has ended this log");
  }
  known.has_failed = true;
  file.sync();
  known.has_failed = false;
  if (!known.offset) {
    for (io::Path path = log.found.path; path != folder_ && path.has_relative_path();) {
      fs_->sync_directory(path = path.parent_path());
    }
  }
  known.offset = size;
  return size;
}

void LocalLogs::remove(const binlog::Location& location, const binlog::LogId& id) {
  const auto found = catalog_.logs_of(location);
  for (const ingest::FoundLog* copy : ingest::copies_of(id, *found)) {
    open(*copy); // a name can come to mean another log
    fs_->remove(copy->path);
    fs_->sync_directory(copy->path.parent_path());
    catalog_.scan(copy->path);
  }
  const std::scoped_lock lock(mutex_);
  durability_.erase(id);
}

} // namespace tailrace::ship
