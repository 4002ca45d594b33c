#pragma once

// A table's rows, and then each new one, once. Rows are read from the store when the subscriber is
// ready for them, so nothing queues up for it, and between calls it holds no file and no lease.

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/query/live/position.hpp"
#include "tailrace/query/live/row_export.hpp"
#include "tailrace/query/stored_table.hpp"

namespace tailrace::query {

struct SubscriptionOptions {
  /// None means those of `SELECT *`.
  std::vector<std::string> columns;
  /// SQL, or empty.
  std::string condition;
  /// Without a token, false starts after the rows that are there.
  bool wants_snapshot = true;
  ResumeToken resume;
};

/// An import has replaced the rows of a location that are numbered below `end_row`.
struct Retraction {
  binlog::Location location;
  std::uint64_t end_row = 0;
};

struct Delivery {
  /// Null when it has none.
  ArrowBatch rows;
  /// Added to those before it, the token for just after these rows.
  ResumeToken changes;
  /// Of rows that earlier deliveries may have held.
  std::vector<Retraction> retractions;
};

/// One thread may use it at a time. Have `notice` told of every location that gets rows from before
/// the first `step` on.
class Subscription {
public:
  /// Throws an Error for a bad column, condition or token.
  Subscription(io::Root root, std::shared_ptr<const schema::Table> table, Session session,
               const SubscriptionOptions& options);

  const std::shared_ptr<arrow::Schema>& schema() const { return export_.schema(); }
  /// A location of which the token names rows that the table does not have.
  std::optional<binlog::Location> find_lost_rows() const;

  void notice(const binlog::Location& location);
  void notice_everything() { needs_listing_ = true; }
  /// Whether it has given all the rows that it knows of.
  bool is_caught_up() const { return !has_backlog() && growing_.empty(); }
  /// Whether the next step may take long, as it opens a whole partition.
  bool has_backlog() const { return needs_listing_ || !partitions_.empty(); }
  /// Reads some rows, of which none may pass.
  std::vector<Delivery> step();
  /// How the position has moved over rows that did not pass, since the last delivery.
  Delivery take_progress() { return {nullptr, position_.take_changes()}; }

private:
  /// Where the next block of a location will be.
  struct TailPlace {
    std::uint64_t file = 0;
    std::uint64_t offset = 0;
    std::uint64_t row = 0;
  };
  /// Moves the position to just before a row of a RowSource.
  using Advance = std::function<void(std::size_t row)>;

  void skip_snapshot();
  void add_partition(const binlog::Partition& partition);
  void follow(StoredTable& stored, const binlog::Location& location);
  // Each of these returns whether it has come to the end.
  bool read_partition(StoredTable& stored, const binlog::Partition& partition);
  bool read_history(StoredTable& stored, const storage::PartitionSnapshot& partition);
  bool read_intraday(StoredTable& stored, const storage::SourceSnapshot& source);
  Predicate unsent_rows(const binlog::Partition& partition, const storage::RowGroup& group) const;
  void note_replacements(const storage::PartitionSnapshot& partition);
  /// Delivers those of the rows from `first` that pass, as far as the step's budget goes, and
  /// returns where it stopped.
  std::size_t deliver(const std::shared_ptr<const RowSource>& rows, std::size_t first,
                      const Predicate& filter, const Advance& advance);
  void move_mark(const storage::SourceSnapshot& source, std::uint64_t end_row);

  io::Root root_;
  std::shared_ptr<const schema::Table> table_;
  Shape shape_;
  RowExport export_;
  Position position_;

  bool needs_listing_ = true;
  std::deque<binlog::Partition> partitions_;
  /// Locations that need only their own intraday state read.
  std::deque<binlog::Location> growing_;
  std::map<binlog::Location, TailPlace> tails_;

  std::size_t budget_rows_ = 0;
  std::vector<Delivery> deliveries_;
};

} // namespace tailrace::query
