// `tailrace._native`. python/tailrace/_native.pyi declares it, and logger.py builds on it.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <pthread.h>

#include "tailrace/python/native/row_encoder.hpp"
#include "tailrace/schema/catalog.hpp"
#include "tailrace/schema/parse.hpp"

namespace tailrace::python {
namespace {

namespace nb = nanobind;
using OptionalText = std::optional<std::string>;

/// How many forks lie between this process and the one that loaded the module.
std::atomic<unsigned>& fork_depth() {
  static std::atomic<unsigned> depth = 0;
  return depth;
}

schema::Table parse_table(const schema::SchemaFile& file) {
  schema::Problems problems;
  auto table = schema::parse_schema(file, problems);
  problems.throw_errors();
  return std::move(table).value();
}

class Logger {
public:
  Logger(const schema::Table& table, const std::string& source, const std::string& directory,
         const OptionalText& partition, const std::string& time_zone, const OptionalText& time_unit,
         std::int64_t flush_micros, std::optional<std::uint64_t> roll_bytes,
         std::optional<std::int64_t> roll_micros) {
    TableLogOptions options{
        .files = {.directory = directory, .source = source},
        .reading = {.partition = partition, .time_zone = time_zone, .time_unit = time_unit},
        .flush_interval = std::chrono::microseconds(flush_micros)};
    options.files.roll_bytes = roll_bytes.value_or(options.files.roll_bytes);
    if (roll_micros) {
      options.files.roll_interval = std::chrono::microseconds(*roll_micros);
    }
    {
      const nb::gil_scoped_release unlocked;
      log_ = std::make_unique<TableLog>(table, std::move(options));
    }
    rows_.emplace(*log_, time_unit == "ns");
  }
  Logger(const Logger&) = delete;
  Logger& operator=(const Logger&) = delete;
  ~Logger() {
    // A child has its parent's rows and locks, but not its threads, so it must touch none of them.
    if (is_inherited()) {
      std::ignore = log_.release();
    }
  }

  bool is_inherited() const { return fork_depth() != made_at_depth_; }

  TableLog& table_log() {
    if (is_inherited()) {
      throw Error("the logger belongs to the parent process", log_->table().name.text(),
                  "make one in each process, with a source name of its own");
    }
    return *log_;
  }

  void log(const nb::args& values, const nb::kwargs& named) {
    TableLog& log = table_log();
    // Another thread may come here while a value is converted, or while this one waits.
    io::ByteBuffer row = std::move(spare_row_);
    row.clear();
    rows_->encode(values, named, row);
    if (!log.try_log(row.view())) {
      const nb::gil_scoped_release unlocked;
      log.log(row.view());
    }
    spare_row_ = std::move(row);
  }

  void add(nb::handle batch, std::uint64_t first_row) {
    const ExportedArrow exported(batch);
    const nb::gil_scoped_release unlocked;
    table_log().add(exported.schema(), exported.array(), first_row);
  }

private:
  unsigned made_at_depth_ = fork_depth();
  std::unique_ptr<TableLog> log_;
  std::optional<RowEncoder> rows_;
  io::ByteBuffer spare_row_;
};

template <void (TableLog::*Step)()> void without_gil(Logger& logger) {
  const nb::gil_scoped_release unlocked;
  (logger.table_log().*Step)();
}

void translate_error(const std::exception_ptr& failure, void* make_error) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    const auto text = [](const std::string& part) { return nb::bytes(part.data(), part.size()); };
    const nb::object raised = nb::handle(static_cast<PyObject*>(make_error))(
        text(error.where()), text(error.cause()), text(error.remedy()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

} // namespace
} // namespace tailrace::python

NB_MODULE(_native, module) {
  using namespace tailrace;
  using namespace tailrace::python;
  using namespace nb::literals;

  pthread_atfork(nullptr, nullptr, [] { ++fork_depth(); });
  // A logger may be in use until the process ends.
  nb::set_leak_warnings(false);
  nb::object make_error = nb::module_::import_("tailrace.errors").attr("native_error");
  nb::register_exception_translator(translate_error, make_error.release().ptr());

  nb::class_<schema::Table>(module, "Table")
      .def_static("from_text",
                  [](const std::string& text) { return parse_table({"the schema", text}); })
      .def_static(
          "from_file",
          [](const std::string& path) { return parse_table(schema::read_schema_file(path)); })
      .def_static("deployed", [](const std::string& root, const std::string& name) {
        return *schema::Catalog(io::Root(io::real_file_system(), root)).get(name);
      });

  nb::class_<Logger>(module, "Logger")
      .def(nb::init<const schema::Table&, const std::string&, const std::string&,
                    const OptionalText&, const std::string&, const OptionalText&, std::int64_t,
                    std::optional<std::uint64_t>, std::optional<std::int64_t>>(),
           "table"_a, "source"_a, "directory"_a, "partition"_a.none(), "time_zone"_a,
           "time_unit"_a.none(), "flush_micros"_a, "roll_bytes"_a.none(), "roll_micros"_a.none())
      .def("log", &Logger::log,
           "Logs one row: every stored column in schema order, or any of them by name.")
      .def("flush", without_gil<&TableLog::flush>,
           "On return, every complete transaction survives the end of this process.")
      .def("sync", without_gil<&TableLog::sync>,
           "On return, every complete transaction survives a power loss.")
      .def("close", without_gil<&TableLog::close>, "Syncs and ends the log, and frees the source.")
      .def("_add", &Logger::add)
      .def("_begin", without_gil<&TableLog::begin>)
      .def("_commit", without_gil<&TableLog::commit>)
      .def("_rollback", without_gil<&TableLog::rollback>)
      .def("_close_now", without_gil<&TableLog::close_now>)
      .def("_is_inherited", &Logger::is_inherited);
}
