// bench-producer TABLE default|row LOG_FOLDER ARROW_FILE...
// Writes each file's rows through the table's generated logger, as the source of the file's name.
// With `row`, each row is flushed, and so is a frame.

#include <cstdio>
#include <filesystem>
#include <span>
#include <tuple>

#include "Bench.Books.logger.hpp"
#include "Bench.Events.logger.hpp"
#include "Bench.Quotes.logger.hpp"
#include "Bench.Ticks.logger.hpp"
#include "Bench.Wide.logger.hpp"
#include "tailrace/bench/arrow_columns.hpp"

namespace bench {
namespace {

using Events = Layout<Times, CodedStrings, CodedStrings, CodedStrings, CodedStrings, Strings>;

using Quotes = Layout<Times, CodedStrings, Nullable<Doubles>, Nullable<Int32s>, Nullable<Doubles>,
                      Nullable<Int32s>, CodedStrings, CodedStrings, Plain<arrow::BooleanArray>>;
using Books = Layout<Times, CodedStrings, Lists<double>, Lists<std::int32_t>>;

using WideKinds = std::tuple<Int32s, Int64s, Doubles, Plain<arrow::FloatArray>,
                             Plain<arrow::Int16Array>, Plain<arrow::BooleanArray>, CodedStrings>;
template <std::size_t... Numbers>
Layout<Times, CodedStrings, Nullable<std::tuple_element_t<Numbers % 7, WideKinds>>...>
    wide_layout(std::index_sequence<Numbers...>);
using Wide = decltype(wide_layout(std::make_index_sequence<98>()));

template <class Logger, class Table>
void produce(const char* folder, const char* file, bool flushes) {
  tailrace::LoggerOptions options;
  options.directory = folder;
  options.source = std::filesystem::path(file).stem();
  Logger logger(options);
  Table::for_each_row(read_batches(file), [&](const auto&... values) {
    logger.log(values...);
    if (flushes) {
      logger.flush();
    }
  });
  logger.close();
}

} // namespace
} // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  const std::string_view table = argc > 4 ? argv[1] : "";
  const auto write = table == "Bench.Ticks"    ? produce<TicksLogger, Ticks>
                     : table == "Bench.Events" ? produce<EventsLogger, Events>
                     : table == "Bench.Wide"   ? produce<WideLogger, Wide>
                     : table == "Bench.Quotes" ? produce<QuotesLogger, Quotes>
                     : table == "Bench.Books"  ? produce<BooksLogger, Books>
                                               : nullptr;
  if (write == nullptr) {
    std::fputs("usage: bench-producer TABLE default|row LOG_FOLDER ARROW_FILE...\n", stderr);
    return 2;
  }
  for (const char* file : std::span(argv + 4, argv + argc)) {
    write(argv[3], file, std::string_view(argv[2]) == "row");
  }
}
