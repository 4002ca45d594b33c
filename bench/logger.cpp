// bench-logger tailrace|quill|spdlog FOLDER ARROW_FILE
// Logs the file's ticks, and prints the nanoseconds of one call and of one row under full load.
// Every logger has a buffer of about 8 MiB, a thread that writes it out, and waits when it is full.

#include <algorithm>
#include <cstdio>
#include <thread>
#include <vector>

#include <quill/Backend.h>
#include <quill/Frontend.h>
#include <quill/LogMacros.h>
#include <quill/Logger.h>
#include <quill/sinks/FileSink.h>
#include <spdlog/async_logger.h>
#include <spdlog/details/thread_pool.h>
#include <spdlog/sinks/basic_file_sink.h>

#include "Bench.Ticks.logger.hpp"
#include "tailrace/bench/arrow_columns.hpp"

namespace bench {
namespace {

constexpr std::uint32_t buffer_bytes = 8U << 20U;

struct Tick {
  Time time;
  std::string_view symbol;
  std::string_view exchange;
  double price;
  std::int32_t size;
  std::string_view side;
  std::int64_t id;
};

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

class WithQuill {
public:
  explicit WithQuill(const std::string& folder) {
    quill::BackendOptions backend;
    backend.check_printable_char = nullptr;
    quill::Backend::start(backend);
    logger_ = Frontend::create_or_get_logger(
        "bench", Frontend::create_or_get_sink<quill::FileSink>(folder + "/rows.csv"),
        quill::PatternFormatterOptions("%(message)"));
    Frontend::preallocate();
  }
  void log(const Tick& tick) {
    QUILL_LOG_INFO(logger_, "{},{},{},{},{},{},{}", tick.time.time_since_epoch().count(),
                   tick.symbol, tick.exchange, tick.price, tick.size, tick.side, tick.id);
  }
  void finish() { logger_->flush_log(); }

private:
  struct Options : quill::FrontendOptions {
    static constexpr quill::QueueType queue_type = quill::QueueType::BoundedBlocking;
    static constexpr std::uint32_t initial_queue_capacity = buffer_bytes;
  };
  using Frontend = quill::FrontendImpl<Options>;

  Frontend::logger_t* logger_;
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

using Clock = std::chrono::steady_clock;

double nanos_each(Clock::time_point start, std::size_t count) {
  const std::chrono::duration<double, std::nano> elapsed = Clock::now() - start;
  return elapsed.count() / static_cast<double>(count);
}

template <class Contender> void measure(const std::string& folder, const std::vector<Tick>& ticks) {
  Contender contender(folder);

  // Bursts with pauses between them never fill the buffer, so they show the call alone.
  constexpr std::size_t burst_rows = 100;
  constexpr std::size_t bursts = 2001;
  std::vector<double> calls;
  std::vector<Tick> burst(burst_rows);
  for (std::size_t next = 0; calls.size() < bursts;) {
    std::ranges::generate(burst, [&] { return ticks[next++ % ticks.size()]; });
    const auto start = Clock::now();
    for (const Tick& tick : burst) {
      contender.log(tick);
    }
    calls.push_back(nanos_each(start, burst_rows));
    std::this_thread::sleep_for(std::chrono::microseconds(300));
  }
  std::ranges::sort(calls);

  const auto start = Clock::now();
  for (const Tick& tick : ticks) {
    contender.log(tick);
  }
  contender.finish();
  std::printf("{\"call\": %f, \"sustained\": %f}\n", calls[bursts / 2],
              nanos_each(start, ticks.size()));
}

} // namespace
} // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  const std::string_view library = argc == 4 ? argv[1] : "";
  const auto run = library == "tailrace" ? measure<WithTailrace>
                   : library == "quill"  ? measure<WithQuill>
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
