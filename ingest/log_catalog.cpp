#include "tailrace/ingest/log_catalog.hpp"

#include <ranges>

#include "tailrace/binlog/log_file.hpp"
#include "tailrace/binlog/log_name.hpp"

namespace tailrace::ingest {
namespace {

/// Also ends a loop of symbolic links.
constexpr int max_folder_depth = 16;

bool is_same(const io::FileInfo& a, const io::FileInfo& b) {
  return a.size == b.size && a.inode == b.inode && a.modified_nanos == b.modified_nanos &&
         a.changed_nanos == b.changed_nanos;
}

} // namespace

LogCatalog::Changes LogCatalog::scan() {
  const std::scoped_lock scanning(scan_mutex_);
  ++scans_;
  Changes changes;
  for (const io::Path& folder : folders_) {
    visit(folder, 0, changes);
  }
  std::vector<std::string> gone;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [path, entry] : files_) {
      if (entry.last_scan != scans_) {
        gone.push_back(path);
      }
    }
  }
  for (const std::string& path : gone) {
    // A listing can miss a file while others are renamed, so look before believing it.
    visit(path, max_folder_depth + 1, changes);
  }
  return changes;
}

LogCatalog::Changes LogCatalog::scan(const io::Path& path) {
  const std::scoped_lock scanning(scan_mutex_);
  Changes changes;
  if (!path.filename().string().starts_with('.')) {
    visit(path, 1, changes);
  }
  return changes;
}

void LogCatalog::visit(const io::Path& path, int depth, Changes& changes) {
  try {
    const auto info = fs_->stat(path);
    if (info && !info->is_directory) {
      visit_file(path, *info, changes);
      return;
    }
    if (info && depth == max_folder_depth) {
      throw Error("it is ignored, being 16 folders deep", path, "move its logs higher up");
    }
    if (info && depth < max_folder_depth) {
      changes.folders.push_back(path);
      for (const io::DirectoryEntry& entry : fs_->list(path)) {
        if (!entry.name.starts_with('.')) {
          visit(path / entry.name, depth + 1, changes);
        }
      }
    }
    replace(path, std::nullopt, changes);
  } catch (const Error& error) {
    Entry entry{.warning = error.what()};
    if (const auto name = binlog::parse_log_name(path.filename().string())) {
      entry = {.location = name->location, .unreadable = UnreadableLog{path, false, error.cause()}};
    }
    if (error.code() && !entry.location) {
      changes.failure = error;
    }
    replace(path, std::move(entry), changes);
  }
}

void LogCatalog::visit_file(const io::Path& path, const io::FileInfo& info, Changes& changes) {
  {
    const std::scoped_lock lock(mutex_);
    const auto known = files_.find(path);
    if (known != files_.end() && known->second.info && is_same(*known->second.info, info)) {
      known->second.last_scan = scans_;
      return;
    }
  }
  replace(path, read_entry(path, info), changes);
}

LogCatalog::Entry LogCatalog::read_entry(const io::Path& path, const io::FileInfo& info) const {
  // An empty file may be a pipe or a device, which must not be read.
  const auto file = info.size > 0 ? binlog::try_open_log(*fs_, path) : nullptr;
  if (!file) {
    return {.info = info};
  }
  const auto result = binlog::read_header(*file);
  if (const auto* log = std::get_if<binlog::OpenedLog>(&result)) {
    const binlog::LogHeader& header = log->header;
    binlog::log_name_prefix(header.location); // refuses names too long for a directory
    return {.info = info,
            .location = header.location,
            .log =
                FoundLog{path, info, binlog::is_compressed(*file), header.id, header.previous_id,
                         header.previous_end, header.sequence, header.created_nanos, log->start}};
  }
  const auto* damaged = std::get_if<binlog::Damaged>(&result);
  const auto* other = std::get_if<binlog::NotALog>(&result);
  const std::string reason = damaged != nullptr ? damaged->reason
                             : other != nullptr ? other->reason
                                                : "the file ends inside the log's header";
  const bool is_unfinished = damaged == nullptr && other == nullptr;
  if (const auto name = binlog::parse_log_name(path.filename().string())) {
    return {.location = name->location, .unreadable = UnreadableLog{path, is_unfinished, reason}};
  }
  return {.info = info, .warning = is_unfinished ? "" : path.string() + " is ignored: " + reason};
}

void LogCatalog::replace(const std::string& path, std::optional<Entry> entry, Changes& changes) {
  const std::scoped_lock lock(mutex_);
  const auto edit = [&](const binlog::Location& location) -> LocationLogs& {
    changes.locations.insert(location);
    Listing& listing = by_location_[location];
    listing.shared.reset();
    return listing.logs;
  };
  std::string old_warning;
  if (auto old = files_.extract(path)) {
    old_warning = old.mapped().warning;
    if (old.mapped().location) {
      LocationLogs& logs = edit(*old.mapped().location);
      std::erase_if(logs.logs, [&](const FoundLog& log) { return log.path.native() == path; });
      std::erase_if(logs.unreadable,
                    [&](const UnreadableLog& log) { return log.path.native() == path; });
    }
  }
  if (!entry) {
    return;
  }
  if (entry->log) {
    edit(*entry->location).logs.push_back(*entry->log);
  } else if (entry->unreadable) {
    edit(*entry->location).unreadable.push_back(*entry->unreadable);
  } else if (!entry->warning.empty() && entry->warning != old_warning) {
    changes.warnings.push_back(entry->warning);
  }
  entry->last_scan = scans_;
  files_.emplace(path, std::move(*entry));
}

std::optional<binlog::Location> LogCatalog::location_of(const io::Path& path) const {
  const std::scoped_lock lock(mutex_);
  const auto found = files_.find(path);
  return found != files_.end() && found->second.log && found->second.info ? found->second.location
                                                                          : std::nullopt;
}

void LogCatalog::doubt(const io::Path& path) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = files_.find(path); found != files_.end()) {
    found->second.info.reset();
  }
}

std::vector<binlog::Location> LogCatalog::locations() const {
  const std::scoped_lock lock(mutex_);
  return by_location_ | std::views::keys | std::ranges::to<std::vector>();
}

std::vector<std::string> LogCatalog::warnings() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> warnings;
  for (const Entry& entry : files_ | std::views::values) {
    if (!entry.warning.empty()) {
      warnings.push_back(entry.warning);
    }
  }
  return warnings;
}

std::shared_ptr<const LocationLogs> LogCatalog::logs_of(const binlog::Location& location) const {
  const std::scoped_lock lock(mutex_);
  const auto found = by_location_.find(location);
  if (found == by_location_.end()) {
    return std::make_shared<const LocationLogs>();
  }
  const Listing& listing = found->second;
  if (!listing.shared) {
    listing.shared = std::make_shared<const LocationLogs>(listing.logs);
  }
  return listing.shared;
}

} // namespace tailrace::ingest
