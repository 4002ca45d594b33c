#include "tailrace/ingest/log_order.hpp"

#include <algorithm>

namespace tailrace::ingest {
namespace {

void sort_copies(std::vector<const FoundLog*>& copies) {
  std::ranges::stable_sort(copies, {}, [](const FoundLog* log) {
    return std::pair(log->is_compressed, ~log->info.size);
  });
}

} // namespace

std::vector<PendingLog> pending_logs(const storage::LocationState& state,
                                     const LocationLogs& found) {
  std::map<binlog::LogId, const storage::LedgerEntry*> progress;
  for (const storage::LedgerEntry& entry : state.ledger) {
    progress[entry.log] = &entry;
  }
  const auto is_done = [&](const binlog::LogId& id) {
    const auto entry = progress.find(id);
    return id.is_none() || (entry != progress.end() && entry->second->is_final);
  };

  std::map<binlog::LogId, PendingLog> by_id;
  for (const FoundLog& log : found.logs) {
    if (is_done(log.id)) {
      continue;
    }
    PendingLog& pending = by_id[log.id];
    pending.copies.push_back(&log);
    pending.must_wait = !is_done(log.previous_id);
    if (pending.must_wait) {
      // When a chain forks, the longer claim gives up fewer rows.
      const FoundLog*& successor = by_id[log.previous_id].successor;
      successor =
          successor != nullptr && successor->previous_end >= log.previous_end ? successor : &log;
    }
  }

  std::vector<PendingLog> pending;
  for (auto& [id, log] : by_id) {
    log.id = id;
    sort_copies(log.copies);
    if (const auto entry = progress.find(id); entry != progress.end()) {
      log.progress = *entry->second;
    }
    pending.push_back(std::move(log));
  }
  std::ranges::sort(pending, {}, [&](const PendingLog& log) {
    const FoundLog& dated = log.copies.empty() ? *log.successor : *log.copies.front();
    const std::ptrdiff_t age = log.progress ? state.ledger.data() - progress.at(log.id) : 1;
    return std::tuple(age, dated.created_nanos, dated.sequence,
                      std::string_view(dated.path.native()));
  });
  return pending;
}

std::vector<const FoundLog*> copies_of(const binlog::LogId& id, const LocationLogs& found) {
  std::vector<const FoundLog*> copies;
  for (const FoundLog& log : found.logs) {
    if (log.id == id) {
      copies.push_back(&log);
    }
  }
  sort_copies(copies);
  return copies;
}

const storage::LedgerEntry* last_entry_of(const storage::LocationState& state,
                                          const binlog::LogId& id) {
  const auto found = std::ranges::find_last(state.ledger, id, &storage::LedgerEntry::log);
  return found.empty() ? nullptr : &found.front();
}

std::uint64_t frame_fingerprint(const binlog::FrameHeader& header) {
  return header.payload_checksum ^ static_cast<std::uint64_t>(header.written_nanos);
}

ReadPart check_read_part(const io::File& file, const storage::LedgerEntry& progress) {
  if (progress.last_frame_offset == 0) {
    return ReadPart::intact;
  }
  std::array<char, binlog::FrameHeader::size_bytes> bytes{};
  // A network file system can give zeros once.
  for (int attempt = 0; attempt < 2; ++attempt) {
    if (file.read_at(progress.last_frame_offset, bytes.data(), bytes.size()) < bytes.size()) {
      return ReadPart::cut_short;
    }
    const auto header = binlog::FrameHeader::decode(bytes.data(), progress.log);
    if (header && frame_fingerprint(*header) == progress.last_frame_checksum) {
      const bool is_whole = file.read_at(progress.to.offset - 1, bytes.data(), 1) == 1;
      return is_whole ? ReadPart::intact : ReadPart::cut_short;
    }
  }
  return ReadPart::rewritten;
}

} // namespace tailrace::ingest
