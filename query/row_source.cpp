#include "tailrace/query/row_source.hpp"

namespace tailrace::query {
namespace {

class MemoryRows final : public RowSource {
public:
  MemoryRows(std::vector<storage::MappedColumn> columns, std::size_t rows)
      : columns_(std::move(columns)), rows_(rows) {}

  std::size_t rows() const override { return rows_; }
  storage::MappedColumn read(Field field, std::size_t first, std::size_t count) const override {
    TAILRACE_ASSERT(first + count <= columns_.at(field).view.rows);
    return {columns_[field].view.slice(first, count), columns_[field].owner};
  }

private:
  std::vector<storage::MappedColumn> columns_;
  std::size_t rows_;
};

class DeferredRows final : public RowSource {
public:
  DeferredRows(std::size_t rows, std::function<std::shared_ptr<const RowSource>()> make,
               std::function<storage::Bounds(Field)> bounds)
      : rows_(rows), make_(std::move(make)), bounds_(std::move(bounds)) {}

  std::size_t rows() const override { return rows_; }
  storage::MappedColumn read(Field /*field*/, std::size_t /*first*/,
                             std::size_t /*count*/) const override {
    assertion_failed("rows to be loaded before they are read", __FILE__, __LINE__);
  }
  storage::Bounds bounds(Field field) const override {
    return bounds_ ? bounds_(field) : storage::Bounds::unknown();
  }
  std::shared_ptr<const RowSource> load() const override { return make_(); }

private:
  std::size_t rows_;
  std::function<std::shared_ptr<const RowSource>()> make_;
  std::function<storage::Bounds(Field)> bounds_;
};

} // namespace

std::shared_ptr<const RowSource> memory_rows(std::vector<storage::MappedColumn> columns,
                                             std::size_t rows) {
  return std::make_shared<MemoryRows>(std::move(columns), rows);
}

std::shared_ptr<const RowSource>
deferred_rows(std::size_t guessed_rows, std::function<std::shared_ptr<const RowSource>()> make,
              std::function<storage::Bounds(Field)> bounds) {
  return std::make_shared<DeferredRows>(guessed_rows, std::move(make), std::move(bounds));
}

std::uint64_t size_bytes_of(const binlog::ColumnView& column) {
  if (column.type.is_fixed_width() || column.rows == 0) {
    return column.rows * width_bytes(column.type);
  }
  if (column.codes != nullptr) {
    return (column.rows * column.code_bytes) + size_bytes_of(column.dictionary());
  }
  const std::size_t inner = column.offsets[column.rows] - column.offsets[0];
  return (4 * column.rows) + (column.type.is_array
                                  ? size_bytes_of(column.elements->slice(column.offsets[0], inner))
                                  : inner);
}

storage::MappedColumn coded_rows(const storage::MappedColumn& text,
                                 std::vector<std::uint32_t> rows) {
  struct Parts {
    std::shared_ptr<const void> text;
    std::vector<std::uint32_t> codes;
    binlog::ValidityBuffer validity;
  };
  const auto parts = std::make_shared<Parts>(text.owner, std::move(rows));
  for (std::size_t i = 0; text.view.validity != nullptr && i < parts->codes.size(); ++i) {
    if (text.view.is_null(parts->codes[i])) {
      parts->validity.set_null(i);
    }
  }
  binlog::ColumnView column = text.view;
  column.rows = parts->codes.size();
  column.validity = parts->validity.bits(column.rows);
  column.validity_offset = 0;
  column.codes = reinterpret_cast<const char*>(parts->codes.data());
  column.code_bytes = sizeof(std::uint32_t);
  column.dictionary_size = text.view.rows;
  return {column, parts};
}

storage::MappedColumn own_column(binlog::ColumnBuffer buffer) {
  const auto owner = std::make_shared<binlog::ColumnBuffer>(std::move(buffer));
  return {owner->view(), owner};
}

storage::MappedColumn text_value(std::string_view text) {
  binlog::ColumnBuffer buffer({binlog::Scalar::string});
  buffer.push(text);
  return own_column(std::move(buffer));
}

storage::MappedColumn repeat_value(const binlog::ColumnView& value, std::size_t rows) {
  if (!value.type.is_text()) {
    binlog::ColumnBuffer buffer(value.type);
    buffer.gather(value, std::vector<std::uint8_t>(rows).data(), rows);
    return own_column(std::move(buffer));
  }
  const auto codes = std::make_shared<const std::string>(rows, '\0');
  binlog::ColumnView view = value;
  view.rows = rows;
  view.codes = codes->data();
  view.code_bytes = 1;
  view.dictionary_size = 1;
  return {view, codes};
}

} // namespace tailrace::query
