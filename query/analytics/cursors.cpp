#include "tailrace/query/analytics/cursors.hpp"

#include <fmt/format.h>

#include "tailrace/binlog/stored_fields.hpp"
#include "tailrace/ingest/requests.hpp"
#include "tailrace/io/record_fields.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/query/planner.hpp"
#include "tailrace/query/snapshot.hpp"
#include "tailrace/query/table_relation.hpp"
#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::query {

// These are found by argument-dependent lookup, so they cannot be in the unnamed namespace.
static auto fields_of(LocationMark& it) {
  return std::tie(it.partition, it.source, it.end_row, it.replaced_below, it.times.min,
                  it.times.max, it.times.has_nulls);
}
static auto fields_of(Pin& it) {
  return std::tie(it.id, it.table, it.token, it.previous_token, it.taken_nanos, it.marks);
}

namespace {

constexpr io::RecordKind pin_kind{"TRCURSR\n", 1};
constexpr std::uint64_t max_pin_bytes = 1 << 30;
constexpr std::size_t max_id_bytes = 64;
constexpr std::string_view cursor_suffix = ".cursor";

io::Path cursors_directory(const io::Root& root) { return root.path() / "cursors"; }

std::string id_in_names(const std::string& id) {
  if (id.empty() || id.size() > max_id_bytes) {
    throw Error("a cursor's id has 1 to 64 bytes", id);
  }
  return io::escape_name(id);
}

io::Path cursor_path(const io::Root& root, const std::string& id) {
  return cursors_directory(root) / (id_in_names(id) + std::string(cursor_suffix));
}

io::Path pin_path(const io::Root& root, const std::string& id, const std::string& token) {
  constexpr std::size_t token_digits = 32;
  if (token.size() != token_digits || io::escape_name(token) != token) {
    throw Error("'" + token + "' is no token", id, "`tailrace incremental begin` prints one");
  }
  return cursors_directory(root) / fmt::format("{}.{}.pin", id_in_names(id), token);
}

std::optional<Pin> read_pin_file(const io::Root& root, const io::Path& path) {
  const auto bytes = io::read_file(root.fs(), path, max_pin_bytes);
  return bytes ? std::optional(io::decode_record<Pin>(pin_kind, *bytes, path)) : std::nullopt;
}

void write_pin_file(const io::Root& root, const io::Path& path, const Pin& pin) {
  io::make_durable_directories(root.fs(), cursors_directory(root));
  io::replace_file(root.fs(), path, io::encode_record(pin_kind, pin));
}

/// After a commit or a reset, none of them could be committed.
void remove_pins(const io::Root& root, const std::string& id) {
  for (const io::DirectoryEntry& entry : root.fs().list(cursors_directory(root))) {
    if (entry.name.starts_with(id_in_names(id) + ".") && entry.name.ends_with(".pin")) {
      root.fs().remove(cursors_directory(root) / entry.name);
    }
  }
}

/// After a power loss, rows that were only visible could come back under other numbers.
void make_rows_durable(const io::Root& root, const Pin& pin, const std::optional<Pin>& committed) {
  const ingest::CatchUpReport report = ingest::catch_up(root, {.table = pin.table});
  for (const ingest::Obstacle& obstacle : report.obstacles) {
    const binlog::Location& location = obstacle.location;
    const LocationMark* mark = pin.find(location.partition, location.source);
    const LocationMark* known =
        committed ? committed->find(location.partition, location.source) : nullptr;
    if (mark != nullptr && (known == nullptr || known->end_row < mark->end_row) &&
        storage::read_durable_state(root, location).end_row < mark->end_row) {
      throw Error("the rows that were read cannot be made durable: " + obstacle.text(), pin.id);
    }
  }
}

storage::Bounds time_bounds(StoredTable& table, const PartitionValues& partition,
                            const std::string& source) {
  const schema::Table& schema = table.table();
  const ScanRequest request{.filter =
                                Predicate::test(source_field(schema), ValueSet::one_of({source}))};
  storage::Bounds bounds;
  for (const ScanUnit& unit : plan_partition(table, partition, request).units) {
    bounds.widen(unit.source->bounds(*schema.time_column));
  }
  return bounds;
}

auto mark_order(const LocationMark& mark) { return std::tie(mark.partition, mark.source); }

} // namespace

const LocationMark* Pin::find(const binlog::Partition& partition, const std::string& source) const {
  const auto found = std::ranges::lower_bound(marks, std::tie(partition, source), {}, mark_order);
  return found != marks.end() && mark_order(*found) == std::tie(partition, source) ? &*found
                                                                                   : nullptr;
}

