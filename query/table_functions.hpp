#pragma once

// Tailrace's table functions. To add one, write a Relation and list it in `table_functions`.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "tailrace/query/relation.hpp"
#include "tailrace/query/row_filter.hpp"

namespace tailrace::query {

class ReadPins;

/// An `interval` arrives as an integer of nanoseconds. `texts` takes a list, or one text alone.
enum class Parameter : std::uint8_t { text, texts, boolean, integer, interval };

using Argument = std::variant<std::string, std::vector<std::string>, bool, std::int64_t>;

/// Each has its parameter's type. None is null.
struct Arguments {
  std::vector<Argument> positional;
  std::map<std::string, Argument> named;
  /// Turns SQL text into a test of the shape's rows, during the bind.
  std::function<RowFilter(const Shape&, const std::string&)> compile_filter;
  /// The calling session's.
  std::shared_ptr<ReadPins> read_pins;

  template <class T> const T& at(std::size_t position) const {
    return std::get<T>(positional.at(position));
  }
  /// Null when it was not given.
  template <class T> const T* find(const std::string& name) const {
    const auto found = named.find(name);
    return found != named.end() ? &std::get<T>(found->second) : nullptr;
  }
  bool is_true(const std::string& name) const {
    return find<bool>(name) != nullptr && *find<bool>(name);
  }
};

struct TableFunction {
  std::string name;
  std::vector<Parameter> positional;
  /// All optional.
  std::map<std::string, Parameter> named;
  /// Throws an Error for arguments that make no sense.
  std::function<std::shared_ptr<const Relation>(Snapshot&, const Arguments&)> bind;
};

/// The function that `Namespace.Table` stands for.
inline constexpr std::string_view scan_function_name = "tailrace_scan";

std::vector<TableFunction> table_functions();

} // namespace tailrace::query
