// `write_logs`, which file_import.hpp declares.

#include <fmt/format.h>

#include "tailrace/ingest/files/file_import.hpp"
#include "tailrace/ingest/files/file_loader.hpp"
#include "tailrace/ingest/files/file_partition.hpp"
#include "tailrace/ingest/files/staging.hpp"
#include "tailrace/schema/catalog.hpp"

namespace tailrace::ingest {
namespace {

struct Input {
  std::string path;
  std::optional<std::uint64_t> size_bytes; ///< unknown for a pipe
  std::optional<binlog::Partition> partition;
};

void load_all(BatchEncoder& encoder, const std::vector<Input>& inputs, const ReadOptions& reading,
              const std::function<void()>& on_pause) {
  std::uint64_t total_bytes = 0;
  for (const Input& input : inputs) {
    total_bytes += input.size_bytes.value_or(0);
  }
  FileLoader loader(encoder, reading, total_bytes);
  for (const Input& input : inputs) {
    InputFile file(input.path);
    loader.load(file, input.size_bytes.value_or(0), input.partition, on_pause);
  }
  encoder.writer().commit();
  encoder.writer().close();
}

/// A pipe may never end, so its rows go straight to the source's logs.
WriteReport write_in_place(const schema::Table& table, const binlog::LogFileOptions& logs,
                           const std::vector<Input>& inputs, const ReadOptions& reading) {
  BatchEncoder encoder(table, logs);
  std::uint64_t committed_rows = 0;
  try {
    load_all(encoder, inputs, reading, [&] {
      encoder.writer().commit();
      encoder.writer().flush();
      committed_rows = WriteReport{encoder.rows_added()}.total_rows();
    });
  } catch (const Error& error) {
    if (error.code()) {
      throw;
    }
    encoder.writer().close();
    throw Error(error.cause(), error.where(),
                committed_rows == 0
                    ? error.remedy()
                    : fmt::format("{}{}only the first {} rows were written", error.remedy(),
                                  error.remedy().empty() ? "" : "; ", committed_rows));
  }
  return {encoder.rows_added()};
}

/// The logs are written aside and moved in once all the input has proved good. Meanwhile each
/// location is held, and its last log is linked in beside the new one, which therefore follows it.
WriteReport write_staged(const io::Root& root, const schema::Table& table,
                         const binlog::LogFileOptions& logs, const std::vector<Input>& inputs,
                         const ReadOptions& reading) {
  io::FileSystem& fs = root.fs();
  const Staging staging(root);
  std::map<binlog::Partition, binlog::LogWriter> held;
  std::set<std::string> linked;
  const auto hold = [&](const binlog::Partition& partition) {
    if (!held.try_emplace(partition, logs, table.name, partition, binlog::LogLayout{}).second) {
      return;
    }
    const std::string prefix = binlog::log_name_prefix({table.name, partition, logs.source});
    std::map<std::uint64_t, std::string> names;
    for (const io::DirectoryEntry& file : fs.list(logs.directory)) {
      if (const auto name =
              file.name.starts_with(prefix) ? binlog::parse_log_name(file.name) : std::nullopt) {
        names.emplace(name->sequence, file.name);
      }
    }
    if (!names.empty()) {
      const std::string& last = *linked.insert(names.rbegin()->second).first;
      io::make_directories(fs, staging.path());
      fs.hard_link(logs.directory / last, staging.path() / last);
    }
  };
  binlog::LogFileOptions staged_logs = logs;
  staged_logs.directory = staging.path();
  BatchEncoder encoder(table, staged_logs, {}, hold);
  load_all(encoder, inputs, reading, {});
  for (const io::DirectoryEntry& entry : fs.list(staging.path())) {
    if (!entry.is_directory && !linked.contains(entry.name)) {
      fs.rename(staging.path() / entry.name, logs.directory / entry.name);
    }
  }
  if (!held.empty()) {
    io::sync_names(fs, logs.directory, 1);
  }
  return {encoder.rows_added()};
}

} // namespace

WriteReport write_logs(const io::Root& root, const binlog::TableName& table_name,
                       const std::vector<std::string>& files, const ReadOptions& reading,
                       const std::string& source) {
  check_source_name(source);
  const auto table = schema::Catalog(root).get(table_name.text());
  std::vector<Input> inputs;
  inputs.reserve(files.size());
  for (const std::string& path : files) {
    inputs.push_back(
        {path, InputFile::size_unless_pipe(path), file_partition(*table, reading, path)});
  }
  const binlog::LogFileOptions logs{
      .directory = root.logs(), .source = source, .file_system = &root.fs()};
  const bool has_pipe =
      std::ranges::any_of(inputs, [](const Input& input) { return !input.size_bytes; });
  return has_pipe ? write_in_place(*table, logs, inputs, reading)
                  : write_staged(root, *table, logs, inputs, reading);
}

} // namespace tailrace::ingest
