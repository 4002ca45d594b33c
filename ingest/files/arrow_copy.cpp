#include "tailrace/ingest/files/arrow_copy.hpp"

#include <arrow/c/abi.h>
#include <cstring>
#include <utility>
#include <vector>

#include "tailrace/ingest/files/arrow_column.hpp"

namespace tailrace::ingest {
namespace {

/// Calls `visitor` with a zero of the signed integer that the format names, if it names one.
template <class Visitor> bool with_signed_integer(std::string_view format, Visitor visitor) {
  return (format == "c" && visitor(std::int8_t{})) || (format == "s" && visitor(std::int16_t{})) ||
         (format == "i" && visitor(std::int32_t{})) || (format == "l" && visitor(std::int64_t{}));
}

/// Short text is copied as this many bytes, since a branch on its size would often be mispredicted.
constexpr std::size_t short_text_bytes = 12;

/// Calls `visitor`, if the array holds text, with a function from a slot to its text, and one that
/// says whether `short_text_bytes` can be read from the start of a text.
template <class Visitor>
bool with_text(std::string_view format, const ArrowArray& array, Visitor visitor) {
  const auto by_offsets = [&]<class Offset>(Offset) {
    const auto* bytes = static_cast<const char*>(array.buffers[2]);
    const char* end = bytes + arrow_slot<Offset>(array, array.offset + array.length);
    const auto text_at = [&array, bytes](std::int64_t slot) {
      return std::string_view(bytes + arrow_slot<Offset>(array, slot),
                              bytes + arrow_slot<Offset>(array, slot + 1));
    };
    return visitor(text_at, [end](const char* start) {
      return std::cmp_greater_equal(end - start, short_text_bytes);
    });
  };
  const auto view_at = [&](std::int64_t slot) { return arrow_view(array, slot); };
  return array.length > 0 &&
         ((format == "u" && by_offsets(std::int32_t{})) ||
          (format == "U" && by_offsets(std::int64_t{})) ||
          (format == "vu" && visitor(view_at, [](const char*) { return true; })));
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
      return with_text(schema.format, array_,
                       [&](auto text_at, auto is_padded) { return texts(text_at, is_padded); });
    }
    const ArrowArray& entries = *array_.dictionary;
    return with_text(schema.dictionary->format, entries, [&](auto text_at, auto is_padded) {
      return !has_null_slots(entries) && with_signed_integer(schema.format, [&]<class Code>(Code) {
        const auto entry_at = [&](std::int64_t slot) {
          return text_at(entries.offset + arrow_slot<Code>(array_, slot));
        };
        return texts(entry_at, is_padded);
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
  /// What a null slot holds may be anything, so it is never read.
  template <class Read> bool each(Read read) {
    std::vector<decltype(read(0))> values(rows_);
    const bool has_nulls = has_null_slots(array_);
    for (std::int64_t row = 0, first = first_, rows = rows_; row < rows; ++row) {
      if (!has_nulls || arrow_bit(array_, 0, first + row)) {
        values[row] = read(first + row);
      }
    }
    return append(reinterpret_cast<const char*>(values.data()), nullptr);
  }

  template <class Read, class Test> bool texts(Read text_at, Test is_padded) {
    std::vector<std::uint32_t> offsets(rows_ + 1);
    io::ByteBuffer bytes;
    std::size_t room = rows_ * 8;
    char* out = bytes.extend(room);
    std::size_t size = 0;
    const bool has_nulls = has_null_slots(array_);
    for (std::int64_t row = 0, first = first_, rows = rows_; row < rows; ++row) {
      if (!has_nulls || arrow_bit(array_, 0, first + row)) {
        const std::string_view text = text_at(first + row);
        if (size + text.size() > room) {
          bytes.resize(room = 2 * (size + text.size()));
          out = bytes.data();
        }
        static_assert(short_text_bytes <= io::ByteBuffer::slack_bytes);
        text.size() <= short_text_bytes&& is_padded(text.data())
            ? static_cast<void>(std::memcpy(out + size, text.data(), short_text_bytes))
            : io::copy_bytes(out + size, text);
        size += text.size();
      }
      offsets[row + 1] = static_cast<std::uint32_t>(size);
    }
    return std::in_range<std::int32_t>(size) && append(out, offsets.data());
  }

  bool append(const char* values, const std::uint32_t* offsets) {
    const void* validity = has_null_slots(array_) ? array_.buffers[0] : nullptr;
    out_.append({.type = out_.type(),
                 .rows = rows_,
                 .validity = static_cast<const std::uint8_t*>(validity),
                 .validity_offset = static_cast<std::size_t>(first_),
                 .values = values,
                 .offsets = offsets});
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
