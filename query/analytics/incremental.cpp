#include <set>

#include "tailrace/binlog/day_calendar.hpp"
#include "tailrace/query/analytics/cursors.hpp"
#include "tailrace/query/analytics/functions.hpp"
#include "tailrace/query/analytics/periods.hpp"
#include "tailrace/query/batch.hpp"
#include "tailrace/query/snapshot.hpp"
#include "tailrace/query/table_relation.hpp"

namespace tailrace::query {
namespace {

constexpr std::int64_t second_nanos = 1'000'000'000;

std::int64_t second_of(std::int64_t nanos) { return binlog::floor_divide(nanos, second_nanos); }

ValueSet from_second(std::int64_t second) {
  const binlog::Int128 nanos = binlog::Int128{second} * second_nanos;
  return nanos > std::numeric_limits<std::int64_t>::max()
             ? ValueSet()
             : ValueSet::at_least(
                   std::max<binlog::Int128>(nanos, std::numeric_limits<std::int64_t>::min()));
}

/// Gathers whole periods. Rows without a time are a period of their own.
class PeriodSet {
public:
  explicit PeriodSet(const Periods& periods) : periods_(&periods) {}

  void add(std::int64_t nanos) {
    const std::int64_t second = second_of(nanos);
    if (second < last_.start || second >= last_.end) {
      const auto after = ends_.upper_bound(second);
      last_ = after != ends_.begin() && std::prev(after)->second > second
                  ? Periods::Period{std::prev(after)->first, std::prev(after)->second}
                  : periods_->containing(second);
      ends_.emplace(last_.start, last_.end);
    }
  }
  void add_null() { has_null_ = true; }
  void add(const storage::Bounds& times) {
    has_null_ = has_null_ || times.has_nulls;
    if (times.has_values()) {
      std::int64_t& end = ends_[periods_->containing(second_of(times.min)).start];
      end = periods_->containing(second_of(times.max)).end;
    }
  }

  ValueSet values() const {
    std::vector<ValueSet> sets{has_null_ ? ValueSet::null() : ValueSet()};
    for (const auto& [start, end] : ends_) {
      sets.push_back(from_second(start) & ~from_second(end));
    }
    // In pairs, so that many periods do not cost their number squared.
    for (std::size_t next = 0; next + 1 < sets.size(); next += 2) {
      sets.push_back(sets[next] | sets[next + 1]);
    }
    return sets.back();
  }

private:
  const Periods* periods_;
  std::map<std::int64_t, std::int64_t> ends_;
  Periods::Period last_;
  bool has_null_ = false;
};

Predicate rows_from(const schema::Table& table, const std::string& source,
                    std::uint64_t first_row) {
  return Predicate::all_of(
      {Predicate::test(source_field(table), ValueSet::one_of({source})),
       Predicate::test(seq_field(table), ValueSet::at_least(binlog::Int128{first_row}))});
}

/// The rows of the table that the pin has, which is all of them unless it was taken earlier.
Predicate pinned_rows(StoredTable& stored, const Pin& pin) {
  const schema::Table& table = stored.table();
  std::vector<Predicate> limits;
  for (const PartitionValues* partition : stored.partitions({})) {
    for (const storage::SourceSnapshot& source : stored.open(*partition).sources) {
      const LocationMark* mark = pin.find(partition->partition, source.location.source);
      const std::uint64_t end_row = mark != nullptr ? mark->end_row : 0;
      if (source.end_row <= end_row) {
        continue;
      }
      std::vector ways_out{
          Predicate::test(source_field(table), ~ValueSet::one_of({source.location.source})),
          Predicate::test(seq_field(table), ~ValueSet::at_least(binlog::Int128{end_row}))};
      for (std::size_t i = 0; i < partition->columns.size(); ++i) {
        ways_out.push_back(Predicate::test(
            partition_field(table, i), ~ValueSet::one_of({key_at(partition->columns[i].view, 0)})));
      }
      limits.push_back(Predicate::any_of(ways_out));
    }
  }
  return Predicate::all_of(limits);
}

/// The periods outside `recent` that have gained or lost a row between two pins.
ValueSet changed_periods(StoredTable& stored, const Pin& committed, const Pin& pin,
                         const Periods& periods, const ValueSet& recent, const Predicate& pinned) {
  const schema::Table& table = stored.table();
  PeriodSet gained(periods);
  ValueSet lost;
  for (const PartitionValues* partition : stored.partitions({})) {
    std::vector<Predicate> new_rows;
    for (const storage::SourceSnapshot& source : stored.open(*partition).sources) {
      const LocationMark* now = pin.find(partition->partition, source.location.source);
      const LocationMark* before = committed.find(partition->partition, source.location.source);
      if (now != nullptr && before != nullptr && now->replaced_below > before->replaced_below) {
        PeriodSet replaced(periods);
        replaced.add(before->times);
        lost = lost | replaced.values();
      }
      if (const std::uint64_t seen = before != nullptr ? before->end_row : 0;
          now != nullptr && now->end_row > seen) {
        new_rows.push_back(rows_from(table, source.location.source, seen));
      }
    }
    const ScanRequest late{.filter =
                               Predicate::all_of({Predicate::any_of(new_rows), pinned,
                                                  Predicate::test(*table.time_column, ~recent)})};
    for (const ScanUnit& unit : plan_partition(stored, *partition, late).units) {
      if (Batch batch(unit); batch.count() > 0) {
        const binlog::ColumnView times = batch.column(*table.time_column);
        for (const std::uint32_t row : batch.passing_rows()) {
          times.is_null(row) ? gained.add_null() : gained.add(times.at<std::int64_t>(row));
        }
      }
    }
  }
  return gained.values() | lost;
}

class Incremental final : public Relation {
public:
  Incremental(const std::shared_ptr<const schema::Table>& table, Predicate rows, Pin pin,
              std::shared_ptr<ReadPins> read)
      : rows_(table, Tier::both, std::move(rows)),
        pin_(std::make_shared<const Pin>(std::move(pin))), read_(std::move(read)) {}

