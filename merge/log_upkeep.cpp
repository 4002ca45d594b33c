#include "tailrace/merge/log_upkeep.hpp"

#include <zstd.h>

#include <map>

#include "tailrace/binlog/log_file.hpp"
#include "tailrace/binlog/log_name.hpp"
#include "tailrace/io/parallel.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/merge/history_lock.hpp"
#include "tailrace/storage/history/snapshot.hpp"

namespace tailrace::merge {
namespace {

/// Symbolic links could lead in a circle.
constexpr int max_depth = 8;
constexpr int compression_level = 1;

using LogsByPartition = std::map<binlog::Partition, std::vector<io::Path>>;

std::optional<binlog::LogHeader> header_of(const std::unique_ptr<io::File>& file) {
  const auto result = file ? binlog::read_header(*file) : binlog::Unfinished{};
  const auto* log = std::get_if<binlog::OpenedLog>(&result);
  return log != nullptr ? std::optional(log->header) : std::nullopt;
}

/// Knows the names that writers and the receiver give, and so leaves people's own copies alone.
std::optional<binlog::Location> location_of_log(io::FileSystem& fs, const binlog::TableName& table,
                                                const io::Path& path) {
  const std::string name = path.filename();
  if (path.parent_path().filename() == "shipped" &&
      name.starts_with(io::escape_name(table.name_space) + "." + io::escape_name(table.name) +
                       ".")) {
    return header_of(binlog::try_open_log(fs, path)).transform([](const binlog::LogHeader& header) {
      return header.location;
    });
  }
  return binlog::parse_log_name(name).transform(
      [](const binlog::LogName& log) { return log.location; });
}

void walk_logs(io::FileSystem& fs, const io::Path& directory, int depth,
               const std::function<void(const io::Path&)>& visit) {
  for (const io::DirectoryEntry& entry : fs.list(directory)) {
    if (!entry.is_directory) {
      visit(directory / entry.name);
    } else if (depth < max_depth && !entry.name.starts_with('.')) {
      walk_logs(fs, directory / entry.name, depth + 1, visit);
    }
  }
}

void write_compressed(const io::File& plain, io::File& target, const JobOptions& options) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  const std::uint64_t size = plain.size();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, compression_level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_setPledgedSrcSize(context.get(), size);
  std::string input(std::min<std::uint64_t>(size, 1 << 20), '\0');
  std::string output(ZSTD_compressBound(input.size()), '\0');
  std::uint64_t written = 0;
  for (std::uint64_t offset = 0; offset < size; offset += input.size()) {
    options.check_stop();
    ZSTD_inBuffer in{input.data(), plain.read_at(offset, input.data(), input.size()), 0};
    const bool is_last = offset + input.size() >= size;
    for (std::size_t left = 1; in.pos < in.size || (is_last && left > 0);) {
      ZSTD_outBuffer out{output.data(), output.size(), 0};
      left = ZSTD_compressStream2(context.get(), &out, &in, is_last ? ZSTD_e_end : ZSTD_e_continue);
      if (ZSTD_isError(left) != 0) {
        throw Error(std::string("cannot compress it: ") + ZSTD_getErrorName(left),
                    plain.path().string());
      }
      target.write_at(written, {output.data(), out.pos});
      written += out.pos;
    }
  }
}

/// The plain log goes only when the other is durable; the tailer takes the two for one log.
void compress(io::FileSystem& fs, const io::Path& path, const JobOptions& options) {
  const io::Path staged = path.parent_path() / ("." + path.filename().string() + ".zst.new");
  fs.remove(staged);
  try {
    const auto target = fs.open(staged, io::OpenMode::create_new);
    write_compressed(*fs.open(path, io::OpenMode::read), *target, options);
    target->sync();
  } catch (const Error&) {
    fs.remove(staged);
    throw;
  }
  fs.rename(staged, path.string() + ".zst");
  fs.sync_directory(path.parent_path());
  fs.remove(path);
}

void remove_log(const io::Root& root, const io::Path& path) {
  root.fs().remove(path);
  const io::Path folder = path.parent_path();
  if (folder.filename().string().starts_with("import-") && root.fs().list(folder).empty()) {
    root.fs().remove(folder);
  }
}

enum class Standing : std::uint8_t { needed, finished, in_history };

Standing standing_of(const storage::PartitionSnapshot& partition, const binlog::LogHeader& log,
                     const io::File& file) {
  const storage::SourceSnapshot* source = partition.find_source(log.location.source);
  if (source == nullptr) {
    return Standing::needed;
  }
  const auto& ledger = source->state.ledger;
  const auto last = std::ranges::find_last(ledger, log.id, &storage::LedgerEntry::log).begin();
  // A shorter file is a copy that is still arriving, and must not take a whole one's place.
  if (last == ledger.end() || !last->is_final ||
      (!binlog::is_compressed(file) && file.size() < last->to.offset)) {
    return Standing::needed;
  }
  const std::uint64_t end_row =
      last + 1 == ledger.end() ? source->state.end_row : last[1].first_row;
  return end_row <= source->first_row ? Standing::in_history : Standing::finished;
}

} // namespace

