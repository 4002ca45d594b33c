#include "tailrace/schema/evolution.hpp"

#include <algorithm>

#include "tailrace/schema/data_types.hpp"
#include "tailrace/schema/declarations.hpp"
#include "tailrace/schema/describe.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/sequences.hpp"

namespace tailrace::schema {
namespace {

using binlog::type_name;
using Indexes = std::vector<std::vector<std::size_t>>;
using Changes = std::vector<std::string>;

class Succession {
public:
  Succession(const Table& previous, Table& next, Problems& problems)
      : previous_(previous), next_(next), problems_(problems) {}

  Changes run() {
    next_.version = previous_.version + 1;
    check_partitioning();
    match_columns();
    note_dropped_columns();
    carry_data_indexes();
    note_differences(previous_, next_, "added ");
    note_differences(next_, previous_, "removed ");
    if (previous_.time_zone != next_.time_zone ||
        previous_.day_start_seconds != next_.day_start_seconds) {
      changes_.emplace_back("changed where days begin");
      problems_.warning(declarations_of(next_).place,
                        "timeZone or dayStart has changed, and stored rows keep their partitions",
                        "rebuild the producers, whose loggers carry the old days");
    }
    return std::move(changes_);
  }

private:
  const ColumnOrigin& origin(std::size_t column) const {
    return declarations_of(next_).columns[column];
  }

  void check_partitioning() {
    const std::string before = describe_partitioning(previous_);
    if (before != describe_partitioning(next_)) {
      problems_.error(declarations_of(next_).place,
                      "the partitioning of a deployed table cannot change from " + before + " to " +
                          describe_partitioning(next_),
                      "deploy it under a new name, and import the rows there");
    }
  }

  /// The column of the previous version that this one continues.
  std::optional<std::size_t> predecessor(std::size_t i) {
    const std::string& old_name = origin(i).renamed_from;
    const auto same = previous_.find_column(next_.columns[i].name);
    const auto renamed = previous_.find_column(old_name);
    if (!same || !renamed || same == renamed) {
      return same ? same : renamed;
    }
    // The attribute may stay in the file while a new column takes the old name.
    if (!same_name(declarations_of(previous_).columns[*same].renamed_from, old_name)) {
      problems_.error(origin(i).place,
                      "the deployed table has both " + old_name + " and " + next_.columns[i].name,
                      "drop or rename " + next_.columns[i].name + " in a deploy of its own first");
    }
    return same;
  }

  void match_columns() {
    std::vector<std::optional<std::size_t>> sources;
    for (std::size_t i = 0; i < next_.columns.size(); ++i) {
      sources.push_back(predecessor(i));
    }
    // A rename wins over a column that only has the old name, which is then a new column.
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const bool is_rename = sources[i] && !previous_.find_column(next_.columns[i].name);
      for (std::size_t j = 0; is_rename && j < sources.size(); ++j) {
        if (j != i && sources[j] == sources[i]) {
          if (!previous_.find_column(next_.columns[j].name)) {
            problems_.error(origin(j).place,
                            "two columns are renamed from " + origin(i).renamed_from);
          }
          sources[j].reset();
        }
      }
    }
    ColumnId last_id = declarations_of(previous_).last_id;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      Column& column = next_.columns[i];
      column.id = sources[i] ? previous_.columns[*sources[i]].id : ++last_id;
      if (sources[i]) {
        compare_columns(previous_.columns[*sources[i]], column, origin(i).place);
      } else {
        changes_.push_back("added column " + column.name);
      }
    }
    set_last_id(next_, last_id);
  }

  void compare_columns(const Column& before, const Column& after, const Place& place) {
    const std::string types =
        after.name + " from " + type_name(before.type) + " to " + type_name(after.type);
    if (before.name != after.name) {
      changes_.push_back("renamed " + before.name + " to " + after.name);
    }
    if (!can_widen(before.type, after.type)) {
      problems_.error(
          place, "cannot change " + types + ": stored rows would not read the same",
          "add a column of another name, or drop this one in a deploy of its own first");
    } else if (before.type != after.type) {
      changes_.push_back("widened " + types);
    }
  }

  /// A drop and an add that look like a rename would hide the stored values, so they are refused.
  void note_dropped_columns() {
    for (const Column& dropped : previous_.columns) {
      if (next_.find_column(dropped.id)) {
        continue;
      }
      changes_.push_back("dropped column " + dropped.name);
      for (std::size_t i = 0; i < next_.columns.size(); ++i) {
        const Column& added = next_.columns[i];
        if (!previous_.find_column(added.id) && can_widen(dropped.type, added.type)) {
          problems_.error(origin(i).place,
                          dropped.name + " is gone and " + added.name +
                              " is new, which may be a rename",
                          "to keep the values add renamedFrom=\"" + dropped.name +
                              "\"; otherwise drop and add in separate deploys");
        }
      }
    }
  }

  /// Those whose columns all remain, as positions in the next version.
  Indexes carried(const Indexes& indexes) const {
    Indexes result;
    for (const auto& index : indexes) {
      std::vector<std::size_t> positions;
      for (const std::size_t position : index) {
        if (const auto now = next_.find_column(previous_.columns[position].id)) {
          positions.push_back(*now);
        }
      }
      if (positions.size() == index.size()) {
        result.push_back(std::move(positions));
      }
    }
    return result;
  }

  void carry_data_indexes() {
    const Indexes& declared = declarations_of(next_).data_indexes;
    const Indexes was_declared = carried(declarations_of(previous_).data_indexes);
    Indexes indexes = carried(previous_.data_indexes);
    std::erase_if(indexes, [&](const auto& index) {
      return contains(was_declared, index) && !contains(declared, index);
    });
    for (const auto& index : declared) {
      if (!contains(was_declared, index) && !contains(indexes, index)) {
        indexes.push_back(index);
      }
    }
    next_.data_indexes = std::move(indexes);
  }

  static std::vector<std::string> features(const Table& table) {
    std::vector<std::string> all;
    for (const LogFormat& format : log_formats(table)) {
      all.push_back(describe_format(format.layout.log_format));
    }
    for (const ImportState& state : table.import_states) {
      all.push_back(describe(table, state));
    }
    for (const auto& index : table.data_indexes) {
      all.push_back("data index on " + column_list(table, index));
    }
    return all;
  }

  void note_differences(const Table& without, const Table& with, const std::string& verb) {
    const auto others = features(without);
    for (const std::string& feature : features(with)) {
      if (!contains(others, feature)) {
        changes_.push_back(verb + feature);
      }
    }
  }

  const Table& previous_;
  Table& next_;
  Problems& problems_;
  Changes changes_;
};

} // namespace

std::vector<std::string> succeed(const Table& previous, Table& next, Problems& problems) {
  return Succession(previous, next, problems).run();
}

} // namespace tailrace::schema
