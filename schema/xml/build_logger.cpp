// From a draft to a logger's inputs and the value that it writes in each log column.

#include <algorithm>

#include "tailrace/schema/data_types.hpp"
#include "tailrace/schema/expression/library.hpp"
#include "tailrace/schema/expression/typing.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/xml/format_draft.hpp"

namespace tailrace::schema::xml {
namespace {

using binlog::Scalar;
using binlog::TimeUnit;
using binlog::Type;

class LoggerBuilder {
public:
  LoggerBuilder(Reader& reader, const FormatDraft& format, const LoggerDraft& draft)
      : reader_(reader), draft_(draft) {
    for (const ColumnDraft& column : format.columns) {
      if (column.is_logged) {
        columns_.push_back(&column);
      }
    }
  }

  Logger build() {
    logger_.is_thread_safe = draft_.is_thread_safe;
    for (const Element* input : draft_.inputs) {
      declare_input(*input);
    }
    if (draft_.adds_inputs) {
      add_inputs();
    }
    for (const ColumnDraft* column : columns_) {
      logger_.values.push_back(build_value(*column).value_or(Expression{}));
    }
    if (reader_.error_count() == 0) {
      warn_of_unused_inputs();
    }
    return std::move(logger_);
  }

private:
  void warn_of_unused_inputs() {
    for (std::size_t i = 0; i < draft_.inputs.size(); ++i) {
      if (!logger_.reads_input(i)) {
        reader_.warning(*draft_.inputs[i],
                        "the input " + logger_.inputs[i].name + " is never logged",
                        "list a Column that takes it, or remove it");
      }
    }
  }

  const ColumnDraft* find_column(std::string_view name) const {
    const auto found = std::ranges::find_if(
        columns_, [&](const ColumnDraft* column) { return same_name(column->name, name); });
    return found == columns_.end() ? nullptr : *found;
  }

  ValueDraft value_draft(const ColumnDraft& column) const {
    const auto found = std::ranges::find_if(
        draft_.values, [&](const ValueDraft& value) { return same_name(value.name, column.name); });
    return found == draft_.values.end() ? ValueDraft{column.element, column.name} : *found;
  }

  void add_input(const Element& element, LoggerInput input) {
    if (!is_java_identifier(input.name) || scope_.find(input.name) != nullptr) {
      reader_.error(element, "'" + input.name + "' cannot name an input of this logger",
                    "use an identifier that no other input has");
    }
    if (input.is_constant && input.type->is_array) {
      reader_.error(element, "an array cannot be constant", "pass it with each row");
    }
    const auto number = static_cast<std::int64_t>(logger_.inputs.size());
    scope_.names.emplace_back(input.name,
                              input.type ? make_variable(number, *input.type)
                                         : make_foreign(Expression::Kind::variable, {}, number));
    logger_.inputs.push_back(std::move(input));
  }

  /// A type that no column could have is taken for a class of the application's.
  void declare_input(const Element& element) {
    const Attribute* name = reader_.required(element, "name");
    const Attribute* spelled = reader_.required(element, "type");
    if (name == nullptr || spelled == nullptr) {
      return;
    }
    auto type = find_data_type(spelled->value);
    const ColumnDraft* column = find_column(name->value);
    if (type && !type->is_valid()) { // a BigDecimal takes the digits of the column that it fills
      const bool is_decimal = column != nullptr && column->type->scalar == Scalar::decimal;
      type = is_decimal ? reader_.data_type(spelled, *column->type) : std::nullopt;
    }
    const std::string closest = closest_name(spelled->value, data_type_names());
    if (!type && column != nullptr && !closest.empty() && value_draft(*column).setter == nullptr) {
      reader_.data_type(spelled);
    }
    add_input(element, {name->value, type});
  }

  /// An input for each column that has no setter, or one that reads only the column's own name.
  void add_inputs() {
    std::vector<const ColumnDraft*> ordered = columns_;
    if (draft_.follows_values) {
      std::ranges::stable_sort(ordered, {}, [&](const ColumnDraft* column) {
        return std::ranges::find(draft_.values, column->name, &ValueDraft::name);
      });
    }
    for (const ColumnDraft* column : ordered) {
      const ValueDraft value = value_draft(*column);
      if (value.setter == nullptr || names_itself(value)) {
        add_input(*value.element,
                  {column->name, value.input_type.value_or(*column->type), value.is_constant});
      }
    }
  }

  bool names_itself(const ValueDraft& value) const {
    const std::string& text = value.setter->value;
    for (auto start = text.find(value.name); start != std::string::npos && draft_.inputs.empty();
         start = text.find(value.name, start + 1)) {
      if ((start == 0 || !is_name_part(text[start - 1])) &&
          !is_name_part(text[start + value.name.size()])) {
        return true;
      }
    }
    return false;
  }

  std::optional<Expression> source_of(const ValueDraft& value) {
    if (value.setter != nullptr) {
      auto source = reader_.expression(*value.setter, scope_);
      const bool is_object = source && source->is_foreign() && source->operands.empty();
      if (!is_object || !value.picks_member) {
        return source;
      }
      return reader_.typed(
          *value.setter, [&] { return make_field(std::move(*source), value.name, Host::logger); });
    }
    if (const Expression* input = scope_.find(value.name)) {
      return *input;
    }
    std::vector<std::string> names;
    for (const auto& [name, input] : scope_.names) {
      if (same_name(name, value.name)) {
        return input;
      }
      names.push_back(name);
    }
    const std::string closest = closest_name(value.name, names);
    reader_.error(*value.element, "no SystemInput is named " + value.name,
                  "add one, or give the column an intradaySetter" +
                      (closest.empty() ? "" : " such as " + closest));
    return std::nullopt;
  }

  /// A time is logged as a count of the column's unit.
  static Expression as_count(Expression source, const ColumnDraft& column,
                             const ValueDraft& value) {
    const TimeUnit unit = column.unit.value_or(TimeUnit::nanos);
    const bool is_bare = is_integer(source) || source.is_foreign();
    if (is_bare && value.input_unit) {
      source = count_to_time(std::move(source), *value.input_unit);
    } else if (source.is_foreign() && column.unit) {
      return make_node(Expression::Kind::adopt_count, {Scalar::int64}, {std::move(source)},
                       binlog::nanos_per(unit));
    } else if (is_bare && column.unit) {
      return assign(std::move(source), {Scalar::int64});
    }
    return time_to_count(std::move(source), unit);
  }

  std::optional<Expression> build_value(const ColumnDraft& column) {
    const ValueDraft value = value_draft(column);
    auto source = source_of(value);
    if (!source) {
      return std::nullopt;
    }
    const auto finish = [&] {
      const bool is_time = column.unit || column.type == Type{Scalar::timestamp};
      return is_time ? as_count(std::move(*source), column, value)
                     : assign(std::move(*source), *column.type);
    };
    auto result = value.setter != nullptr ? reader_.typed(*value.setter, finish)
                                          : reader_.typed(*value.element, finish);
    if (result && result->type.is_array && result->kind == Expression::Kind::choose) {
      reader_.error(*value.setter, "a logger cannot choose between arrays", "choose in the caller");
    }
    return result;
  }

  Reader& reader_;
  const LoggerDraft& draft_;
  std::vector<const ColumnDraft*> columns_;
  Scope scope_{Host::logger};
  Logger logger_;
};

} // namespace

Logger build_logger(Reader& reader, const FormatDraft& format, const LoggerDraft& draft) {
  return LoggerBuilder(reader, format, draft).build();
}

} // namespace tailrace::schema::xml
