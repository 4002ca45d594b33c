#include <quill/Backend.h>
#include <quill/Frontend.h>
#include <quill/LogMacros.h>
#include <quill/Logger.h>
#include <quill/sinks/FileSink.h>

#include "tailrace/bench/log_timing.hpp"

namespace bench {
namespace {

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

} // namespace

void measure_quill(const std::string& folder, const std::vector<Tick>& ticks) {
  measure<WithQuill>(folder, ticks);
}

} // namespace bench
