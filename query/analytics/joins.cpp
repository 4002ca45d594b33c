#include <fmt/format.h>

#include <numeric>

#include "tailrace/query/analytics/functions.hpp"
#include "tailrace/query/analytics/join_keys.hpp"
#include "tailrace/schema/data_types.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::query {
namespace {

/// One run of a join. The first unit that is read takes in one side for all.
class JoinRun {
public:
  JoinRun(Snapshot& snapshot, JoinCall given)
      : call(std::move(given)), left(snapshot, call.left.input), right(snapshot, call.right.input) {
  }

  /// The joined rows of one left part. They are valid while this is.
  struct Joined {
    std::span<const std::uint32_t> left_rows;
    std::function<storage::MappedColumn(Field)> right_column;
  };
  Joined join(std::size_t part) {
    take_in_one_side();
    if (by_key_) {
      const auto found = std::make_shared<RightRowsByKey::Matches>(by_key_->match(left.open(part)));
      return {found->left_rows,
              [this, found](Field field) { return by_key_->column(field, *found); }};
    }
    const PartMatches* found = &(*matches_)[part];
    return {found->left_rows,
            [this, found](Field field) { return right.gather(field, found->right_rows); }};
  }

  /// With a null, for the left rows that match none.
  storage::Bounds right_bounds(Field field) {
    const std::scoped_lock lock(bounds_mutex_);
    if (!right_bounds_.contains(field)) {
      right_bounds_.emplace(field, right.plan().bounds(field)).first->second.has_nulls = true;
    }
    return right_bounds_.at(field);
  }

  JoinCall call;
  TableParts left;
  TableParts right;

private:
  void take_in_one_side() {
    const std::scoped_lock lock(mutex_);
    if (!by_key_ && !matches_ && !failure_) {
      try {
        by_key_ = RightRowsByKey::try_make(call, left, right);
        if (!by_key_) {
          matches_ = match_rows(call, left, right);
        }
      } catch (...) {
        failure_ = std::current_exception();
      }
    }
    if (failure_) {
      std::rethrow_exception(failure_);
    }
  }

  std::mutex mutex_;
  std::unique_ptr<RightRowsByKey> by_key_;
  std::optional<std::vector<PartMatches>> matches_;
  std::exception_ptr failure_;
  std::mutex bounds_mutex_;
  std::map<Field, storage::Bounds> right_bounds_;
};

storage::MappedColumn left_column(const RowSource& source, Field field,
                                  std::span<const std::uint32_t> rows) {
  const std::size_t window = rows.back() - rows.front() + 1;
  if (window == rows.size()) {
    return source.read(field, rows.front(), window);
  }
  const storage::MappedColumn values = source.read(field, 0, rows.back() + 1);
  binlog::ColumnBuffer chosen(values.view.type);
  chosen.gather(values.view, rows.data(), rows.size());
  return own_column(std::move(chosen));
}

/// The times that a right row must have to match any of the left rows.
ValueSet matching_times(const JoinCall& call, const TableParts& left) {
  const storage::Bounds bounds = left.plan().bounds(*call.left.input.table->time_column);
  const binlog::Int128 reach =
      call.tolerance_nanos ? *call.tolerance_nanos : binlog::Int128{1} << 64U;
  const binlog::Int128 lowest = std::numeric_limits<std::int64_t>::min();
  const binlog::Int128 highest = std::numeric_limits<std::int64_t>::max();
  const bool looks_back = call.kind == JoinKind::aj;
  return ValueSet::at_least(std::max(lowest, bounds.min - (looks_back ? reach : 0))) &
         ~ValueSet::above(std::min(highest, bounds.max + (looks_back ? 0 : reach)));
}

/// It has the left table's fields, and then those of the right that are shown and are no keys.
class Join final : public Relation {
public:
  explicit Join(JoinCall call)
      : call_(std::move(call)), shape_(table_shape(*call_.left.input.table)) {
    left_fields_.resize(shape_.fields.size());
    std::ranges::iota(left_fields_, Field{0});
    const Shape right = table_shape(*call_.right.input.table);
    const auto has = [](const Shape& shape, const std::string& name) {
      return std::ranges::any_of(
          shape.fields, [&](const Shape::Column& it) { return schema::same_name(it.name, name); });
    };
    for (const Field field : right.shown) {
      if (!std::ranges::contains(call_.right.keys, field)) {
        Shape::Column column = right.fields[field];
        while (has(shape_, column.name) ||
               (column.name != right.fields[field].name && has(right, column.name))) {
          column.name.insert(0, "right_");
        }
        right_fields_.push_back(field);
        shape_.shown.push_back(shape_.fields.size());
        shape_.fields.push_back(std::move(column));
      }
    }
  }

  std::string name() const override {
    return fmt::format("{} {} {}", call_.left.input.table->name.text(), call_.name,
                       call_.right.input.table->name.text());
  }
  const Shape& shape() const override { return shape_; }

