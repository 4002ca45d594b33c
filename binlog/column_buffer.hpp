#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <string_view>

#include "tailrace/binlog/column_view.hpp"
#include "tailrace/binlog/validity_buffer.hpp"

namespace tailrace::binlog {

/// A column that grows in memory, never dictionary-coded. It keeps its capacity when cleared.
class ColumnBuffer {
public:
  explicit ColumnBuffer(Type type) : type_(type), width_(width_bytes(type)) {
    if (type.is_array) {
      elements_ = std::make_unique<Elements>(type.element());
    }
    clear();
  }

  Type type() const { return type_; }
  std::size_t rows() const { return rows_; }
  std::size_t size_bytes() const {
    return values_.size() + offsets_.size() + (elements_ ? elements_->buffer->size_bytes() : 0);
  }

  void clear() {
    rows_ = 0;
    validity_.clear();
    values_.clear();
    offsets_.clear();
    offsets_.put(std::uint32_t{0});
    if (elements_) {
      elements_->buffer->clear();
    }
  }

  /// `T` is what `visit` gives for the type.
  template <class T> void push(T value) {
    if constexpr (is_text_v<T>) {
      values_.append(value);
      end_entry(values_.size());
    } else {
      values_.put(value);
      ++rows_;
    }
  }

  void push_null() {
    validity_.set_null(rows_);
    if (width_ != 0) {
      values_.fill(width_, 0);
      ++rows_;
    } else {
      end_entry(elements_ ? elements().rows() : values_.size());
    }
  }

  /// An array row is its elements, pushed here, and then `end_array`.
  ColumnBuffer& elements() { return *elements_->buffer; }
  void end_array() { end_entry(elements().rows()); }

  /// Adds one row of a column of the same type.
  void push_row(const ColumnView& column, std::size_t row) {
    if (column.is_null(row)) {
      push_null();
    } else if (elements_) {
      elements().append(column.array_at(row));
      end_array();
    } else {
      visit(type_.scalar, [&](auto zero) { push(column.at<decltype(zero)>(row)); });
    }
  }

  /// Adds the listed rows of a column of the same type.
  template <class Row> void gather(const ColumnView column, const Row* rows, std::size_t count) {
    if (elements_) {
      std::for_each(rows, rows + count, [&](Row row) { push_row(column, row); });
      return;
    }
    visit(type_.scalar, [&](auto zero) {
      using T = decltype(zero);
      if constexpr (!is_text_v<T>) {
        if (column.validity == nullptr) {
          char* out = values_.extend(count * sizeof(T));
          for (std::size_t i = 0; i < count; ++i) {
            io::store(out + (i * sizeof(T)), column.at<T>(rows[i]));
          }
          rows_ += count;
          return;
        }
      }
      for (std::size_t i = 0; i < count; ++i) {
        column.is_null(rows[i]) ? push_null() : push(column.at<T>(rows[i]));
      }
    });
  }

  /// Adds every row of a column of the same type.
  void append(const ColumnView& column) {
    if (column.rows == 0) {
      return;
    }
    if (column.codes != nullptr) {
      for (std::size_t row = 0; row < column.rows; ++row) {
        column.is_null(row) ? push_null() : push(column.at<std::string_view>(row));
      }
      return;
    }
    validity_.set_nulls(rows_, column);
    rows_ += column.rows;
    if (width_ != 0) {
      values_.append({column.values, column.rows * width_});
      return;
    }
    const std::uint32_t first = column.offsets[0];
    const std::size_t size = column.offsets[column.rows] - first;
    const std::size_t base = elements_ ? elements().rows() : values_.size();
    const std::uint32_t shift = checked_offset(base + size) - column.offsets[column.rows];
    auto* ends = reinterpret_cast<std::uint32_t*>(offsets_.extend(4 * column.rows));
    for (std::size_t row = 0; row < column.rows; ++row) {
      ends[row] = column.offsets[row + 1] + shift;
    }
    elements_ ? elements().append(column.elements->slice(first, size))
              : values_.append({column.values + first, size});
  }

  /// Valid until the buffer changes or ends; moving the buffer does not harm it.
  ColumnView view() {
    ColumnView column;
    column.type = type_;
    column.rows = rows_;
    column.validity = validity_.bits(rows_);
    column.values = values_.empty() ? "" : values_.data();
    column.offsets = width_ == 0 ? offsets_.as<std::uint32_t>() : nullptr;
    if (elements_) {
      elements_->view = elements().view();
      column.elements = &elements_->view;
    }
    return column;
  }

private:
  struct Elements {
    explicit Elements(Type type) : buffer(std::make_unique<ColumnBuffer>(type)) {}
    std::unique_ptr<ColumnBuffer> buffer;
    ColumnView view;
  };

  static std::uint32_t checked_offset(std::size_t offset) {
    if (offset > std::numeric_limits<std::int32_t>::max()) {
      throw Error("one batch of a column holds more than 2 GiB");
    }
    return static_cast<std::uint32_t>(offset);
  }

  void end_entry(std::size_t offset) {
    offsets_.put(checked_offset(offset));
    ++rows_;
  }

  Type type_;
  std::size_t width_;
  std::size_t rows_ = 0;
  ValidityBuffer validity_;
  io::ByteBuffer values_;
  io::ByteBuffer offsets_;
  std::unique_ptr<Elements> elements_;
};

} // namespace tailrace::binlog