std::optional<std::int64_t> Pin::last_event() const {
  storage::Bounds all;
  for (const LocationMark& mark : marks) {
    all.widen(mark.times);
  }
  return all.has_values() ? std::optional(all.max) : std::nullopt;
}

void ReadPins::put(const Pin& pin) {
  const std::scoped_lock lock(mutex_);
  pins_.insert_or_assign(pin.id, pin);
}

Pin ReadPins::take(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  auto found = pins_.extract(id);
  if (!found) {
    throw Error(
        "this connection has read nothing from that cursor since its last commit", id,
        "select from incremental(…) first, or use `tailrace incremental begin` and `commit`");
  }
  return std::move(found.mapped());
}

std::optional<Pin> read_cursor(const io::Root& root, const std::string& id,
                               const binlog::TableName& table) {
  auto cursor = read_pin_file(root, cursor_path(root, id));
  if (cursor && cursor->table != table) {
    throw Error(fmt::format("the cursor follows {}, not {}", cursor->table.text(), table.text()),
                id, "choose another id, or run `tailrace incremental reset`");
  }
  return cursor;
}

std::vector<Pin> list_cursors(const io::Root& root) {
  std::vector<Pin> cursors;
  for (const io::DirectoryEntry& entry : root.fs().list(cursors_directory(root))) {
    if (auto cursor = entry.name.ends_with(cursor_suffix)
                          ? read_pin_file(root, cursors_directory(root) / entry.name)
                          : std::nullopt) {
      cursors.push_back(std::move(*cursor));
    }
  }
  std::ranges::sort(cursors, {}, &Pin::id);
  return cursors;
}

Pin take_pin(StoredTable& table, const std::string& id, const std::optional<Pin>& committed) {
  if (!table.table().time_column) {
    throw Error("the table has no time column", table.table().name.text(),
                "name one with timeColumn in its schema");
  }
  Pin pin{id, table.table().name, binlog::LogId::random().text(), committed ? committed->token : "",
          binlog::system_nanos()};
  for (const PartitionValues* partition : table.partitions({})) {
    for (const storage::SourceSnapshot& source : table.open(*partition).sources) {
      LocationMark mark{partition->partition, source.location.source, source.end_row,
                        source.replaced_below};
      const LocationMark* known =
          committed ? committed->find(mark.partition, mark.source) : nullptr;
      const bool is_same = known != nullptr && known->end_row == mark.end_row &&
                           known->replaced_below == mark.replaced_below;
      mark.times = is_same ? known->times : time_bounds(table, *partition, mark.source);
      pin.marks.push_back(std::move(mark));
    }
  }
  std::ranges::sort(pin.marks, {}, mark_order);
  return pin;
}

std::string begin_cursor(const io::Root& root, const std::string& table, const std::string& id) {
  schema::Catalog catalog(root);
  Snapshot snapshot(root, catalog);
  const auto found = base_table(snapshot, table);
  const auto committed = read_cursor(root, id, found->name);
  const Pin pin = take_pin(snapshot.open(found), id, committed);
  make_rows_durable(root, pin, committed);
  write_pin_file(root, pin_path(root, id, pin.token), pin);
  return pin.token;
}

Pin read_pin(const io::Root& root, const std::string& id, const std::string& token) {
  auto pin = read_pin_file(root, pin_path(root, id, token));
  if (!pin) {
    pin = read_pin_file(root, cursor_path(root, id));
  }
  if (!pin || pin->token != token) {
    throw Error("the token is unknown, or another commit has overtaken it", id,
                "run `tailrace incremental begin` again");
  }
  return std::move(*pin);
}

void commit_pin(const io::Root& root, const Pin& pin) {
  const io::Lock lock = io::Lock::take(root, "cursors");
  const auto committed = read_cursor(root, pin.id, pin.table);
  const std::string last = committed ? committed->token : "";
  if (last != pin.previous_token && last != pin.token) {
    throw Error("another commit or a reset has overtaken this one", pin.id, "run the job again");
  }
  make_rows_durable(root, pin, committed);
  write_pin_file(root, cursor_path(root, pin.id), pin);
  remove_pins(root, pin.id);
}

bool reset_cursor(const io::Root& root, const std::string& id, bool dry_run) {
  const io::Lock lock = io::Lock::take(root, "cursors");
  if (dry_run || !root.fs().stat(cursor_path(root, id))) {
    return root.fs().stat(cursor_path(root, id)).has_value();
  }
  remove_pins(root, id);
  root.fs().remove(cursor_path(root, id));
  root.fs().sync_directory(cursors_directory(root));
  return true;
}

} // namespace tailrace::query
