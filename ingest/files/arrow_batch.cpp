#include "tailrace/ingest/files/arrow_batch.hpp"

#include <charconv>
#include <cmath>
#include <fmt/format.h>
#include <functional>

#include "tailrace/ingest/files/arrow_column.hpp"
#include "tailrace/ingest/files/arrow_copy.hpp"
#include "tailrace/ingest/files/cell_text.hpp"
#include "tailrace/ingest/files/value_text.hpp"

namespace tailrace::ingest {
namespace {

using binlog::ColumnBuffer;
using binlog::Int128;
using binlog::Scalar;
using Kind = ArrowColumn::Kind;

constexpr std::int64_t nanos_per_day = seconds_per_day * nanos_per_second;

/// Adds the row, which is not null, or throws the rest of a sentence about it.
using PushRow = std::function<void(std::size_t row)>;

void convert(const ArrowColumn& column, CellParser& parser, ColumnBuffer& out);

bool is_number(Kind kind) {
  return kind == Kind::integer || kind == Kind::decimal || kind == Kind::floating;
}

/// A floating-point number stands for its shortest decimal form.
std::string number_at(const ArrowColumn& column, std::size_t row) {
  if (column.format().kind != Kind::floating) {
    return number_text({column.integer(row), column.format().scale});
  }
  const double value = column.floating(row);
  return column.format().width == 4 ? fmt::to_string(static_cast<float>(value))
                                    : fmt::to_string(value);
}

ExactNumber exact_at(const ArrowColumn& column, std::size_t row) {
  if (column.format().kind != Kind::floating) {
    return {column.integer(row), column.format().scale};
  }
  const double value = column.floating(row);
  const bool is_whole = std::abs(value) < 0x1p100 && value == std::trunc(value);
  return is_whole ? ExactNumber{static_cast<Int128>(value), 0}
                  : exact_number(number_at(column, row));
}

/// The same number, or else the one that prints the same: 0.1 may become a float.
template <class T> T floating_at(const ArrowColumn& column, std::size_t row, binlog::Type type) {
  if (column.format().kind == Kind::floating) {
    const double value = column.floating(row);
    if (static_cast<T>(value) == value || std::isnan(value)) {
      return static_cast<T>(value);
    }
  } else if (column.format().kind == Kind::integer) {
    const Int128 value = column.integer(row);
    if (static_cast<Int128>(static_cast<T>(value)) == value) {
      return static_cast<T>(value);
    }
  }
  const std::string text = number_at(column, row);
  T value{};
  const bool fits =
      std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{};
  const ExactNumber before = exact_number(text);
  const ExactNumber after = exact_number(fmt::to_string(value));
  const int scale = std::max(before.scale, after.scale);
  if (!fits || rescale(before, scale) != rescale(after, scale)) {
    throw Error("would be rounded as a " + type_name(type));
  }
  return value;
}

PushRow from_number(const ArrowColumn& column, CellParser& parser, ColumnBuffer& out) {
  const binlog::Type type = out.type();
  if (type.scalar == Scalar::timestamp) {
    return [&](std::size_t row) { out.push(parser.time_from_count(exact_at(column, row))); };
  }
  if (type.scalar == Scalar::date || type.scalar == Scalar::time) {
    return {};
  }
  return binlog::visit(type.scalar, [&]<class T>(T) -> PushRow {
    if constexpr (std::is_floating_point_v<T>) {
      return [&, type](std::size_t row) { out.push(floating_at<T>(column, row, type)); };
    } else if constexpr (std::is_unsigned_v<T>) {
      return [&, type](std::size_t row) {
        const Int128 value = rescale(exact_at(column, row), 0);
        if (value < 0 || value > (type.scalar == Scalar::boolean ? 1 : 0xFFFF)) {
          throw Error("is out of range for " + type_name(type));
        }
        out.push(static_cast<T>(value));
      };
    } else if constexpr (!binlog::is_text_v<T>) {
      return [&, type](std::size_t row) {
        out.push(static_cast<T>(fit_number(exact_at(column, row), type)));
      };
    } else {
      return {};
    }
  });
}

PushRow from_time(const ArrowColumn& column, CellParser& parser, ColumnBuffer& out) {
  const ArrowColumn::Format& format = column.format();
  const auto nanos = [&](std::size_t row) { return column.integer(row) * format.nanos_per_unit; };
  const Scalar target = out.type().scalar;
  if (format.kind == Kind::time) {
    return target != Scalar::time ? PushRow() : [&, nanos](std::size_t row) {
      if (nanos(row) < 0 || nanos(row) >= nanos_per_day) {
        throw Error("is not a time of day");
      }
      out.push(static_cast<std::int64_t>(nanos(row)));
    };
  }
  if (target == Scalar::timestamp) {
    return [&, nanos](std::size_t row) {
      out.push(format.has_zone ? CellParser::time_from_utc(nanos(row))
                               : parser.time_from_local(nanos(row)));
    };
  }
  return target != Scalar::date || format.has_zone ? PushRow() : [&, nanos](std::size_t row) {
    if (nanos(row) % nanos_per_day != 0) {
      throw Error("has a time of day, which a LocalDate would lose");
    }
    out.push(static_cast<std::int32_t>(fit_number({nanos(row) / nanos_per_day}, out.type())));
  };
}

PushRow from_list(const ArrowColumn& column, CellParser& parser, ColumnBuffer& out) {
  const auto convert_elements = [&](std::size_t row, ColumnBuffer& elements) {
    try {
      convert(column.elements(row), parser, elements);
    } catch (const BadCell& bad) {
      throw Error("has a bad element: " + bad.cause(), "", bad.remedy());
    }
  };
  if (out.type().is_array) {
    return [&, convert_elements](std::size_t row) {
      convert_elements(row, out.elements());
      out.end_array();
    };
  }
  return out.type().scalar != Scalar::bytes ? PushRow() : [&, convert_elements](std::size_t row) {
    ColumnBuffer numbers({Scalar::int16});
    convert_elements(row, numbers);
    const binlog::ColumnView view = numbers.view();
    std::string bytes;
    for (std::size_t i = 0; i < view.rows; ++i) {
      const auto number = view.at<std::int16_t>(i);
      if (view.is_null(i) || number < -128 || number > 255) {
        throw Error("has an element that is not a byte");
      }
      bytes += static_cast<char>(number);
    }
    out.push<std::string_view>(bytes);
  };
}

/// Empty when no value of the column's type can become one of the buffer's.
PushRow conversion(const ArrowColumn& column, CellParser& parser, ColumnBuffer& out) {
  const Kind kind = column.format().kind;
  if (kind == Kind::list) {
    return from_list(column, parser, out);
  }
  if (out.type().is_array || kind == Kind::other) {
    return {};
  }
  if (kind == Kind::binary) {
    return !out.type().is_text() ? PushRow() : [&](std::size_t row) {
      if (out.type().scalar == Scalar::string && !is_utf8(column.bytes(row))) {
        throw Error("is not UTF-8");
      }
      out.push(column.bytes(row));
    };
  }
  const bool has_one_text = kind == Kind::boolean || kind == Kind::integer || kind == Kind::date;
  if (out.type().scalar == Scalar::string && has_one_text) {
    return [&](std::size_t row) {
      ColumnBuffer own(column.natural_type().value());
      conversion(column, parser, own)(row);
      out.push<std::string_view>(value_text(own.view(), 0));
    };
  }
  const bool is_flag = kind == Kind::boolean && out.type().scalar < Scalar::character;
  if (is_number(kind) || is_flag) {
    return from_number(column, parser, out);
  }
  return kind == Kind::boolean ? PushRow() : from_time(column, parser, out);
}

std::string kind_name(const ArrowColumn& column) {
  const auto type = column.natural_type();
  if (type) {
    return column.format().kind == Kind::list ? "a list" : "of type " + type_name(*type);
  }
  return column.format().text == "+s" ? "an object"
                                      : "of Arrow's format " + in_quotes(column.format().text);
}

void convert(const ArrowColumn& column, CellParser& parser, ColumnBuffer& out) {
  const Kind kind = column.format().kind;
  if (kind == Kind::string || kind == Kind::null) {
    std::vector<std::string_view> cells(column.rows());
    for (std::size_t row = 0; row < cells.size(); ++row) {
      cells[row] = column.is_null(row) ? std::string_view() : column.bytes(row);
    }
    parser.parse(cells, out);
    return;
  }
  const PushRow push = conversion(column, parser, out);
  for (std::size_t row = 0; row < column.rows(); ++row) {
    if (column.is_null(row)) {
      out.push_null();
      continue;
    }
    if (!push) {
      throw BadCell(row, fmt::format("the value is {}, which a column of type {} cannot hold",
                                     kind_name(column), type_name(out.type())));
    }
    try {
      push(row);
    } catch (const Error& error) {
      const bool is_shown = is_number(kind) && column.format().width <= 16;
      throw BadCell(row, (is_shown ? number_at(column, row) : "the value") + " " + error.cause(),
                    error.remedy());
    }
  }
}

} // namespace

ArrowBatch::ArrowBatch(const ArrowSchema& schema, const ArrowArray& batch, std::string origin,
                       std::uint64_t first_row)
    : schema_(&schema), batch_(&batch), origin_(std::move(origin)), first_row_(first_row) {
  if (std::string_view(schema.format) != "+s" || schema.n_children != batch.n_children ||
      batch.null_count > 0) {
    throw Error("the Arrow data is not a record batch", origin_);
  }
  for (const ArrowSchema* child : std::span(schema.children, schema.n_children)) {
    names_.emplace_back(child->name != nullptr ? child->name : "");
  }
}

std::size_t ArrowBatch::rows() const { return batch_->length; }

binlog::ColumnView ArrowBatch::read(std::size_t column, CellParser& parser,
                                    ColumnBuffer& scratch) const {
  const ArrowSchema& schema = *schema_->children[column];
  const ArrowArray& array = *batch_->children[column];
  auto view = ArrowColumn::view(schema, array, batch_->offset, rows(), scratch.type());
  if (!view && copy_usual_layout(schema, array, batch_->offset, rows(), parser, scratch)) {
    view = scratch.view();
  }
  if (view) {
    if (view->type.scalar == Scalar::string) {
      check_utf8(*view);
    }
    return *view;
  }
  convert({schema, array, batch_->offset, rows()}, parser, scratch);
  return scratch.view();
}

std::vector<binlog::Type> ArrowBatch::likely_types(std::size_t column) const {
  const auto type =
      ArrowColumn(*schema_->children[column], *batch_->children[column], 0, 0).natural_type();
  return type ? std::vector{*type} : std::vector<binlog::Type>();
}

std::string ArrowBatch::place(std::size_t row) const {
  return fmt::format("{}, row {}", origin_, first_row_ + row);
}

} // namespace tailrace::ingest
