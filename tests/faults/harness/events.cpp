#include "tailrace/tests/faults/harness/events.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "tailrace/index/partition_index.hpp"
#include "tailrace/tests/support/simulated_random.hpp"

namespace tailrace::testing {
namespace {

using binlog::Scalar;
using Key = std::optional<std::string>;

constexpr std::int64_t day_nanos = 86'400'000'000'000;
enum Position : std::uint8_t { time, writer, sequence, key, text };

void copy_columns(const binlog::ColumnView* columns, std::size_t /*rows*/,
                  listeners::ColumnSink& sink) {
  for (std::size_t i = 0; i <= Position::text; ++i) {
    sink.append(i, columns[i]);
  }
}

class EventsListeners final : public listeners::ListenerSource {
public:
  std::variant<listeners::Listener, listeners::NoListener>
  find(const binlog::LogHeader& log, std::optional<std::uint32_t> /*version*/) override {
    if (log.location.table == table_->name && log.layout == layout_) {
      return listeners::Listener{table_, copy_columns};
    }
    return listeners::NoListener{"no schema fits the log", "deploy one"};
  }
  std::shared_ptr<const schema::Table> current(const binlog::TableName& table) override {
    return table == table_->name ? table_ : nullptr;
  }
  void refresh() override {}

private:
  std::shared_ptr<const schema::Table> table_ = events_table();
  binlog::LogLayout layout_ = events_description().layout;
};

Key key_at(const binlog::ColumnView& column, std::size_t row) {
  return column.is_null(row) ? Key() : Key(column.at<std::string_view>(row));
}

void check_partition_index(const io::Root& root, const binlog::Location& location,
                           const storage::LocationState& state, const Sequences& rows) {
  std::vector<Key> scanned;
  for (const std::int64_t row : rows) {
    if (const Key key = Event{location.source, row}.key(); !std::ranges::contains(scanned, key)) {
      scanned.push_back(key);
    }
  }
  const schema::Column column = events_table()->columns[Position::key];
  std::vector<Key> stored;
  for (const storage::Block& block : index::stored_partition_index(root, location, state, {column})
                                         .value_or(std::vector<storage::Block>{})) {
    const storage::MappedColumn keys = block.column(column);
    for (std::size_t row = 0; row < block.rows(); ++row) {
      stored.push_back(key_at(keys.view, row));
    }
  }
  if (stored != scanned) {
    throw Violation(fmt::format("{}: the partition index has {} keys, and a scan finds {}",
                                location.text(), stored.size(), scanned.size()));
  }
}

} // namespace

Sequences count_from(std::int64_t first, std::size_t count) {
  Sequences sequences(count);
  std::ranges::iota(sequences, first);
  return sequences;
}

std::int64_t Event::time_nanos() const {
  return (day * day_nanos) + static_cast<std::int64_t>(Random(sequence).below(day_nanos));
}

std::optional<std::string> Event::key() const {
  const std::uint64_t number = Random(sequence).below(3 + std::min<std::int64_t>(sequence / 8, 99));
  return number == 1 ? Key() : Key("key-" + std::to_string(number));
}

std::string Event::text() const {
  Random random(sequence);
  const std::size_t size = random.below(random.one_in(16) ? 6000 : 40);
  return std::string(size, static_cast<char>('a' + random.below(26)));
}

std::shared_ptr<const schema::Table> events_table() {
  static const auto table = std::make_shared<const schema::Table>(
      schema::Table{.name = {"Test", "Events"},
                    .version = 1,
                    .partitioning_columns = {{"Date", {Scalar::string}}},
                    .columns = {{1, "Time", {Scalar::timestamp}},
                                {2, "Writer", {Scalar::string}},
                                {3, "Sequence", {Scalar::int64}},
                                {4, "Key", {Scalar::string}},
                                {5, "Text", {Scalar::string}}},
                    .time_column = Position::time,
                    .import_states = {{.keys = {Position::key}}}});
  return table;
}

binlog::LogDescription events_description() {
  binlog::LogDescription description{
      .table = events_table()->name, .partitioning_columns = 1, .time_column = Position::time};
  for (const schema::Column& column : events_table()->columns) {
    description.layout.columns.push_back({column.name, column.type});
  }
  return description;
}

binlog::Location events_location(const std::string& source, std::int64_t day) {
  return {events_table()->name, {binlog::DayCalendar::day_text(day)}, source};
}

std::unique_ptr<listeners::ListenerSource> events_listeners() {
  return std::make_unique<EventsListeners>();
}

void add_events(binlog::TableWriter& writer, const std::vector<Event>& events,
                binlog::Transaction transaction) {
  std::vector<binlog::ColumnBuffer> columns;
  for (const schema::Column& column : events_table()->columns) {
    columns.emplace_back(column.type);
  }
  for (const Event& event : events) {
    const Key key = event.key();
    columns[Position::time].push(event.time_nanos());
    columns[Position::writer].push<std::string_view>(event.source);
    columns[Position::sequence].push(event.sequence);
    key ? columns[Position::key].push<std::string_view>(*key) : columns[Position::key].push_null();
    columns[Position::text].push<std::string_view>(event.text());
  }
  std::vector<binlog::ColumnView> views(columns.size());
  std::ranges::transform(columns, views.begin(), &binlog::ColumnBuffer::view);
  writer.add_by_day(views, events.size(), transaction);
}

Sequences read_events(const io::Root& root, const binlog::Location& location,
                      const storage::LocationState& state, Sequences purged) {
  const auto expect = [&](bool condition, const char* what, std::uint64_t row) {
    if (!condition) {
      throw Violation(fmt::format("{}: {} at row {}", location.text(), what, row));
    }
  };
  Sequences rows = std::move(purged);
  const std::vector<storage::Block> blocks =
      storage::read_blocks(root, location, state.row_extents());
  std::uint64_t next_row =
      std::min(state.first_row, blocks.empty() ? UINT64_MAX : blocks[0].first_row());
  for (const storage::Block& block : blocks) {
    std::vector<storage::MappedColumn> columns;
    for (const schema::Column& column : events_table()->columns) {
      columns.push_back(block.column(column));
    }
    expect(block.first_row() == next_row, "a block is out of place", next_row);
    for (std::size_t row = 0; row < block.rows(); ++row, ++next_row) {
      const auto nanos = columns[Position::time].view.at<std::int64_t>(row);
      const Event event{location.source, columns[Position::sequence].view.at<std::int64_t>(row),
                        nanos / day_nanos};
      expect(binlog::DayCalendar::day_text(event.day) == location.partition[0] &&
                 nanos == event.time_nanos() &&
                 columns[Position::writer].view.at<std::string_view>(row) == event.source &&
                 key_at(columns[Position::key].view, row) == event.key() &&
                 columns[Position::text].view.at<std::string_view>(row) == event.text(),
             "a value is wrong", next_row);
      if (next_row >= state.first_row) {
        rows.push_back(event.sequence);
      }
    }
  }
  expect(next_row == state.end_row, "the blocks and the row count disagree", next_row);
  check_partition_index(root, location, state, rows);
  return rows;
}

} // namespace tailrace::testing
