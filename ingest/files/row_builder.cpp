#include "tailrace/ingest/files/row_builder.hpp"

#include <fmt/format.h>

#include "tailrace/binlog/frame.hpp"
#include "tailrace/binlog/frame_encoder.hpp"
#include "tailrace/ingest/files/cell_text.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/partition.hpp"

namespace tailrace::ingest {

using binlog::ColumnBuffer;
using binlog::ColumnView;

class RowBuilder::Build {
public:
  Build(const RowBuilder& builder, const SourceBatch& batch, const ColumnMap::Match& match,
        const std::optional<binlog::Partition>& partition)
      : table_(*builder.table_), targets_(builder.columns_->targets()), parser_(builder.parser_),
        batch_(batch), match_(match), partition_(partition) {}

  BuiltRows run() {
    built_.rows.count = batch_.rows();
    const bool is_by_day = goes_by_day();
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      try {
        if (i < table_.columns.size()) {
          built_.rows.columns.push_back(read(i));
        } else if (has_values(i)) {
          add_partition_values(i - table_.columns.size(), read(i));
        }
        if (is_by_day && i == table_.time_column) {
          refuse_nulls(built_.rows.columns.back(), "the row has no time, so it belongs to no day");
        }
      } catch (const BadCell& bad) {
        keep_if_first(bad, i);
      }
    }
    if (failure_) {
      throw Error(*failure_);
    }
    check_row_sizes();
    return std::move(built_);
  }

private:
  bool has_values(std::size_t target) const {
    return match_.sources[target] || targets_[target].constant ||
           targets_[target].rule.default_text;
  }

  bool goes_by_day() const {
    for (std::size_t i = table_.columns.size(); i < targets_.size() && !partition_; ++i) {
      if (has_values(i)) {
        continue;
      }
      const bool has_days = schema::is_partitioned_by_day(table_) && table_.time_column;
      if (has_days && has_values(*table_.time_column)) {
        return true;
      }
      throw Error(
          fmt::format("nothing says which partition the rows go to: there is no column {}{}",
                      targets_[i].rule.name,
                      has_days ? " or " + targets_[*table_.time_column].rule.name : ""),
          batch_.origin(), "name the partition with --partition or --partition-from-name");
    }
    return false;
  }

  ColumnBuffer& new_buffer(binlog::Type type) { return built_.buffers.emplace_back(type); }

  ColumnView parse_one(const std::optional<std::string>& text, binlog::Type type) {
    const std::string_view cell = text ? *text : std::string_view();
    ColumnBuffer& buffer = new_buffer(type);
    parser_.parse({&cell, 1}, buffer);
    return buffer.view();
  }

  ColumnView read(std::size_t index) {
    const ColumnMap::Target& target = targets_[index];
    const auto& found = match_.sources[index];
    const bool follows_rule = found ? found->follows_rule : has_values(index);
    const binlog::Type type = follows_rule ? target.rule.source_type : target.type;
    ColumnView cells;
    if (found) {
      cells = batch_.read(found->column, parser_, new_buffer(type));
    }
    if (!found || (follows_rule && target.rule.default_text && cells.validity != nullptr)) {
      const ColumnView filler =
          parse_one(target.constant ? target.constant : target.rule.default_text, type);
      ColumnBuffer& filled = new_buffer(type);
      for (std::size_t row = 0; row < built_.rows.count; ++row) {
        found && !cells.is_null(row) ? filled.push_row(cells, row) : filled.push_row(filler, 0);
      }
      cells = filled.view();
    }
    return follows_rule && target.rule.formula ? apply(target.rule, cells) : cells;
  }

  ColumnView apply(const schema::ImportColumn& rule, const ColumnView& cells) {
    try {
      return built_.buffers.emplace_back(schema::apply_formula(rule, cells)).view();
    } catch (const Error&) {
      for (std::size_t row = 0; row < cells.rows; ++row) {
        try {
          schema::apply_formula(rule, cells.slice(row, 1));
        } catch (const Error& error) {
          throw BadCell(row, error.cause(), error.remedy());
        }
      }
      throw;
    }
  }

