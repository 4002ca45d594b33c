// ImportState and DataIndexes.

#include <algorithm>

#include "tailrace/schema/names.hpp"
#include "tailrace/schema/sequences.hpp"
#include "tailrace/schema/xml/format_draft.hpp"

namespace tailrace::schema::xml {
namespace {

std::optional<ImportStateKind> read_kind(Reader& reader, const Attribute* type) {
  if (type == nullptr) {
    return std::nullopt;
  }
  Attribute short_name = *type;
  short_name.value = last_part(type->value);
  return reader
      .choice(&short_name, {"ImportStatePartitionIndex", "LastByTableImportState",
                            "ImportStateRowCounter", "CoreLastByTableImportState"})
      .transform([](std::size_t i) {
        return i == 3 ? ImportStateKind::last_by : static_cast<ImportStateKind>(i);
      });
}

std::optional<std::vector<std::string>> read_arguments(Reader& reader, const Attribute& attribute) {
  std::string_view call = trimmed(attribute.value);
  call = trimmed(call.substr(0, call.size() - (call.ends_with(';') ? 1 : 0)));
  const std::size_t open = call.find('(');
  if (call.ends_with(')') && open != std::string_view::npos &&
      trimmed(call.substr(0, open)) == "newRow") {
    auto names = split_list(call.substr(open + 1, call.size() - open - 2));
    if (std::ranges::all_of(names, is_java_identifier)) {
      return names;
    }
  }
  reader.error(attribute, "stateUpdateCall must be newRow with the names of key columns",
               "write, for example, newRow(Sym,Exchange)");
  return std::nullopt;
}

std::optional<ImportState> read_state(Reader& reader, const Element& element) {
  const auto kind = read_kind(reader, reader.required(element, "importStateType"));
  const bool is_counter = kind == ImportStateKind::row_counter;
  const Attribute* call =
      is_counter ? element.find("stateUpdateCall") : reader.required(element, "stateUpdateCall");
  if (call == nullptr) {
    return is_counter ? std::optional(ImportState{*kind}) : std::nullopt;
  }
  const auto names = read_arguments(reader, *call);
  const auto keys = names ? reader.key_columns(*call, *names) : std::nullopt;
  if (!kind || !keys) {
    return std::nullopt;
  }
  const auto source_key = reader.table.find_column("InternalPartition");
  if (keys->empty() != is_counter) {
    reader.error(*call, is_counter ? "a row counter has no keys" : "this state needs a key",
                 is_counter ? "write newRow()" : "write, for example, newRow(Sym)");
  } else if (kind == ImportStateKind::partition_index &&
             (contains(*keys, source_key) ||
              reader.table.find_partitioning_column("InternalPartition"))) {
    reader.error(*call, "the Index table has an InternalPartition of its own", "rename the column");
  }
  return ImportState{*kind, *keys};
}

/// Adds the states that the table does not have yet.
void add_states(Reader& reader, const Element& parent) {
  auto& states = reader.table.import_states;
  const bool had_index = reader.table.partition_index() != nullptr;
  for (const Element* element : parent.children_named("ImportState")) {
    const auto state = read_state(reader, *element);
    const auto is_same = [&](const ImportState& other) {
      return other.kind == state->kind && other.keys == state->keys;
    };
    if (!state || std::ranges::any_of(states, is_same)) {
      continue;
    }
    if (state->kind != ImportStateKind::partition_index ||
        reader.table.partition_index() == nullptr) {
      states.push_back(*state);
    } else if (had_index) {
      reader.warning(*element,
                     "this partition index has no effect: the newest format's serves all");
    } else {
      reader.error(*element, "a table has one partition index",
                   "list all the keys in it: a filter may use any of them");
    }
  }
}

} // namespace

void read_import_states(Reader& reader, const Element& root) {
  std::vector<std::pair<std::int32_t, const Element*>> formats;
  for (const Element& element : root.children) {
    if (const auto number = format_number(reader, element)) {
      formats.emplace_back(-*number, &element);
    }
  }
  std::ranges::sort(formats);
  add_states(reader, root);
  for (const auto& format : formats) {
    add_states(reader, *format.second);
  }
}

void read_data_indexes(Reader& reader, const Element& root) {
  auto& indexes = reader.declarations.data_indexes;
  const Element* parent = reader.single(root, "DataIndexes");
  if (parent == nullptr) {
    return;
  }
  for (const Element* element : parent->children_named("DataIndex")) {
    const Attribute* place = element->find("columns");
    auto names = place == nullptr ? std::vector<std::string>() : split_list(place->value);
    for (const Element* column : element->children_named("Column")) {
      if (const Attribute* name = reader.required(*column, "name")) {
        names.push_back(name->value);
        place = name;
      }
    }
    if (names.empty()) {
      reader.error(*element, "the index has no column", "add columns=\"A,B\"");
    } else if (const auto keys = reader.key_columns(*place, names);
               keys && !contains(indexes, *keys)) {
      indexes.push_back(*keys);
    }
  }
  reader.table.data_indexes = indexes;
}

} // namespace tailrace::schema::xml
