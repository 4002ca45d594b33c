#include "tailrace/tests/faults/harness/site.hpp"

#include <zstd.h>

namespace tailrace::testing {

Feed::Feed(const SimulatedDisk& disk, std::string source, std::int64_t first)
    : process_(disk), source_(std::move(source)), next_(first),
      writer_(events_description(),
              {.directory = Site::logs(), .source = source_, .file_system = &process_}) {}

Feed& Feed::log(std::size_t rows, binlog::Transaction transaction) {
  std::vector<Event> events;
  while (events.size() < rows) {
    events.push_back({source_, next_++});
  }
  add_events(writer_, events, transaction);
  writer_.flush();
  return *this;
}

Feed& Feed::sync() {
  writer_.sync();
  return *this;
}

Feed& Feed::close() {
  writer_.close();
  return *this;
}

io::Path Site::logs() { return io::Path(root_path) / "logs"; }

io::Path Site::log(std::uint64_t sequence, const std::string& source) {
  return logs() / binlog::log_file_name({events_location(source), sequence});
}

std::vector<io::Path> Site::stored(const std::string& source, std::string_view text) const {
  SimulatedProcess process(disk);
  auto files =
      disk.files(storage::location_directory({process, root_path}, events_location(source)));
  std::erase_if(files,
                [&](const io::Path& file) { return !file.filename().string().contains(text); });
  return files;
}

std::string Site::ingest() const {
  std::string text;
  for (const ingest::Obstacle& obstacle : Daemon(disk).catch_up()) {
    text += obstacle.text() + "\n";
  }
  return text;
}

Sequences Site::rows(const std::string& source, std::int64_t day) const {
  SimulatedProcess process(disk);
  const io::Root root(process, root_path);
  const binlog::Location location = events_location(source, day);
  return read_events(root, location, storage::read_visible_state(root, location));
}

storage::LocationState Site::state(const std::string& source) const {
  SimulatedProcess process(disk);
  return storage::read_visible_state({process, root_path}, events_location(source));
}

ingest::Status Site::status() const {
  SimulatedProcess process(disk);
  return ingest::StatusReader({process, root_path}).read();
}

ingest::SkipReport Site::skip(const io::Path& log) const {
  Daemon daemon(disk);
  return daemon.location(events_location("feed")).skip(log, /*dry_run=*/false, daemon.workspace());
}

void Site::rebuild() const {
  Daemon daemon(disk);
  daemon.location(events_location("feed")).rebuild(/*dry_run=*/false, daemon.workspace());
}

void Site::put(const io::Path& path, std::string bytes) {
  SimulatedProcess process(disk);
  io::make_durable_directories(process, path.parent_path());
  process.open(path, io::OpenMode::create_or_write);
  process.sync_directory(path.parent_path());
  disk.overwrite(path, std::move(bytes));
}

void Site::flip(const io::Path& path, std::uint64_t offset, unsigned bit) {
  std::string bytes = disk.contents(path);
  bytes.at(offset) = static_cast<char>(static_cast<unsigned char>(bytes.at(offset)) ^ (1U << bit));
  disk.overwrite(path, std::move(bytes));
}

void Site::remove(const io::Path& path) const {
  SimulatedProcess process(disk);
  process.remove(path);
  process.sync_directory(path.parent_path());
}

std::string Site::take(const io::Path& path) const {
  std::string bytes = disk.contents(path);
  remove(path);
  return bytes;
}

std::string zstd_compressed(std::string_view bytes) {
  std::string compressed(ZSTD_compressBound(bytes.size()), '\0');
  compressed.resize(
      ZSTD_compress(compressed.data(), compressed.size(), bytes.data(), bytes.size(), 1));
  return compressed;
}

} // namespace tailrace::testing