  std::string name() const override { return rows_.name() + " since cursor " + pin_->id; }
  const Shape& shape() const override { return rows_.shape(); }

  ScanPlan plan(Snapshot& snapshot, const ScanRequest& request) const override {
    ScanPlan plan = rows_.plan(snapshot, request);
    // Only a statement that runs has read anything, so EXPLAIN and DESCRIBE leave nothing to
    // commit.
    const auto note_read = [pin = pin_, read = read_] {
      read->put(*pin);
      return memory_rows({}, 0);
    };
    plan.units.insert(plan.units.begin(), {.source = deferred_rows(0, note_read)});
    return plan;
  }

private:
  TableRelation rows_;
  std::shared_ptr<const Pin> pin_;
  std::shared_ptr<ReadPins> read_;
};

std::shared_ptr<const Relation> bind_incremental(Snapshot& snapshot, const Arguments& arguments) {
  const auto table = base_table(snapshot, arguments.at<std::string>(0));
  const auto& id = arguments.at<std::string>(1);
  const Periods periods(*table, arguments.at<std::string>(2));
  const auto* previous = arguments.find<std::int64_t>("previous");
  if (previous != nullptr && *previous < 0) {
    throw Error("`previous` is negative", "incremental");
  }
  const auto committed = read_cursor(snapshot.root(), id, table->name);
  StoredTable& stored = snapshot.open(table);
  const auto* token = arguments.find<std::string>("token");
  Pin pin =
      token != nullptr ? read_pin(snapshot.root(), id, *token) : take_pin(stored, id, committed);
  if (pin.table != table->name || pin.previous_token != (committed ? committed->token : "")) {
    throw Error("the token is another table's, or has been committed or overtaken", id,
                "run `tailrace incremental begin` again");
  }

  Predicate rows = pinned_rows(stored, pin);
  if (committed) {
    const auto last_event = committed->last_event();
    const ValueSet recent =
        last_event ? from_second(periods.start_before(second_of(*last_event),
                                                      previous != nullptr ? *previous : 0))
                   : ~ValueSet::null();
    const ValueSet times = recent | changed_periods(stored, *committed, pin, periods, recent, rows);
    rows = Predicate::all_of({rows, Predicate::test(*table->time_column, times)});
  }
  return std::make_shared<Incremental>(table, std::move(rows), std::move(pin), arguments.read_pins);
}

} // namespace

TableFunction incremental_function() {
  return {"incremental",
          {Parameter::text, Parameter::text, Parameter::text},
          {{"previous", Parameter::integer}, {"token", Parameter::text}},
          bind_incremental};
}

} // namespace tailrace::query
