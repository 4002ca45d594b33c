#include "tailrace/query/table_functions.hpp"

#include "tailrace/query/analytics/functions.hpp"
#include "tailrace/query/key_rows.hpp"
#include "tailrace/query/location_rows.hpp"
#include "tailrace/query/table_relation.hpp"

namespace tailrace::query {
namespace {

std::shared_ptr<const Relation> bind_scan(Snapshot& snapshot, const Arguments& arguments) {
  const auto& name = arguments.at<std::string>(0);
  const auto relation = find_relation(snapshot, name);
  return relation ? relation : std::make_shared<TableRelation>(base_table(snapshot, name));
}

std::shared_ptr<const Relation> bind_data_index(Snapshot& snapshot, const Arguments& arguments) {
  return key_rows(base_table(snapshot, arguments.at<std::string>(0)),
                  arguments.at<std::vector<std::string>>(1));
}

TableFunction tier_function(std::string name, Tier tier) {
  const auto bind = [tier](Snapshot& snapshot, const Arguments& arguments) {
    const auto table = base_table(snapshot, arguments.at<std::string>(0));
    Predicate scope;
    if (const auto* sources = arguments.find<std::vector<std::string>>("sources")) {
      scope = Predicate::test(source_field(*table),
                              ValueSet::one_of({sources->begin(), sources->end()}));
    }
    return std::make_shared<TableRelation>(table, tier, scope);
  };
  return {std::move(name), {Parameter::text}, {{"sources", Parameter::texts}}, bind};
}

} // namespace

std::vector<TableFunction> table_functions() {
  std::vector<TableFunction> functions{
      {std::string(scan_function_name), {Parameter::text}, {}, bind_scan},
      tier_function("intraday", Tier::intraday),
      tier_function("historical", Tier::historical),
      {"data_index", {Parameter::text, Parameter::texts}, {}, bind_data_index},
      locations_function(),
      last_by_function(),
      incremental_function(),
  };
  functions.append_range(join_functions());
  return functions;
}

} // namespace tailrace::query
