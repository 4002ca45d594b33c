#include "tailrace/ingest/files/cell_parser.hpp"

#include <charconv>
#include <initializer_list>

#include "tailrace/ingest/files/cell_text.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::ingest {
namespace {

using binlog::ColumnBuffer;
using binlog::Int128;
using binlog::Scalar;

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return word.size() == text.size() && schema::same_name(word, text);
  });
}

/// These mean null only where they can mean nothing else: `NA` is a ticker symbol.
bool spells_null(std::string_view text) {
  return text.empty() || ((text[0] > '9' || text[0] == '#') &&
                          is_one_of(text, {"null", "NA", "N/A", "#N/A", "None", "NaT", "\\N"}));
}

std::uint8_t read_boolean(std::string_view text) {
  if (text == "false" || text == "true") {
    return text == "true" ? 1 : 0;
  }
  if (is_one_of(text, {"1", "true", "t", "yes", "y", "on", "1.0"})) {
    return 1;
  }
  if (is_one_of(text, {"0", "false", "f", "no", "n", "off", "0.0"})) {
    return 0;
  }
  throw Error("is not true or false");
}

bool is_bare_number(std::string_view text) {
  const char* end = text.data() + text.size();
  const bool is_iso_date = text.size() >= 10 && text[4] == '-' && text[7] == '-';
  double value = 0;
  return !is_iso_date && std::from_chars(text.data(), end, value).ptr == end;
}

/// Whether it is like `12.000`, which is whole whichever the point means.
bool may_group_by_point(std::string_view text) {
  const std::size_t first = text.find_first_not_of("+-");
  return text.ends_with(".000") && text.size() - first <= 7 && text[first] > '0';
}

RepeatedTime repeated_time(const ReadOptions& options) {
  if (!options.repeated_time) {
    return RepeatedTime::refuse;
  }
  return options.repeated_time == "earlier" ? RepeatedTime::earlier : RepeatedTime::later;
}

} // namespace

CellParser::CellParser(const ReadOptions& options, const std::string& zone)
    : nulls_(options.null), decimal_mark_(options.decimal_mark.value_or("").c_str()[0]),
      clock_(options.time_zone.value_or(zone), repeated_time(options)) {
  if (options.date_order) {
    date_order_ = options.date_order == "dmy" ? DateOrder::day_first : DateOrder::month_first;
  }
  if (options.time_unit) {
    time_unit_places_ = std::map<std::string, int>{{"s", 9}, {"ms", 6}, {"us", 3}, {"ns", 0}}.at(
        *options.time_unit);
  }
}

template <class Push>
void CellParser::each_cell(std::span<const std::string_view> cells, ColumnBuffer& out, Push push) {
  const bool is_text = out.type().is_text();
  const bool is_character = out.type() == binlog::Type{Scalar::character};
  std::size_t row = 0;
  try {
    for (; row < cells.size(); ++row) {
      const std::string_view cell = cells[row];
      const std::string_view text =
          is_text || (is_character && cell.size() == 1) ? cell : trimmed(cell);
      if (cell.data() == nullptr || (!is_text && spells_null(text)) ||
          (!nulls_.empty() && std::ranges::contains(nulls_, text))) {
        out.push_null();
      } else {
        push(text);
      }
    }
  } catch (const Error& error) {
    throw BadCell(row, in_quotes(cells[row]) + " " + error.cause(), error.remedy());
  }
}

template <class T> T CellParser::read_number(std::string_view text, binlog::Type type) const {
  T value{};
  if constexpr (!std::is_same_v<T, Int128>) {
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data(), end, value);
    if (parsed.ptr == end && parsed.ec == std::errc{} &&
        (std::is_integral_v<T> || decimal_mark_ != ',')) [[likely]] {
      return value;
    }
  }
  const std::string plain = plain_number(text, decimal_mark_);
  if constexpr (std::is_floating_point_v<T>) {
    const auto parsed = std::from_chars(plain.data(), plain.data() + plain.size(), value);
    if (parsed.ptr != plain.data() + plain.size()) {
      throw Error("is not a number");
    }
    if (parsed.ec != std::errc{}) {
      throw Error("is out of range for " + type_name(type));
    }
    return value;
  } else {
    if (type.scale == 0 && decimal_mark_ == 0 && may_group_by_point(text)) {
      throw Error("has a point that may mark decimals or thousands", "",
                  "pass --decimal-mark . or --decimal-mark ,");
    }
    return static_cast<T>(fit_number(exact_number(plain), type));
  }
}

std::int64_t CellParser::time_from_utc(Int128 nanos) {
  if (nanos != static_cast<std::int64_t>(nanos)) {
    throw Error("is outside the years 1677 to 2262 that a DateTime holds");
  }
  return static_cast<std::int64_t>(nanos);
}

