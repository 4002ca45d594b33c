#pragma once

// Reads the files of dataset.py as the values that generated loggers take.

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>

namespace bench {

using Time = std::chrono::sys_time<std::chrono::nanoseconds>;

/// Views point into the mapped file, which stays for as long as one of its batches does.
inline arrow::RecordBatchVector read_batches(const std::string& path) {
  const auto file = arrow::io::MemoryMappedFile::Open(path, arrow::io::FileMode::READ).ValueOrDie();
  return arrow::ipc::RecordBatchFileReader::Open(file).ValueOrDie()->ToRecordBatches().ValueOrDie();
}

template <class Array> class Plain {
public:
  explicit Plain(const arrow::Array& array) : array_(&dynamic_cast<const Array&>(array)) {}
  auto operator[](std::int64_t row) const { return array_->GetView(row); }

private:
  const Array* array_;
};

using Int32s = Plain<arrow::Int32Array>;
using Int64s = Plain<arrow::Int64Array>;
using Doubles = Plain<arrow::DoubleArray>;
using Strings = Plain<arrow::StringArray>;

class Times {
public:
  explicit Times(const arrow::Array& array) : nanos_(array) {}
  Time operator[](std::int64_t row) const { return Time(std::chrono::nanoseconds(nanos_[row])); }

private:
  Plain<arrow::TimestampArray> nanos_;
};

class CodedStrings {
public:
  explicit CodedStrings(const arrow::Array& array)
      : codes_(*dynamic_cast<const arrow::DictionaryArray&>(array).indices()),
        values_(*dynamic_cast<const arrow::DictionaryArray&>(array).dictionary()) {}
  std::string_view operator[](std::int64_t row) const { return values_[codes_[row]]; }

private:
  Int32s codes_;
  Strings values_;
};

template <class Element> class Lists {
public:
  explicit Lists(const arrow::Array& array)
      : lists_(&dynamic_cast<const arrow::ListArray&>(array)) {}
  std::span<const Element> operator[](std::int64_t row) const {
    return {lists_->values()->data()->GetValues<Element>(1) + lists_->value_offset(row),
            static_cast<std::size_t>(lists_->value_length(row))};
  }

private:
  const arrow::ListArray* lists_;
};

template <class Column> class Nullable {
public:
  explicit Nullable(const arrow::Array& array) : array_(&array), values_(array) {}
  auto operator[](std::int64_t row) const {
    return array_->IsNull(row) ? std::nullopt : std::optional(values_[row]);
  }

private:
  const arrow::Array* array_;
  Column values_;
};

/// The first columns of a table.
template <class... Columns> struct Layout {
  /// Calls `function` with each row's values.
  template <class Function>
  static void for_each_row(const arrow::RecordBatchVector& batches, Function function) {
    const auto read = [&](std::int64_t rows, const Columns&... columns) {
      for (std::int64_t row = 0; row < rows; ++row) {
        function(columns[row]...);
      }
    };
    for (const auto& batch : batches) {
      [&]<int... Numbers>(std::integer_sequence<int, Numbers...>) {
        read(batch->num_rows(), Columns(*batch->column(Numbers))...);
      }(std::make_integer_sequence<int, sizeof...(Columns)>());
    }
  }
};

using Ticks = Layout<Times, CodedStrings, CodedStrings, Doubles, Int32s, CodedStrings, Int64s>;

} // namespace bench
