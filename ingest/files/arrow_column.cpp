#include "tailrace/ingest/files/arrow_column.hpp"

#include <charconv>
#include <numeric>

#include "tailrace/binlog/location.hpp"
#include "tailrace/ingest/files/time_text.hpp"

namespace tailrace::ingest {
namespace {

using binlog::Int128;
using binlog::Scalar;
using Kind = ArrowColumn::Kind;

int to_number(std::string_view text) {
  int value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

bool is_unsigned(const ArrowColumn::Format& format) {
  return format.kind == Kind::integer && format.text[0] < 'a';
}

} // namespace

ArrowColumn::Format::Format(std::string_view format) : text(format) {
  const auto is = [&](std::string_view letters) {
    return text.size() == 1 && letters.contains(text[0]);
  };
  const auto set = [&](Kind new_kind, std::size_t new_width) {
    kind = new_kind;
    width = new_width;
  };
  if (is("nb")) {
    kind = text == "n" ? Kind::null : Kind::boolean;
  } else if (is("cCsSiIlL")) {
    set(Kind::integer, 1U << (std::string_view("cCsSiIlL").find(text) / 2));
  } else if (is("fg")) {
    set(Kind::floating, text == "f" ? 4 : 8);
  } else if (is("uUzZ") || text == "vu" || text == "vz") {
    set(is("uU") || text == "vu" ? Kind::string : Kind::binary, is("uz") ? 4 : 8);
  } else if (text.starts_with("w:")) {
    set(Kind::binary, to_number(text.substr(2)));
  } else if (text == "+l" || text == "+L") {
    set(Kind::list, text == "+l" ? 4 : 8);
  } else if (text.starts_with("+w:")) {
    set(Kind::list, to_number(text.substr(3)));
  } else if (text.starts_with("d:") && text.contains(',')) {
    const auto parts = binlog::split(text.substr(2), ',');
    set(Kind::decimal, parts.size() > 2 ? to_number(parts[2]) / 8 : 16);
    precision = to_number(parts[0]);
    scale = to_number(parts[1]);
  } else if (text == "tdD" || text == "tdm") {
    set(Kind::date, text == "tdD" ? 4 : 8);
    nanos_per_unit = text == "tdD" ? seconds_per_day * nanos_per_second : 1'000'000;
  } else if (text.size() >= 3 && (text.starts_with("tt") || text.starts_with("ts"))) {
    const auto unit = static_cast<binlog::TimeUnit>(std::string_view("nums").find(text[2]) % 4);
    nanos_per_unit = nanos_per(unit);
    set(text[1] == 't' ? Kind::time : Kind::timestamp, text == "tts" || text == "ttm" ? 4 : 8);
    has_zone = text.size() > 4;
  }
}

ArrowColumn::ArrowColumn(const ArrowSchema& schema, const ArrowArray& array, std::int64_t first,
                         std::size_t rows)
    : schema_(&schema), array_(&array), format_(schema.format), slots_(rows) {
  std::iota(slots_.begin(), slots_.end(), array.offset + first);
  mark_nulls();
  while (schema_->dictionary != nullptr) {
    for (std::size_t row = 0; row < rows; ++row) {
      if (!is_null(row)) {
        slots_[row] = array_->dictionary->offset + static_cast<std::int64_t>(integer(row));
      }
    }
    schema_ = schema_->dictionary;
    array_ = array_->dictionary;
    format_ = Format(schema_->format);
    mark_nulls();
  }
}

void ArrowColumn::mark_nulls() {
  if (format_.kind == Kind::null) {
    std::ranges::fill(slots_, -1);
  } else if (array_->null_count != 0 && array_->n_buffers > 0 && array_->buffers[0] != nullptr &&
             !format_.text.starts_with("+u")) {
    for (std::int64_t& slot : slots_) {
      slot = slot >= 0 && arrow_bit(*array_, 0, slot) ? slot : -1;
    }
  }
}

std::optional<binlog::ColumnView> ArrowColumn::view(const ArrowSchema& schema,
                                                    const ArrowArray& array, std::int64_t first,
                                                    std::size_t rows, binlog::Type type) {
  const ArrowColumn empty(schema, array, 0, 0);
  const Format& format = empty.format();
  const bool is_text = format.text == "u" || format.text == "z";
  const bool is_alike = is_text || format.kind == Kind::floating || format.text == "tdD" ||
                        (format.kind == Kind::integer && !is_unsigned(format)) ||
                        (format.has_zone && format.nanos_per_unit == 1);
  if (rows == 0 || schema.dictionary != nullptr || !is_alike || empty.natural_type() != type ||
      array.buffers[is_text ? 2 : 1] == nullptr) {
    return std::nullopt;
  }
  // Flight leaves buffers where they lay in the message, and a view's offsets must be aligned.
  if (is_text && reinterpret_cast<std::uintptr_t>(array.buffers[1]) % alignof(std::uint32_t) != 0) {
    return std::nullopt;
  }
  binlog::ColumnView column{.type = type};
  column.validity =
      array.null_count == 0 ? nullptr : static_cast<const std::uint8_t*>(array.buffers[0]);
  column.values = static_cast<const char*>(array.buffers[is_text ? 2 : 1]);
  column.offsets = is_text ? static_cast<const std::uint32_t*>(array.buffers[1]) : nullptr;
  return column.slice(array.offset + first, rows);
}

std::optional<binlog::Type> ArrowColumn::natural_type() const {
  switch (format_.kind) {
  case Kind::boolean:
    return {{Scalar::boolean}};
  case Kind::integer: {
    const auto step = std::countr_zero(format_.width) + (is_unsigned(format_) ? 1 : 0);
    return {{static_cast<Scalar>(static_cast<int>(Scalar::int8) + std::min(step, 3))}};
  }
  case Kind::decimal: {
    const auto scale = static_cast<std::uint8_t>(std::clamp(format_.scale, 0, 38));
    const auto precision = std::clamp<int>(format_.precision, std::max<int>(scale, 1), 38);
    return {{Scalar::decimal, false, static_cast<std::uint8_t>(precision), scale}};
  }
  case Kind::floating:
    return {{format_.width == 4 ? Scalar::float32 : Scalar::float64}};
  case Kind::null:
  case Kind::string:
    return {{Scalar::string}};
  case Kind::binary:
    return {{Scalar::bytes}};
  case Kind::date:
    return {{Scalar::date}};
  case Kind::time:
    return {{Scalar::time}};
  case Kind::timestamp:
    return {{Scalar::timestamp}};
  case Kind::list:
    if (auto type = ArrowColumn(*schema_->children[0], *array_->children[0], 0, 0).natural_type();
        type && !type->is_array && type->scalar != Scalar::bytes) {
      type->is_array = type->scalar != Scalar::int8;
      return type->is_array ? *type : binlog::Type{Scalar::bytes};
    }
    break;
  case Kind::other:
    break;
  }
  return std::nullopt;
}

Int128 ArrowColumn::integer(std::size_t row) const {
  const std::int64_t slot = slots_[row];
  const auto read = [&]<class T>(T) -> Int128 {
    const T value = arrow_slot<T>(*array_, slot);
    return is_unsigned(format_) ? Int128{static_cast<std::make_unsigned_t<T>>(value)} : value;
  };
  switch (format_.width) {
  case 0:
    return arrow_bit(*array_, 1, slot) ? 1 : 0;
  case 1:
    return read(std::int8_t{});
  case 2:
    return read(std::int16_t{});
  case 4:
    return read(std::int32_t{});
  case 8:
    return read(std::int64_t{});
  case 16:
    return arrow_slot<Int128>(*array_, slot);
  default:
    const auto low = arrow_slot<Int128>(*array_, 2 * slot);
    if (arrow_slot<Int128>(*array_, (2 * slot) + 1) != (low < 0 ? -1 : 0)) {
      throw Error("has more than 38 digits");
    }
    return low;
  }
}

double ArrowColumn::floating(std::size_t row) const {
  return format_.width == 4 ? arrow_slot<float>(*array_, slots_[row])
                            : arrow_slot<double>(*array_, slots_[row]);
}

std::int64_t ArrowColumn::entry_start(std::int64_t slot) const {
  if (format_.text.size() > 2) {
    return slot * static_cast<std::int64_t>(format_.width);
  }
  return format_.width == 4 ? arrow_slot<std::int32_t>(*array_, slot)
                            : arrow_slot<std::int64_t>(*array_, slot);
}

std::string_view ArrowColumn::bytes(std::size_t row) const {
  const std::int64_t slot = slots_[row];
  const auto buffer = [&](int index) { return static_cast<const char*>(array_->buffers[index]); };
  if (format_.text[0] == 'v') {
    return arrow_view(*array_, slot);
  }
  const std::int64_t start = entry_start(slot);
  const auto size = static_cast<std::size_t>(entry_start(slot + 1) - start);
  return size == 0 ? "" : std::string_view(buffer(format_.text[0] == 'w' ? 1 : 2) + start, size);
}

ArrowColumn ArrowColumn::elements(std::size_t row) const {
  const std::int64_t start = entry_start(slots_[row]);
  return {*schema_->children[0], *array_->children[0], start,
          static_cast<std::size_t>(entry_start(slots_[row] + 1) - start)};
}

} // namespace tailrace::ingest
