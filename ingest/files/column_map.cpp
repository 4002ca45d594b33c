#include "tailrace/ingest/files/column_map.hpp"

#include <fmt/format.h>
#include <map>

#include "tailrace/ingest/files/cell_text.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::ingest {
namespace {

std::pair<std::string, std::string> split_assignment(const std::string& text,
                                                     const std::string& option) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) {
    throw Error(in_quotes(text) + " has no =", option, "write the table's column, = and the rest");
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

/// 2 for the same text, 1 when only the case differs, and otherwise 0.
int likeness(std::string_view a, std::string_view b) {
  return (a == b ? 1 : 0) + (schema::same_name(a, b) ? 1 : 0);
}

} // namespace

std::string loose_name(std::string_view name) {
  std::string loose;
  while (!name.empty()) {
    const std::size_t blank = name.starts_with("\u00A0") ? 2 : name.starts_with("\uFEFF") ? 3 : 0;
    const char c = name.front();
    if (blank == 0 && !std::string_view(" \t\r\n_-.#").contains(c)) {
      loose += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    }
    name.remove_prefix(std::max<std::size_t>(blank, 1));
  }
  return loose;
}

ColumnMap::ColumnMap(const schema::Table& table, const ReadOptions& options,
                     std::string_view source_type)
    : stored_columns_(table.columns.size()) {
  const auto add = [&](const std::string& name, binlog::Type type) {
    targets_.push_back({{.name = name, .source_name = name, .source_type = type}, type});
  };
  for (const schema::Column& column : table.columns) {
    declared_order_.push_back(targets_.size());
    add(column.name, column.type);
  }
  for (const schema::PartitioningColumn& column : table.partitioning_columns) {
    const auto place = static_cast<std::ptrdiff_t>(std::min(column.position, targets_.size()));
    declared_order_.insert(declared_order_.begin() + place, targets_.size());
    add(column.name, column.type);
  }
  apply_import_source(table, options, source_type);
  for (const std::string& text : options.map) {
    const auto [name, header] = split_assignment(text, "--map");
    Target& target = target_named(name, "--map");
    target.rule.source_name = header;
    target.rule.is_constant = false;
    target.constant.reset();
  }
  for (const std::string& text : options.set) {
    const auto [name, value] = split_assignment(text, "--set");
    Target& target = target_named(name, "--set");
    target.rule = {.name = target.rule.name, .source_type = target.type};
    target.constant = value;
  }
  for (const Target& target : targets_) {
    if (target.rule.is_constant && !target.constant) {
      throw Error("the ImportSource fills " + target.rule.name + " with a constant",
                  table.name.text(), "give it with --constant VALUE");
    }
    known_.insert({loose_name(target.rule.name), loose_name(target.rule.source_name)});
  }
  for (const std::string& name : options.ignore) {
    ignored_.insert(loose_name(name));
  }
  known_.erase("");
}

void ColumnMap::apply_import_source(const schema::Table& table, const ReadOptions& options,
                                    std::string_view source_type) {
  std::vector<std::string> names;
  for (const schema::ImportSource& source : schema::import_sources(table)) {
    if (options.import_source ? source.name == options.import_source : source.type == source_type) {
      array_delimiter_ = source.array_delimiter;
      for (const schema::ImportColumn& column : source.columns) {
        Target& target = target_named(column.name, table.name.text());
        target.rule = column;
        target.constant = column.is_constant ? options.constant : std::nullopt;
      }
      return;
    }
    names.push_back(source.name);
  }
  if (options.import_source) {
    throw Error("the table has no ImportSource named " + in_quotes(*options.import_source),
                table.name.text(), schema::suggest(*options.import_source, names));
  }
}

ColumnMap::Target& ColumnMap::target_named(std::string_view name, const std::string& option) {
  std::vector<std::string> names;
  for (Target& target : targets_) {
    if (schema::same_name(target.rule.name, name)) {
      return target;
    }
    names.push_back(target.rule.name);
  }
  throw Error("the table has no column " + in_quotes(name), option, schema::suggest(name, names));
}

bool ColumnMap::knows(std::string_view name) const { return known_.contains(loose_name(name)); }

ColumnMap::Match ColumnMap::match(const std::vector<std::string>& names,
                                  const std::string& origin) const {
  std::multimap<std::string, std::size_t> columns;
  std::vector<bool> is_settled(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string loose = loose_name(names[i]);
    // Exports of a table carry these two, and its new rows get their own.
    is_settled[i] = trimmed(names[i]).empty() || ignored_.contains(loose) ||
                    names[i] == "_source" || names[i] == "_seq";
    if (!is_settled[i]) {
      columns.emplace(loose, i);
    }
  }
  std::set<std::string_view> wanted;
  for (const Target& target : targets_) {
    wanted.insert(target.rule.source_name);
  }
  const auto find = [&](const std::string& name) -> std::optional<std::size_t> {
    std::multimap<int, std::size_t, std::greater<>> fits;
    for (auto [next, end] = columns.equal_range(loose_name(name)); next != end; ++next) {
      const std::string& header = names[next->second];
      if (header == name || !wanted.contains(header)) {
        fits.emplace(likeness(header, name), next->second);
      }
    }
    if (fits.empty()) {
      return std::nullopt;
    }
    if (fits.count(fits.begin()->first) > 1) {
      throw Error(fmt::format("columns {} and {} are both named {}", fits.begin()->second + 1,
                              std::next(fits.begin())->second + 1, in_quotes(name)),
                  origin, "rename one of them");
    }
    is_settled[fits.begin()->second] = true;
    return fits.begin()->second;
  };

  Match match;
  for (const Target& target : targets_) {
    std::optional<Found>& found = match.sources.emplace_back();
    if (target.constant) {
      continue;
    }
    if (const auto column = find(target.rule.source_name)) {
      found = {*column, true};
    } else if (const auto own =
                   wanted.contains(target.rule.name) ? std::nullopt : find(target.rule.name)) {
      found = {*own, false};
    } else if (match.sources.size() <= stored_columns_ && !target.rule.default_text) {
      match.missing.push_back(target.rule.name);
    }
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!is_settled[i]) {
      match.extra.push_back(names[i]);
    }
  }
  return match;
}

std::optional<std::vector<std::string>> ColumnMap::names_by_position(std::size_t count) const {
  for (const std::size_t end : {stored_columns_, targets_.size()}) {
    std::vector<std::string> names;
    for (const std::size_t index : declared_order_) {
      if (index < end && !targets_[index].constant) {
        names.push_back(targets_[index].rule.source_name);
      }
    }
    if (names.size() == count) {
      return names;
    }
  }
  return std::nullopt;
}

} // namespace tailrace::ingest
