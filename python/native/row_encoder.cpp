#include "tailrace/python/native/row_encoder.hpp"

#include <cmath>
#include <datetime.h>

#include "tailrace/binlog/row_encoding.hpp"
#include "tailrace/ingest/files/arrow_batch.hpp"

namespace tailrace::python {
namespace {

namespace nb = nanobind;
using binlog::Int128;
using binlog::Scalar;

template <class T> bool put(io::ByteBuffer& out, const T& value) {
  binlog::RowEncoding::write(out.extend(binlog::RowEncoding::size(value)), value);
  return true;
}

bool put_null(io::ByteBuffer& out) { return put(out, std::optional<bool>()); }

/// An array is its length, and then its elements.
void put_cell(io::ByteBuffer& out, const binlog::ColumnView& column, std::size_t row) {
  if (column.is_null(row)) {
    put_null(out);
  } else if (column.type.is_array) {
    const binlog::ColumnView elements = column.array_at(row);
    put(out, static_cast<std::uint32_t>(elements.rows));
    for (std::size_t i = 0; i < elements.rows; ++i) {
      put_cell(out, elements, i);
    }
  } else {
    binlog::visit(column.type.scalar, [&]<class T>(T) { put(out, column.at<T>(row)); });
  }
}

/// NumPy's integers count too.
std::optional<std::int64_t> integer_of(PyObject* value) {
  if (!PyLong_Check(value) && (PyIndex_Check(value) == 0 || PySequence_Check(value) != 0)) {
    return std::nullopt;
  }
  const std::int64_t number = PyLong_AsLongLong(value);
  if (number == -1 && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    return std::nullopt;
  }
  return number;
}

template <class T> bool put_integer(io::ByteBuffer& out, PyObject* value) {
  const auto number = integer_of(value);
  return number && std::in_range<T>(*number) && put(out, static_cast<T>(*number));
}

/// Python has no `float` of 32 bits, so its own is rounded to the nearest.
template <class T> bool put_real(io::ByteBuffer& out, PyObject* value) {
  if (PyFloat_Check(value)) {
    const double number = PyFloat_AS_DOUBLE(value);
    return std::isinf(static_cast<T>(number)) == std::isinf(number) &&
           put(out, static_cast<T>(number));
  }
  const auto number = integer_of(value);
  return number && static_cast<Int128>(static_cast<T>(*number)) == *number &&
         put(out, static_cast<T>(*number));
}

std::string_view utf8_of(PyObject* text) {
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text, &size);
  if (bytes == nullptr) {
    PyErr_Clear();
    throw Error("the text has half of a surrogate pair, which UTF-8 cannot hold");
  }
  return {bytes, static_cast<std::size_t>(size)};
}

std::int32_t day_of(PyObject* date) {
  const auto civil = std::chrono::year(PyDateTime_GET_YEAR(date)) / PyDateTime_GET_MONTH(date) /
                     PyDateTime_GET_DAY(date);
  return static_cast<std::int32_t>(std::chrono::sys_days(civil).time_since_epoch().count());
}

Int128 nanos_in(std::int64_t days, std::int64_t seconds, std::int64_t micros) {
  return (Int128{(days * ingest::seconds_per_day) + seconds} * ingest::nanos_per_second) +
         (micros * 1000);
}

} // namespace

ExportedArrow::ExportedArrow(nb::handle batch)
    : capsules_(batch.attr("__arrow_c_array__")()),
      schema_(static_cast<ArrowSchema*>(nb::cast<nb::capsule>(capsules_[0]).data("arrow_schema"))),
      array_(static_cast<ArrowArray*>(nb::cast<nb::capsule>(capsules_[1]).data("arrow_array"))) {}

RowEncoder::RowEncoder(const TableLog& log, bool counts_nanos)
    : log_(&log), parser_(log.parser()), counts_nanos_(counts_nanos) {
  PyDateTime_IMPORT;
  if (PyDateTimeAPI == nullptr) {
    throw nb::python_error();
  }
}

std::size_t RowEncoder::position_of(nb::handle name) {
  if (PyObject* known = PyDict_GetItem(positions_.ptr(), name.ptr())) {
    return PyLong_AsSize_t(known);
  }
  const schema::Table& table = log_->table();
  const std::string_view text = utf8_of(name.ptr());
  if (table.find_partitioning_column(text)) {
    throw Error(std::string(text) + " is a partitioning column, which log() does not take",
                table.name.text(), "give the Logger a partition, or write a batch");
  }
  const std::size_t position = table.column_position(text);
  positions_[name] = position;
  return position;
}

void RowEncoder::encode(const nb::args& values, const nb::kwargs& named, io::ByteBuffer& out) {
  const schema::Table& table = log_->table();
  const std::size_t count = table.columns.size();
  if (values.size() > count || (named.size() == 0 && values.size() < count)) {
    std::string names;
    for (const schema::Column& column : table.columns) {
      names += (names.empty() ? "" : ", ") + column.name;
    }
    throw Error("log() takes " + std::to_string(count) + " values (" + names + "), not " +
                    std::to_string(values.size()),
                table.name.text(), "give them all, or give some by name");
  }
  std::vector<nb::handle> by_name(named.size() > 0 ? count : 0);
  for (const auto [name, value] : named) {
    const std::size_t position = position_of(name);
    if (position < values.size() || by_name[position].is_valid()) {
      throw Error("column " + table.columns[position].name + " is given twice", table.name.text());
    }
    by_name[position] = value;
  }
  const auto routing_column = log_->routing_column();
  for (std::size_t i = 0; i < count; ++i) {
    const nb::handle value = i < values.size() ? values[i] : by_name[i];
    const std::size_t start = out.size();
    try {
      encode_value(value, table.columns[i].type, out);
      if (i == routing_column && out.size() == start + 1) {
        throw Error("the row has no time, so it belongs to no day");
      }
    } catch (const Error& error) {
      throw Error(error.cause(), table.name.text() + ": column " + table.columns[i].name,
                  error.remedy());
    }
  }
  if (out.size() > binlog::max_row_bytes) {
    throw Error("the row is past the limit of 32 MiB", table.name.text());
  }
}

