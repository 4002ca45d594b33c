#include "tailrace/daemon/ship/source_hosts.hpp"

#include <fmt/format.h>

#include "tailrace/binlog/log_name.hpp"
#include "tailrace/binlog/stored_fields.hpp"
#include "tailrace/io/record_fields.hpp"
#include "tailrace/io/whole_files.hpp"

namespace tailrace::ship {
namespace {

constexpr io::RecordKind record_kind{"TRHOSTS\n", 1};
constexpr std::uint64_t max_record_bytes = 1 << 20;
constexpr std::size_t max_hosts = 16;
constexpr std::int64_t minute_nanos = 60'000'000'000;
constexpr std::int64_t memory_nanos = minute_nanos * 60 * 24;
/// A record is not written again for a host that it saw this recently.
constexpr std::int64_t refresh_nanos = 10 * minute_nanos;

struct Sighting {
  std::string host;
  std::int64_t nanos = 0;
};

struct SourceHosts {
  binlog::TableName table;
  std::string source;
  /// The latest last.
  std::vector<Sighting> sightings;
};

auto fields_of(Sighting& it) { return std::tie(it.host, it.nanos); }
auto fields_of(SourceHosts& it) { return std::tie(it.table, it.source, it.sightings); }

io::Path records_folder(const io::Root& root) { return root.path() / "senders"; }

/// A damaged record counts as none: it only informs, and the next log writes another.
SourceHosts read_recent(io::FileSystem& fs, const io::Path& path, std::int64_t now_nanos) {
  SourceHosts record;
  try {
    if (const auto bytes = io::read_file(fs, path, max_record_bytes)) {
      record = io::decode_record<SourceHosts>(record_kind, *bytes, path);
    }
  } catch (const Error& error) {
    if (error.code()) {
      throw;
    }
  }
  std::erase_if(record.sightings,
                [&](const Sighting& seen) { return seen.nanos < now_nanos - memory_nanos; });
  return record;
}

std::string warning_for(const SourceHosts& record) {
  std::string hosts;
  for (const Sighting& seen : record.sightings) {
    hosts += (hosts.empty() ? "" : " and ") + seen.host;
  }
  return fmt::format(
      "{} source {} was shipped by {} hosts within a day: {}; all their rows are "
      "kept, mixed together; unless the producer moved, give each its own source name",
      record.table.text(), record.source, record.sightings.size(), hosts);
}

} // namespace

std::optional<std::string> record_source_host(const io::Root& root,
                                              const binlog::Location& location,
                                              const std::string& host, std::int64_t now_nanos) {
  const io::Path path = records_folder(root) / binlog::source_name(location.table, location.source);
  SourceHosts record{location.table, location.source,
                     read_recent(root.fs(), path, now_nanos).sightings};
  std::vector<Sighting>& sightings = record.sightings;
  const auto known = std::ranges::find(sightings, host, &Sighting::host);
  const bool is_new = known == sightings.end();
  if (!is_new && known->nanos > now_nanos - refresh_nanos) {
    return std::nullopt;
  }
  if (!is_new || sightings.size() == max_hosts) {
    sightings.erase(is_new ? sightings.begin() : known);
  }
  sightings.push_back({host, now_nanos});
  io::make_directories(root.fs(), records_folder(root));
  io::replace_file(root.fs(), path, io::encode_record(record_kind, record),
                   io::Durability::visible);
  return is_new && sightings.size() > 1 ? std::optional(warning_for(record)) : std::nullopt;
}

std::vector<std::string> shared_source_warnings(const io::Root& root, std::int64_t now_nanos) {
  std::vector<std::string> warnings;
  for (const io::DirectoryEntry& entry : root.fs().list(records_folder(root))) {
    if (entry.name.starts_with('.')) {
      continue;
    }
    const SourceHosts record = read_recent(root.fs(), records_folder(root) / entry.name, now_nanos);
    if (record.sightings.size() > 1) {
      warnings.push_back(warning_for(record));
    }
  }
  return warnings;
}

} // namespace tailrace::ship
