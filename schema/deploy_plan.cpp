#include "tailrace/schema/deploy_plan.hpp"

#include <algorithm>

#include "tailrace/schema/declarations.hpp"
#include "tailrace/schema/evolution.hpp"
#include "tailrace/schema/index_schema.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/parse.hpp"

namespace tailrace::schema {
namespace {

using binlog::TableName;

class Planner {
public:
  explicit Planner(const Catalog* catalog) : catalog_(catalog) {
    if (catalog != nullptr) {
      names_ = catalog->tables();
    }
  }

  std::vector<Deployment> plan(const std::vector<SchemaFile>& files) {
    for (const SchemaFile& file : files) {
      auto table = parse_schema(file, problems_);
      if (table && check_name(*table)) {
        names_.push_back(table->name);
        planned_.push_back(std::make_shared<const Table>(std::move(*table)));
      }
    }
    for (const auto& table : planned_) {
      check_index_pair(*table);
    }
    std::vector<Deployment> plan;
    for (const auto& table : planned_) {
      plan.push_back(follow_deployed(*table));
    }
    problems_.throw_errors();
    for (std::size_t i = 0; i < plan.size(); ++i) {
      plan[i].warnings = problems_.lines_of(declarations_of(*planned_[i]).file.path);
    }
    return plan;
  }

private:
  std::shared_ptr<const Table> deployed(const TableName& name) const {
    return catalog_ == nullptr ? nullptr : catalog_->current(name);
  }

  std::shared_ptr<const Table> planned(const TableName& name) const {
    const auto found = std::ranges::find(planned_, name, &Table::name);
    return found == planned_.end() ? nullptr : *found;
  }

  std::shared_ptr<const Table> resulting(const std::optional<TableName>& name) const {
    const auto table = name ? planned(*name) : nullptr;
    return table || !name ? table : deployed(*name);
  }

  bool check_name(const Table& table) {
    const Declarations& declarations = declarations_of(table);
    if (const auto twin = planned(table.name)) {
      if (declarations_of(*twin).file.text != declarations.file.text) {
        problems_.error(declarations.place,
                        table.name.text() + " is also in " + declarations_of(*twin).file.path,
                        "keep one of the files");
      }
      return false;
    }
    for (const TableName& other : names_) {
      const auto differs_by_case = [](const std::string& a, const std::string& b) {
        return a != b && same_name(a, b);
      };
      if (differs_by_case(other.name_space, table.name.name_space) ||
          differs_by_case(other.text(), table.name.text()) ||
          differs_by_case(index_table_name(other).text(), table.name.text()) ||
          differs_by_case(other.text(), index_table_name(table.name).text())) {
        problems_.error(declarations.place,
                        "SQL could not tell " + table.name.text() + " from " + other.text() +
                            ", its namespace or its Index table, as it ignores case",
                        "spell them alike, or choose another name");
        return false;
      }
    }
    return true;
  }

  void check_index_pair(const Table& table) {
    const Place& place = declarations_of(table).place;
    if (const auto base = resulting(base_table_name(table.name));
        base && base->partition_index() != nullptr) {
      check_index_schema(*base, table, place, problems_);
    }
    const TableName index_name = index_table_name(table.name);
    if (table.partition_index() != nullptr && !planned(index_name) && deployed(index_name)) {
      check_index_schema(table, *deployed(index_name), place, problems_);
    }
  }

  Deployment follow_deployed(Table table) {
    const auto previous = deployed(table.name);
    if (!previous) {
      return {std::make_shared<const Table>(std::move(table)), {"new table"}};
    }
    if (declarations_of(*previous).file.text == declarations_of(table).file.text) {
      return {previous};
    }
    // An Index table stores nothing, so its columns may change in any way.
    Problems ignored;
    auto changes = succeed(*previous, table, previous->index_of ? ignored : problems_);
    warn_of_reused_names(*previous, table);
    if (changes.empty()) {
      changes.emplace_back("changed settings or layout");
    }
    return {std::make_shared<const Table>(std::move(table)), std::move(changes)};
  }

  void warn_of_reused_names(const Table& previous, const Table& table) {
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      const Column& column = table.columns[i];
      for (auto number = previous.version; number > 0 && !previous.find_column(column.id);
           --number) {
        if (catalog_->version(table.name, number)->find_column(column.name)) {
          problems_.warning(declarations_of(table).columns[i].place,
                            "this " + column.name + " is not the column of that name in version " +
                                std::to_string(number),
                            "it is null in stored rows, and in rows from producers whose layout "
                            "only older versions have");
          break;
        }
      }
    }
  }

  const Catalog* catalog_;
  /// Deployed and planned.
  std::vector<TableName> names_;
  /// As parsed.
  std::vector<std::shared_ptr<const Table>> planned_;
  Problems problems_;
};

} // namespace

std::vector<Deployment> plan_deploy(const Catalog* catalog, const std::vector<SchemaFile>& files) {
  return Planner(catalog).plan(files);
}

} // namespace tailrace::schema
