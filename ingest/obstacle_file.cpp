#include "tailrace/ingest/obstacle_file.hpp"

#include "tailrace/binlog/stored_fields.hpp"
#include "tailrace/io/record_fields.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::ingest {
namespace {

constexpr io::RecordKind obstacle_kind{"TROBSTL\n", 1};
constexpr std::uint64_t max_obstacle_bytes = 16 << 20;

io::Path obstacle_path(const io::Root& root, const binlog::Location& location) {
  return storage::location_directory(root, location) / "obstacle";
}

} // namespace

void record_obstacle(const io::Root& root, const binlog::Location& location,
                     const std::optional<Obstacle>& obstacle) {
  const io::Path path = obstacle_path(root, location);
  if (!obstacle) {
    root.fs().remove(path);
    return;
  }
  const auto before = read_obstacle(root, location);
  const bool is_same = before && before->obstacle.cause == obstacle->cause;
  const RecordedObstacle record{*obstacle, is_same ? before->since_nanos : binlog::system_nanos()};
  io::make_directories(root.fs(), path.parent_path());
  io::replace_file(root.fs(), path, io::encode_record(obstacle_kind, record),
                   io::Durability::visible);
}

std::optional<RecordedObstacle> read_obstacle(const io::Root& root,
                                              const binlog::Location& location) {
  const io::Path path = obstacle_path(root, location);
  const auto bytes = io::read_file(root.fs(), path, max_obstacle_bytes);
  try {
    return bytes ? std::optional(io::decode_record<RecordedObstacle>(obstacle_kind, *bytes, path))
                 : std::nullopt;
  } catch (const Error&) {
    // The record is never synced, so a power loss can tear it.
    return RecordedObstacle{{location, true, "it was held up when ingestion last ran",
                             "run `tailrace ingest` to see why"},
                            0};
  }
}

Obstacle obstacle_from(const binlog::Location& location, const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (error == nullptr) {
    return {location, true, failure.what(), "it is tried again by itself"};
  }
  // Each try writes a new file, whose name would make the same cause look like a new one.
  const bool lacks_room = error->code() == std::errc::no_space_on_device ||
                          error->code() == std::errc::file_too_large ||
                          error->code() == std::error_code(EDQUOT, std::generic_category());
  const std::string where =
      lacks_room ? io::Path(error->where()).parent_path().string() : error->where();
  return {location, true, (where.empty() ? "" : where + ": ") + error->cause(),
          error->remedy().empty() ? "mend that, and it is tried again by itself" : error->remedy()};
}

Obstacle obstacle_from(const binlog::Location& location, const UnreadableLog& log) {
  return {location, !log.is_unfinished, log.path.string() + " at offset 0: " + log.reason,
          "restore the log from a copy, or move it out of the log folder"};
}

} // namespace tailrace::ingest
