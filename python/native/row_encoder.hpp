#pragma once

#include <nanobind/nanobind.h>

#include "tailrace/python/native/table_log.hpp"

namespace tailrace::python {

/// Keeps the Arrow structures of an object that has `__arrow_c_array__`. It needs the GIL to begin
/// and to end.
class ExportedArrow {
public:
  explicit ExportedArrow(nanobind::handle batch);

  const ArrowSchema& schema() const { return *schema_; }
  const ArrowArray& array() const { return *array_; }

private:
  nanobind::object capsules_;
  const ArrowSchema* schema_;
  const ArrowArray* array_;
};

/// Turns the arguments of `Logger.log` into a row in `binlog::RowEncoding`. The usual values are
/// read in place; any other goes through Arrow, and so by the rules of a batch. It needs the GIL.
class RowEncoder {
public:
  /// The log must outlive it.
  RowEncoder(const TableLog& log, bool counts_nanos);

  /// Adds the row to `out`, or throws an Error that names the column.
  void encode(const nanobind::args& values, const nanobind::kwargs& named, io::ByteBuffer& out);

private:
  void encode_value(nanobind::handle value, binlog::Type type, io::ByteBuffer& out);
  bool encode_plain(PyObject* value, binlog::Type type, io::ByteBuffer& out);
  std::optional<std::int64_t> nanos_of(PyObject* value);
  std::size_t position_of(nanobind::handle name);

  const TableLog* log_;
  ingest::CellParser parser_;
  bool counts_nanos_;
  /// The names that have been given, and their columns.
  nanobind::dict positions_;
};

} // namespace tailrace::python
