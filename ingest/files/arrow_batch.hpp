#pragma once

#include <arrow/c/abi.h>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tailrace/ingest/files/source_batch.hpp"

namespace tailrace::ingest {

/// An Arrow structure that its producer has handed over.
template <class Struct> struct Owned : Struct {
  Owned() : Struct{} {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (this->release != nullptr) {
      this->release(this);
    }
  }
};

struct ExportedBatch {
  Owned<ArrowSchema> schema;
  Owned<ArrowArray> array;
};

/// A record batch of Arrow's C data interface. Reading a column as another
/// type than its own refuses each value that would change. Strings are parsed as cells of a file.
class ArrowBatch : public SourceBatch {
public:
  /// Messages name `origin`, and count rows from `first_row`. The batch must outlive it.
  ArrowBatch(const ArrowSchema& schema, const ArrowArray& batch, std::string origin,
             std::uint64_t first_row);
  ArrowBatch(std::unique_ptr<ExportedBatch> batch, std::string origin, std::uint64_t first_row)
      : ArrowBatch(batch->schema, batch->array, std::move(origin), first_row) {
    owned_ = std::move(batch);
  }

  const std::vector<std::string>& names() const override { return names_; }
  std::size_t rows() const override;
  binlog::ColumnView read(std::size_t column, CellParser& parser,
                          binlog::ColumnBuffer& scratch) const override;
  std::vector<binlog::Type> likely_types(std::size_t column) const override;
  const std::string& origin() const override { return origin_; }
  std::string place(std::size_t row) const override;

private:
  std::unique_ptr<ExportedBatch> owned_;
  const ArrowSchema* schema_;
  const ArrowArray* batch_;
  std::string origin_;
  std::uint64_t first_row_;
  std::vector<std::string> names_;
};

} // namespace tailrace::ingest