LogReport keep_logs(const io::Root& root, const schema::Table& table, const Selection& selection,
                    const LogUpkeep& upkeep, const JobOptions& options) {
  io::FileSystem& fs = root.fs();
  const auto is_expired = [&, now = binlog::system_nanos()](const io::Path& path) {
    const auto info = upkeep.retention ? fs.stat(path) : std::nullopt;
    return info && (now - info->modified_nanos) / 1'000'000'000 >= upkeep.retention->count();
  };
  const auto is_compressible = [&](const io::Path& path) {
    return upkeep.compresses && path.extension() != ".zst";
  };
  LogsByPartition found;
  walk_logs(fs, root.logs(), 0, [&](const io::Path& path) {
    const auto location = is_compressible(path) || is_expired(path)
                              ? location_of_log(fs, table.name, path)
                              : std::nullopt;
    if (location && location->table == table.name &&
        location->partition.size() == table.partitioning_columns.size() &&
        selection.covers(table, location->partition)) {
      found[location->partition].push_back(path);
    }
  });
  if (found.empty()) {
    return {};
  }

  // Under the lock, the manifests that say a log may go are durable.
  const HistoryLock lock(root, table, options.stop);
  LogReport report;
  const auto attempt = [&](const std::function<void()>& step) -> std::string {
    try {
      step();
      return "";
    } catch (const Error& error) {
      options.check_stop();
      return error.what();
    }
  };
  std::vector<io::Path> finished;
  for (const auto& [partition, paths] : found) {
    const storage::TableSnapshot snapshot(root, table, storage::Rows::durable);
    for (const io::Path& path : paths) {
      report.problems.push_back(attempt([&] {
        const auto file = binlog::try_open_log(fs, path);
        const auto header = header_of(file);
        const Standing standing =
            header ? standing_of(snapshot.open(partition), *header, *file) : Standing::needed;
        if (standing == Standing::in_history && is_expired(path)) {
          upkeep.dry_run ? void() : remove_log(root, path);
          ++report.deleted;
        } else if (standing != Standing::needed && is_compressible(path) &&
                   !binlog::is_compressed(*file)) {
          finished.push_back(path);
        }
      }));
    }
  }
  std::vector<std::string> failures(finished.size());
  io::run_in_parallel(options.usable_threads(), upkeep.dry_run ? 0 : finished.size(),
                      [&](std::size_t, std::size_t i) {
                        failures[i] = attempt([&] { compress(fs, finished[i], options); });
                      });
  report.compressed = static_cast<std::uint64_t>(std::ranges::count(failures, ""));
  report.problems.append_range(failures);
  std::erase(report.problems, "");
  report.problems.erase(std::ranges::unique(report.problems).begin(), report.problems.end());
  return report;
}

} // namespace tailrace::merge
