#include "tailrace/ingest/files/arrow_copy.hpp"

#include <arrow/c/abi.h>
#include <utility>

#include "tailrace/ingest/files/arrow_column.hpp"

namespace tailrace::ingest {
namespace {

/// Calls `visitor` with a zero of the signed integer that the format names, if it names one.
template <class Visitor> bool with_signed_integer(std::string_view format, Visitor visitor) {
  return (format == "c" && visitor(std::int8_t{})) || (format == "s" && visitor(std::int16_t{})) ||
         (format == "i" && visitor(std::int32_t{})) || (format == "l" && visitor(std::int64_t{}));
}

/// Calls `visitor` with a function from a slot to its text, if the array holds text.
template <class Visitor>
bool with_text(std::string_view format, const ArrowArray& array, Visitor visitor) {
  const auto by_offsets = [&]<class Offset>(Offset) {
    return visitor([&](std::int64_t slot) {
      const auto start = arrow_slot<Offset>(array, slot);
      const std::size_t size = arrow_slot<Offset>(array, slot + 1) - start;
      return std::string_view(static_cast<const char*>(array.buffers[2]) + start, size);
    });
  };
  return (format == "u" && by_offsets(std::int32_t{})) ||
         (format == "U" && by_offsets(std::int64_t{})) ||
         (format == "vu" && visitor([&](std::int64_t slot) { return arrow_view(array, slot); }));
}

bool has_null_slots(const ArrowArray& array) {
  return array.null_count != 0 && array.buffers[0] != nullptr;
}

class LayoutCopy {
public:
  LayoutCopy(const ArrowArray& array, std::int64_t first, std::size_t rows,
             binlog::ColumnBuffer& out)
      : array_(array), first_(array.offset + first), rows_(rows), out_(out) {}

  bool text(const ArrowSchema& schema) {
    if (schema.dictionary == nullptr) {
      return with_text(schema.format, array_, [&](auto text_at) { return each(text_at); });
    }
    const ArrowArray& entries = *array_.dictionary;
    return with_text(schema.dictionary->format, entries, [&](auto text_at) {
      return !has_null_slots(entries) && with_signed_integer(schema.format, [&]<class Code>(Code) {
        return each([&](std::int64_t slot) {
          return text_at(entries.offset + arrow_slot<Code>(array_, slot));
        });
      });
    });
  }

  bool times(const ArrowColumn::Format& format, CellParser& parser) {
    return each([&](std::int64_t slot) {
      const auto nanos =
          binlog::Int128{arrow_slot<std::int64_t>(array_, slot)} * format.nanos_per_unit;
      return format.has_zone ? CellParser::time_from_utc(nanos) : parser.time_from_local(nanos);
    });
  }

  bool booleans() {
    return each([&](std::int64_t slot) -> std::uint8_t { return arrow_bit(array_, 1, slot); });
  }

  template <class To> bool integers(std::string_view format) {
    return with_signed_integer(format, [&]<class From>(From) {
      bool all_fit = true;
      each([&](std::int64_t slot) {
        const auto value = arrow_slot<From>(array_, slot);
        all_fit &= std::in_range<To>(value);
        return static_cast<To>(value);
      });
      return all_fit;
    });
  }

private:
  template <class Read> bool each(Read read) {
    const bool has_nulls = has_null_slots(array_);
    const std::int64_t end = first_ + static_cast<std::int64_t>(rows_);
    for (std::int64_t slot = first_; slot < end; ++slot) {
      has_nulls && !arrow_bit(array_, 0, slot) ? out_.push_null() : out_.push(read(slot));
    }
    return true;
  }

  const ArrowArray& array_;
  std::int64_t first_;
  std::size_t rows_;
  binlog::ColumnBuffer& out_;
};

bool copy_as_type(LayoutCopy copy, const ArrowSchema& schema, binlog::Type type,
                  CellParser& parser) {
  using enum binlog::Scalar;
  if (type.is_array || (schema.dictionary != nullptr && type.scalar != string)) {
    return false;
  }
  const ArrowColumn::Format format(schema.format);
  switch (type.scalar) {
  case string:
    return copy.text(schema);
  case timestamp:
    return format.kind == ArrowColumn::Kind::timestamp && copy.times(format, parser);
  case boolean:
    return format.kind == ArrowColumn::Kind::boolean && copy.booleans();
  case int8:
    return copy.integers<std::int8_t>(format.text);
  case int16:
    return copy.integers<std::int16_t>(format.text);
  case int32:
    return copy.integers<std::int32_t>(format.text);
  case int64:
    return copy.integers<std::int64_t>(format.text);
  default:
    return false;
  }
}

} // namespace

bool copy_usual_layout(const ArrowSchema& schema, const ArrowArray& array, std::int64_t first,
                       std::size_t rows, CellParser& parser, binlog::ColumnBuffer& out) {
  try {
    if (copy_as_type({array, first, rows, out}, schema, out.type(), parser)) {
      return true;
    }
  } catch (const Error&) {
    // The general conversion meets it again, and names the row.
  }
  out.clear();
  return false;
}

} // namespace tailrace::ingest