  static void refuse_nulls(const ColumnView& column, const char* cause) {
    for (std::size_t row = 0; column.validity != nullptr && row < column.rows; ++row) {
      if (column.is_null(row)) {
        throw BadCell(row, cause);
      }
    }
  }

  void add_partition_values(std::size_t index, const ColumnView& column) {
    const schema::PartitioningColumn& declared = table_.partitioning_columns[index];
    if (!partition_) {
      refuse_nulls(column, "the cell is empty, so the row belongs to no partition");
    }
    ColumnBuffer& texts = new_buffer({binlog::Scalar::string});
    std::optional<std::string_view> last;
    std::string text;
    for (std::size_t row = 0; row < column.rows; ++row) {
      if (!column.is_null(row) && column.bytes_at(row) != last) {
        last = column.bytes_at(row);
        try {
          text = schema::canonical_value(declared, schema::partition_value_at(column, row));
        } catch (const Error& error) {
          throw BadCell(row, error.cause(), error.remedy());
        }
        if (partition_ && text != partition_->at(index)) {
          throw BadCell(row,
                        fmt::format("{} is not the partition given, {}", in_quotes(text),
                                    in_quotes(partition_->at(index))),
                        "leave the partition to the column, or pass --ignore " + declared.name);
        }
      }
      texts.push<std::string_view>(text);
    }
    if (!partition_) {
      built_.rows.partition_values.push_back(texts.view());
    }
  }

  void keep_if_first(const BadCell& bad, std::size_t index) {
    if (failure_ && bad.row() >= failed_row_) {
      return;
    }
    failed_row_ = bad.row();
    std::string where = "column " + targets_[index].rule.name;
    if (const auto& found = match_.sources[index]) {
      const std::string& header = batch_.names()[found->column];
      const bool is_same = loose_name(header) == loose_name(targets_[index].rule.name);
      where = batch_.place(bad.row()) + ": " + where + (is_same ? "" : " (" + header + ")");
    }
    failure_.emplace(bad.cause(), where,
                     bad.remedy().empty() ? batch_.advice(bad.row()) : bad.remedy());
  }

  void check_row_sizes() const {
    const auto size_bytes = [&](std::size_t first, std::size_t count) {
      std::size_t size = 0;
      for (const ColumnView& column : built_.rows.columns) {
        size += binlog::plain_bytes(column.slice(first, count));
      }
      return size;
    };
    const bool may_be_large = size_bytes(0, built_.rows.count) > binlog::max_row_bytes;
    for (std::size_t row = 0; may_be_large && row < built_.rows.count; ++row) {
      if (size_bytes(row, 1) > binlog::max_row_bytes) {
        throw Error("the row is past the limit of 32 MiB", batch_.place(row));
      }
    }
  }

  const schema::Table& table_;
  const std::vector<ColumnMap::Target>& targets_;
  CellParser parser_;
  const SourceBatch& batch_;
  const ColumnMap::Match& match_;
  const std::optional<binlog::Partition>& partition_;
  BuiltRows built_;
  std::optional<Error> failure_;
  std::size_t failed_row_ = 0;
};

ColumnMap::Match match_whole(const ColumnMap& columns, const SourceBatch& batch) {
  ColumnMap::Match match = columns.match(batch.names(), batch.origin());
  if (!match.extra.empty()) {
    throw Error("the table has no column " + in_quotes(match.extra.front()), batch.origin(),
                match.missing.empty() ? "leave it out"
                                      : schema::suggest(match.extra.front(), match.missing));
  }
  return match;
}

RowBuilder::RowBuilder(const schema::Table& table, const ColumnMap& columns, CellParser parser)
    : table_(&table), columns_(&columns), parser_(std::move(parser)) {
  parser_.set_array_delimiter(columns.array_delimiter());
}

BuiltRows RowBuilder::build(const SourceBatch& batch, const ColumnMap::Match& match,
                            const std::optional<binlog::Partition>& partition) const {
  return Build(*this, batch, match, partition).run();
}

} // namespace tailrace::ingest