std::int64_t CellParser::time_from_count(ExactNumber count) const {
  if (!time_unit_places_) {
    throw Error("is a bare number, and the unit of a time is never guessed", "",
                "if it counts from 1970, pass --time-unit s, ms, us or ns; a spreadsheet's serial "
                "numbers must be saved as dates");
  }
  return time_from_utc(rescale(count, *time_unit_places_));
}

std::int64_t CellParser::time_from_local(Int128 local_nanos) {
  const std::int64_t seconds = binlog::floor_divide(time_from_utc(local_nanos), nanos_per_second);
  return time_from_utc(local_nanos - (clock_.offset_seconds(seconds) * nanos_per_second));
}

std::int64_t CellParser::read_timestamp(std::string_view text) {
  if (is_bare_number(text)) {
    return time_from_count(exact_number(text));
  }
  const WrittenTime time = read_date_time(text, date_order_);
  LocalClock* clock = &clock_;
  if (!time.zone.empty()) {
    const std::string zone(time.zone);
    clock = &named_clocks_.try_emplace(zone, zone, clock_.repeated()).first->second;
  }
  const std::int64_t midnight = time.day * seconds_per_day;
  const std::int32_t offset =
      time.offset_seconds ? *time.offset_seconds
                          : clock->offset_seconds(midnight + (time.nanos / nanos_per_second));
  return time_from_utc((Int128{midnight - offset} * nanos_per_second) + time.nanos);
}

std::int32_t CellParser::read_date(std::string_view text) const {
  if (text.size() != 8 && is_bare_number(text)) {
    throw Error("is a bare number, not a date", "",
                "a spreadsheet's serial numbers must be saved as dates");
  }
  const WrittenTime time = read_date_time(text, date_order_);
  if (time.nanos != 0) {
    throw Error("has a time of day, which a LocalDate would lose");
  }
  return static_cast<std::int32_t>(time.day);
}

void CellParser::push_array(std::string_view text, ColumnBuffer& out) {
  const auto elements = split_array(text, array_delimiter_);
  std::vector<std::string_view> cells;
  cells.reserve(elements.size());
  for (const auto& element : elements) {
    cells.push_back(element ? *element : std::string_view());
  }
  try {
    parse(cells, out.elements());
  } catch (const BadCell& bad) {
    throw Error("has a bad element: " + bad.cause(), "", bad.remedy());
  }
  out.end_array();
}

void CellParser::parse(std::span<const std::string_view> cells, ColumnBuffer& out) {
  const binlog::Type type = out.type();
  const auto read_each = [&](auto read) {
    each_cell(cells, out, [&](std::string_view text) { out.push(read(text)); });
  };
  if (type.is_array) {
    each_cell(cells, out, [&](std::string_view text) { push_array(text, out); });
  } else if (type.scalar == Scalar::string) {
    const std::size_t first = out.rows();
    read_each([](std::string_view text) { return text; });
    check_utf8(out.view().slice(first, cells.size()));
  } else if (type.scalar == Scalar::bytes) {
    each_cell(cells, out,
              [&](std::string_view text) { out.push<std::string_view>(unescape_bytes(text)); });
  } else if (type.scalar == Scalar::boolean) {
    read_each([](std::string_view text) { return read_boolean(text); });
  } else if (type.scalar == Scalar::character) {
    read_each([](std::string_view text) { return read_character(text); });
  } else if (type.scalar == Scalar::timestamp) {
    read_each([&](std::string_view text) { return read_timestamp(text); });
  } else if (type.scalar == Scalar::date) {
    read_each([&](std::string_view text) { return read_date(text); });
  } else if (type.scalar == Scalar::time) {
    read_each([](std::string_view text) { return read_time_of_day(text); });
  } else {
    binlog::visit(type.scalar, [&]<class T>(T) {
      if constexpr (std::is_signed_v<T> || std::is_same_v<T, Int128>) {
        read_each([&](std::string_view text) { return read_number<T>(text, type); });
      }
    });
  }
}

void check_utf8(const binlog::ColumnView& strings) {
  if (io::is_ascii(
          {strings.values + strings.offsets[0], strings.values + strings.offsets[strings.rows]})) {
    return;
  }
  for (std::size_t row = 0; row < strings.rows; ++row) {
    if (!strings.is_null(row) && !is_utf8(strings.entry(row))) {
      throw BadCell(row, in_quotes(strings.entry(row)) + " is not UTF-8",
                    "name the file's encoding, as in --encoding windows-1252");
    }
  }
}

} // namespace tailrace::ingest