  ScanPlan plan(Snapshot& snapshot, const ScanRequest& request) const override {
    const auto run = std::make_shared<JoinRun>(snapshot, call_);
    // A test of a right column would change which row matches, so it comes after.
    const Predicate on_left = request.filter.only(left_fields_);
    run->left.add_all({.filter = on_left, .uses_indexes = request.uses_indexes});
    run->right.add_all(
        right_request(*run, Predicate::all_of({on_left, call_.left.input.filter.predicate}),
                      request.uses_indexes));

    ScanPlan plan;
    for (const auto& [side, parts] :
         {std::pair("Left ", &run->left), std::pair("Right ", &run->right)}) {
      for (const auto& [heading, text] : parts->plan().notes) {
        plan.notes.emplace_back(side + heading, text);
      }
    }
    // It gives no rows, and stands for the right side's in the statistics.
    plan.units.push_back({.source = deferred_rows(
                              run->right.plan().rows(), [] { return memory_rows({}, 0); },
                              [](Field) { return storage::Bounds(); }),
                          .locations = run->right.plan().locations()});
    const std::size_t first_right = left_fields_.size();
    const auto right_fields = std::make_shared<const std::vector<Field>>(right_fields_);
    for (std::size_t part = 0; part < run->left.size(); ++part) {
      const ScanUnit& unit = run->left.plan().units[part];
      const auto make = [run, part, first_right, right_fields] {
        const JoinRun::Joined joined = run->join(part);
        return computed_rows(joined.left_rows.size(), [=](Field field) {
          return field < first_right
                     ? left_column(*run->left.plan().units[part].source, field, joined.left_rows)
                     : joined.right_column(right_fields->at(field - first_right));
        });
      };
      const auto bounds = [run, source = unit.source, first_right, right_fields](Field field) {
        return field < first_right ? source->bounds(field)
                                   : run->right_bounds(right_fields->at(field - first_right));
      };
      plan.units.push_back({.source = deferred_rows(unit.rows(), make, bounds),
                            .filter = request.filter,
                            .locations = unit.locations});
    }
    return plan;
  }

private:
  /// What is known of the left rows' keys and times holds for the right rows that can match.
  ScanRequest right_request(const JoinRun& run, const Predicate& on_left, bool uses_indexes) const {
    const Shape& left = run.left.table().shape();
    const Shape& right = run.right.table().shape();
    std::vector<Predicate> tests;
    for (std::size_t i = 0; i < call_.left.keys.size(); ++i) {
      if (left.fields[call_.left.keys[i]].type == right.fields[call_.right.keys[i]].type) {
        tests.push_back(
            Predicate::test(call_.right.keys[i], on_left.values_of(call_.left.keys[i])));
      }
    }
    ScanRequest request{.filter =
                            run.left.size() == 0 ? Predicate::never() : Predicate::all_of(tests),
                        .uses_indexes = uses_indexes};
    if (call_.is_as_of() && uses_indexes) {
      request.hint =
          Predicate::test(*call_.right.input.table->time_column, matching_times(call_, run.left));
    }
    return request;
  }

  JoinCall call_;
  Shape shape_;
  std::vector<Field> left_fields_;
  std::vector<Field> right_fields_;
};

std::string without_spaces(std::string_view text) {
  const std::size_t first = std::min(text.find_first_not_of(' '), text.size());
  return std::string(text.substr(first, text.find_last_not_of(' ') + 1 - first));
}

void bind_keys(JoinCall& call, const std::vector<std::string>& pairs) {
  const schema::Table& left = *call.left.input.table;
  const schema::Table& right = *call.right.input.table;
  for (const std::string_view pair : pairs) {
    const std::size_t equals = pair.find('=');
    call.left.keys.append_range(key_fields(left, {without_spaces(pair.substr(0, equals))}));
    call.right.keys.append_range(
        key_fields(right, {without_spaces(pair.substr(equals == pair.npos ? 0 : equals + 1))}));
  }
  if (pairs.empty() && !call.is_as_of()) {
    throw Error("no key column is named", call.name);
  }
  if (pairs.empty()) {
    // Every row counts as one, so all have the same key.
    call.left.keys = {count_field(left)};
    call.right.keys = {count_field(right)};
  }
  for (std::size_t i = 0; i < call.left.keys.size(); ++i) {
    const Shape::Column a = table_shape(left).fields[call.left.keys[i]];
    const Shape::Column b = table_shape(right).fields[call.right.keys[i]];
    if (!schema::can_widen(a.type, b.type) && !schema::can_widen(b.type, a.type)) {
      throw Error(fmt::format("the key {} is a {} on the left, and {} is a {} on the right", a.name,
                              type_name(a.type), b.name, type_name(b.type)),
                  call.name);
    }
    call.key_types.push_back(schema::can_widen(a.type, b.type) ? b.type : a.type);
  }
}

TableFunction join_function(const std::string& name, JoinKind kind) {
  const auto bind = [name, kind](Snapshot& snapshot, const Arguments& arguments) {
    JoinCall call{kind,
                  name,
                  {table_input(snapshot, arguments, 0, "left_filter")},
                  {table_input(snapshot, arguments, 1, "right_filter")}};
    bind_keys(call, arguments.at<std::vector<std::string>>(2));
    for (const auto& table : {call.left.input.table, call.right.input.table}) {
      if (call.is_as_of() && !table->time_column) {
        throw Error(table->name.text() + " has no time column", name,
                    "name one with timeColumn in its schema");
      }
    }
    if (const auto* tolerance = arguments.find<std::int64_t>("tolerance")) {
      if (*tolerance < 0) {
        throw Error("the tolerance is negative", name);
      }
      call.tolerance_nanos = *tolerance;
    }
    call.is_strict = arguments.is_true("strict");
    return std::make_shared<Join>(std::move(call));
  };
  TableFunction function{name,
                         {Parameter::text, Parameter::text, Parameter::texts},
                         {{"partitions", Parameter::texts},
                          {"left_filter", Parameter::text},
                          {"right_filter", Parameter::text}},
                         bind};
  if (kind == JoinKind::aj || kind == JoinKind::raj) {
    function.named.insert({{"tolerance", Parameter::interval}, {"strict", Parameter::boolean}});
  }
  return function;
}

} // namespace

std::vector<TableFunction> join_functions() {
  return {join_function("aj", JoinKind::aj), join_function("raj", JoinKind::raj),
          join_function("natural_join", JoinKind::natural_join),
          join_function("exact_join", JoinKind::exact_join)};
}

} // namespace tailrace::query