void RowEncoder::encode_value(nb::handle value, binlog::Type type, io::ByteBuffer& out) {
  if (!value.is_valid() || value.is_none()) {
    put_null(out);
  } else if (type.is_array && (PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()))) {
    // An element's conversion may run code that changes a list.
    const nb::tuple elements(value);
    put(out, static_cast<std::uint32_t>(elements.size()));
    for (const nb::handle element : elements) {
      encode_value(element, type.element(), out);
    }
  } else if (type.is_array || !encode_plain(value.ptr(), type, out)) {
    const nb::object batch = nb::module_::import_("tailrace.batches").attr("one_cell")(value);
    if (nb::isinstance<nb::str>(batch)) {
      throw Error(std::string(utf8_of(batch.ptr())));
    }
    const ExportedArrow cell(batch);
    binlog::ColumnBuffer scratch(type);
    put_cell(out, ingest::ArrowBatch(cell.schema(), cell.array(), "", 0).read(0, parser_, scratch),
             0);
  }
}

bool RowEncoder::encode_plain(PyObject* value, binlog::Type type, io::ByteBuffer& out) {
  switch (type.scalar) {
  case Scalar::boolean:
    return PyBool_Check(value) && put(out, value == Py_True);
  case Scalar::int8:
    return put_integer<std::int8_t>(out, value);
  case Scalar::int16:
    return put_integer<std::int16_t>(out, value);
  case Scalar::int32:
    return put_integer<std::int32_t>(out, value);
  case Scalar::int64:
    return put_integer<std::int64_t>(out, value);
  case Scalar::float32:
    return put_real<float>(out, value);
  case Scalar::float64:
    return put_real<double>(out, value);
  case Scalar::string:
    return PyUnicode_Check(value) && put(out, utf8_of(value));
  case Scalar::bytes:
    return PyBytes_Check(value) &&
           put(out, std::string_view(PyBytes_AS_STRING(value), PyBytes_GET_SIZE(value)));
  case Scalar::date:
    return PyDate_CheckExact(value) && put(out, day_of(value));
  case Scalar::timestamp: {
    const auto nanos = nanos_of(value);
    return nanos && put(out, *nanos);
  }
  case Scalar::character:
  case Scalar::decimal:
  case Scalar::time:
    break;
  }
  // Their text is exact, and much quicker to come by than an Arrow array.
  const std::string_view kind = Py_TYPE(value)->tp_name;
  const bool is_own_kind = kind == (type.scalar == Scalar::decimal ? "decimal.Decimal"
                                    : type.scalar == Scalar::time  ? "datetime.time"
                                                                   : "str");
  if (is_own_kind) {
    const nb::str text{nb::handle(value)};
    const std::string_view cell = utf8_of(text.ptr());
    binlog::ColumnBuffer parsed(type);
    parser_.parse({&cell, 1}, parsed);
    put_cell(out, parsed.view(), 0);
  }
  return is_own_kind;
}

std::optional<std::int64_t> RowEncoder::nanos_of(PyObject* value) {
  if (!PyDateTime_Check(value)) {
    return counts_nanos_ && !PyBool_Check(value) ? integer_of(value) : std::nullopt;
  }
  const int seconds = (PyDateTime_DATE_GET_HOUR(value) * 3600) +
                      (PyDateTime_DATE_GET_MINUTE(value) * 60) + PyDateTime_DATE_GET_SECOND(value);
  Int128 nanos = nanos_in(day_of(value), seconds, PyDateTime_DATE_GET_MICROSECOND(value));
  if (!PyDateTime_CheckExact(value)) {
    // pandas' Timestamp has them, and its NaT has NaN there.
    const auto extra = integer_of(nb::getattr(value, "nanosecond", nb::int_(0)).ptr());
    if (!extra) {
      return std::nullopt;
    }
    nanos += *extra;
  }
  PyObject* zone = PyDateTime_DATE_GET_TZINFO(value);
  const bool is_utc = zone == PyDateTime_TimeZone_UTC;
  const nb::object offset =
      is_utc || zone == Py_None ? nb::none() : nb::handle(value).attr("utcoffset")();
  if (!offset.is_none()) {
    nanos -= nanos_in(PyDateTime_DELTA_GET_DAYS(offset.ptr()),
                      PyDateTime_DELTA_GET_SECONDS(offset.ptr()),
                      PyDateTime_DELTA_GET_MICROSECONDS(offset.ptr()));
  }
  try {
    return is_utc || !offset.is_none() ? ingest::CellParser::time_from_utc(nanos)
                                       : parser_.time_from_local(nanos);
  } catch (const Error& error) {
    throw Error("the time " + error.cause(), "", error.remedy());
  }
}

} // namespace tailrace::python
