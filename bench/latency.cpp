// bench-latency tailrace URL TOKEN LOG_FOLDER FLUSHES
// bench-latency floor URL - FILE FLUSHES
// Flushes 100 rows each millisecond and subscribes to them. Prints percentiles of the microseconds
// from the start of a flush until its last row has arrived.
//
// bench-latency relay FILE
// The floor's server: it prints its URL, and sends what is appended to the file as it is.

#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <arrow/array/array_binary.h>
#include <arrow/flight/client.h>
#include <arrow/flight/server.h>
#include <arrow/type.h>

#include <thread>

#include "Bench.Ticks.logger.hpp"

namespace bench {
namespace {

namespace flight = arrow::flight;
using Clock = std::chrono::steady_clock;

constexpr std::int64_t flush_rows = 100;
constexpr std::chrono::milliseconds flush_period(1);
constexpr int floor_row_bytes = 48;
/// They create the log, the location and the listener.
constexpr std::size_t warm_up_flushes = 500;

class Relay final : public flight::FlightServerBase {
public:
  explicit Relay(const char* path) : file_(::open(path, O_RDONLY)), events_(::inotify_init()) {
    ::inotify_add_watch(events_, path, IN_MODIFY);
  }

  arrow::Status DoExchange(const flight::ServerCallContext&,
                           std::unique_ptr<flight::FlightMessageReader>,
                           std::unique_ptr<flight::FlightMessageWriter> writer) override {
    const auto type = arrow::fixed_size_binary(floor_row_bytes);
    const auto schema = arrow::schema({arrow::field("row", type)});
    ARROW_RETURN_NOT_OK(writer->Begin(schema));
    ARROW_RETURN_NOT_OK(writer->WriteRecordBatch(**arrow::RecordBatch::MakeEmpty(schema)));
    std::string bytes(std::size_t{floor_row_bytes} << 20U, '\0');
    off_t offset = 0;
    for (std::array<char, 4096> event{}; ::read(events_, event.data(), event.size()) > 0;) {
      // A read can see part of a write, and so part of a row.
      const std::int64_t rows =
          ::pread(file_, bytes.data(), bytes.size(), offset) / floor_row_bytes;
      offset += rows * floor_row_bytes;
      const auto column = std::make_shared<arrow::FixedSizeBinaryArray>(
          type, rows, arrow::Buffer::Wrap(bytes.data(), rows * floor_row_bytes));
      ARROW_RETURN_NOT_OK(
          writer->WriteRecordBatch(*arrow::RecordBatch::Make(schema, rows, {column})));
    }
    return arrow::Status::OK();
  }

private:
  int file_;
  int events_;
};

int relay(const char* path) {
  Relay server(path);
  if (!server.Init(flight::FlightServerOptions(*flight::Location::ForGrpcTcp("127.0.0.1", 0)))
           .ok()) {
    return 1;
  }
  std::printf("grpc://127.0.0.1:%d\n", server.port());
  std::fflush(stdout);
  return server.Serve().ok() ? 0 : 1;
}

/// `prepare` is not timed.
void measure(const char* url, const std::string& token, std::size_t flushes,
             const std::function<void()>& prepare, const std::function<void()>& flush) {
  const auto client = flight::FlightClient::Connect(*flight::Location::Parse(url)).ValueOrDie();
  flight::FlightCallOptions call;
  call.headers.emplace_back("authorization", "Bearer " + token);
  const auto request = flight::FlightDescriptor::Command(R"({"table": "Bench.Ticks"})");
  const auto exchange = client->DoExchange(call, request).ValueOrDie();
  std::int64_t rows = exchange.reader->Next().ValueOrDie().data->num_rows();

  std::vector<Clock::time_point> sent(warm_up_flushes + flushes);
  std::vector<Clock::time_point> arrived;
  std::jthread producer([&] {
    auto next = Clock::now();
    for (Clock::time_point& start : sent) {
      std::this_thread::sleep_until(next += flush_period);
      prepare();
      start = Clock::now();
      flush();
    }
  });
  while (arrived.size() < sent.size()) {
    rows += exchange.reader->Next().ValueOrDie().data->num_rows();
    arrived.resize(rows / flush_rows, Clock::now());
  }
  producer.join();
  exchange.reader->Cancel();

  std::vector<double> delays;
  for (std::size_t i = warm_up_flushes; i < sent.size(); ++i) {
    delays.push_back(std::chrono::duration<double, std::micro>(arrived[i] - sent[i]).count());
  }
  std::ranges::sort(delays);
  std::printf("{\"p50\": %f, \"p99\": %f, \"rows\": %ld}\n", delays[delays.size() / 2],
              delays[delays.size() * 99 / 100],
              rows - (std::int64_t{warm_up_flushes} * flush_rows));
}

void measure_tailrace(const char* url, const char* token, const char* folder, std::size_t flushes) {
  tailrace::LoggerOptions options;
  options.directory = folder;
  options.source = "bench";
  options.flush_interval = {};
  TicksLogger logger(options);
  std::int64_t id = 0;
  const auto log_rows = [&] {
    const auto now = std::chrono::system_clock::now();
    for (const std::int64_t end = id + flush_rows; id < end; ++id) {
      logger.log(now, "S" + std::to_string(id * id % 4999), "X" + std::to_string(id % 16), 100.25,
                 id % 1000, id % 2 == 0 ? "Buy" : "Sell", id);
    }
  };
  measure(url, token, flushes, log_rows, [&] { logger.flush(); });
}

void measure_floor(const char* url, const char* path, std::size_t flushes) {
  const int file = ::open(path, O_WRONLY | O_APPEND);
  const std::string bytes(flush_rows * floor_row_bytes, 'x');
  measure(
      url, "none", flushes, [] {},
      [&] { TAILRACE_ASSERT(::write(file, bytes.data(), bytes.size()) == std::ssize(bytes)); });
}

} // namespace
} // namespace bench

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "relay" && argc == 3) {
    return bench::relay(argv[2]);
  }
  if (mode == "tailrace" && argc == 6) {
    bench::measure_tailrace(argv[2], argv[3], argv[4], std::stoul(argv[5]));
  } else if (mode == "floor" && argc == 6) {
    bench::measure_floor(argv[2], argv[4], std::stoul(argv[5]));
  } else {
    std::fputs("usage: bench-latency tailrace|floor URL TOKEN PATH FLUSHES, or relay FILE\n",
               stderr);
    return 2;
  }
}
