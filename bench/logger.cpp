// bench-logger tailrace|quill|spdlog FOLDER ARROW_FILE
// Logs the file's ticks, and prints the nanoseconds of one call and of one row under full load.
// Every logger has a buffer of about 8 MiB, a thread that writes it out, and waits when it is full.

#include <cstdio>
#include <vector>

#include <spdlog/async_logger.h>
#include <spdlog/details/thread_pool.h>
#include <spdlog/sinks/basic_file_sink.h>

#include "Bench.Ticks.logger.hpp"
#include "tailrace/bench/arrow_columns.hpp"
#include "tailrace/bench/log_timing.hpp"

namespace bench {
namespace {

class WithTailrace {
public:
  explicit WithTailrace(const std::string& folder) : logger_(options(folder)) {}
  void log(const Tick& tick) {
    logger_.log(tick.time, tick.symbol, tick.exchange, tick.price, tick.size, tick.side, tick.id);
  }
  void finish() { logger_.flush(); }

private:
  static tailrace::LoggerOptions options(const std::string& folder) {
    tailrace::LoggerOptions options;
    options.directory = folder;
    options.source = "bench";
    options.buffer_bytes = buffer_bytes;
    return options;
  }

  TicksLogger logger_;
};

class WithSpdlog {
public:
  explicit WithSpdlog(const std::string& folder)
      : pool_(std::make_shared<spdlog::details::thread_pool>(
            buffer_bytes / sizeof(spdlog::details::async_msg), 1)),
        logger_(std::make_shared<spdlog::async_logger>(
            "bench", std::make_shared<spdlog::sinks::basic_file_sink_st>(folder + "/rows.csv"),
            pool_)) {
    logger_->set_pattern("%v");
  }
  void log(const Tick& tick) {
    logger_->info("{},{},{},{},{},{},{}", tick.time.time_since_epoch().count(), tick.symbol,
                  tick.exchange, tick.price, tick.size, tick.side, tick.id);
  }
  void finish() {
    logger_->flush();
    pool_.reset(); // flush() only asks; the pool's end waits
  }

private:
  std::shared_ptr<spdlog::details::thread_pool> pool_;
  std::shared_ptr<spdlog::async_logger> logger_;
};

} // namespace
} // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  const std::string_view library = argc == 4 ? argv[1] : "";
  const auto run = library == "tailrace" ? measure<WithTailrace>
                   : library == "quill"  ? measure_quill
                   : library == "spdlog" ? measure<WithSpdlog>
                                         : nullptr;
  if (run == nullptr) {
    std::fputs("usage: bench-logger tailrace|quill|spdlog FOLDER ARROW_FILE\n", stderr);
    return 2;
  }
  const auto batches = read_batches(argv[3]);
  std::vector<Tick> ticks;
  Ticks::for_each_row(batches, [&](const auto&... values) { ticks.push_back({values...}); });
  run(argv[2], ticks);
}
