#include "tailrace/binlog/logger.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <map>
#include <numeric>

#include "tailrace/binlog/frame_decoder.hpp"
#include "tailrace/binlog/log_file.hpp"
#include "tailrace/tests/support/temporary_root.hpp"

namespace {

thread_local std::size_t allocations = 0;

} // namespace

void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace tailrace::binlog {
namespace {

using Catch::Matchers::ContainsSubstring;
using Numbers = std::vector<std::int64_t>;

constexpr std::int64_t day_nanos = 86'400'000'000'000;

LogDescription description() {
  return {.table = {"Test", "Rows"},
          .layout = {1,
                     {{"Time", {Scalar::timestamp}},
                      {"Number", {Scalar::int64}},
                      {"Text", {Scalar::string}}}},
          .partitioning_columns = 1,
          .time_column = 0};
}

template <class Mutex = SingleThreaded> struct RowLogger : Logger<Mutex> {
  explicit RowLogger(const LoggerOptions& options) : Logger<Mutex>(description(), options) {}
  void log(std::int64_t number, std::optional<std::int64_t> time = 0,
           std::optional<std::string_view> text = "text") {
    this->log_row(time, number, text);
  }
};

struct Fixture {
  testing::TemporaryRoot root;
  LoggerOptions options;

  Fixture() {
    options.directory = root.logs();
    options.source = "feed";
  }

  /// The committed numbers of each partition.
  std::map<std::string, Numbers> committed() const {
    std::map<std::string, Numbers> numbers;
    for (const io::DirectoryEntry& entry : root.fs().list(root.logs())) {
      if (entry.name.starts_with('.')) {
        continue;
      }
      const auto [file, log] = open_log(root.fs(), root.logs() / entry.name);
      io::ByteBuffer buffer;
      FrameReader reader(*file, log.header.id, log.start, buffer);
      FrameDecoder decoder;
      Numbers open;
      for (auto next = reader.next(); std::holds_alternative<Frame>(next); next = reader.next()) {
        const Frame& frame = std::get<Frame>(next);
        if (frame.header.rows > 0) {
          const ColumnView column = decoder.decode(log.header.layout, frame)[1];
          for (std::size_t row = 0; row < column.rows; ++row) {
            open.push_back(column.at<std::int64_t>(row));
          }
        }
        if (frame.header.kind == FrameKind::commit) {
          numbers[log.header.location.partition.at(0)].append_range(open);
        }
        if (frame.header.kind == FrameKind::commit || frame.header.kind == FrameKind::rollback) {
          open.clear();
        }
      }
    }
    return numbers;
  }

  Numbers first_day() const { return committed()["1970-01-01"]; }
};

TEST_CASE_METHOD(Fixture, "a quiet producer's rows are flushed without a call") {
  RowLogger logger(options);
  for (std::int64_t number = 0; number < 3; ++number) {
    logger.log(number);
    while (std::ssize(first_day()) <= number) {
      std::this_thread::yield();
    }
    // Long enough for the flushing thread to fall asleep.
    std::this_thread::sleep_for(std::chrono::milliseconds(number == 1 ? 150 : 0));
  }
  CHECK(first_day() == Numbers{0, 1, 2});
}

TEST_CASE_METHOD(Fixture, "random transactions, days and rolls give exactly the committed rows") {
  std::mt19937 random(GENERATE(1, 2, 3, 4));
  options.buffer_bytes = 4096;
  options.roll_bytes = 200'000;
  options.flush_interval = std::chrono::microseconds(random() % 2 * 100);
  std::map<std::string, Numbers> expected;
  {
    RowLogger logger(options);
    std::int64_t number = 0;
    for (int step = 0; step < 200; ++step) {
      auto transaction = random() % 2 == 0 ? std::optional(logger.transaction()) : std::nullopt;
      const bool commits = !transaction || random() % 3 != 0;
      for (auto rows = random() % (random() % 4 == 0 ? 300 : 5); rows > 0; --rows) {
        const std::int64_t time = static_cast<std::int64_t>(random() % 3) * day_nanos - 1;
        logger.log(++number, time, std::string(random() % 40, 'x'));
        if (commits) {
          expected[DayCalendar().day_of(time)].push_back(number);
        }
      }
      if (random() % 10 == 0) {
        logger.flush();
      }
      if (transaction && commits) {
        transaction->commit();
      }
    }
  }
  CHECK(expected.contains("1969-12-31"));
  CHECK(committed() == expected);
}

TEST_CASE_METHOD(Fixture, "logging does not allocate") {
  RowLogger logger(options);
  const std::size_t before = allocations;
  for (std::int64_t number = 0; number < 10'000; ++number) {
    logger.log(number, 0, "a string that is too long for any small-string buffer");
  }
  const std::size_t after = allocations;
  CHECK(after == before);
}

TEST_CASE_METHOD(Fixture, "a full buffer fails when asked to, and drops nothing") {
  options.buffer_bytes = 4096;
  options.flush_interval = {};
  options.when_full = WhenFull::fail;
  RowLogger logger(options);
  Numbers accepted;
  try {
    while (true) {
      logger.log(std::ssize(accepted));
      accepted.push_back(std::ssize(accepted));
    }
  } catch (const Error& error) {
    CHECK(error.code() == std::errc::no_buffer_space);
  }
  logger.flush();
  CHECK(accepted.size() > 50);
  CHECK(first_day() == accepted);
}

TEST_CASE_METHOD(Fixture, "threads share a logger, and a transaction's rows stay together") {
  options.buffer_bytes = 8192;
  {
    RowLogger<ThreadSafe> logger(options);
    std::vector<std::jthread> threads;
    for (std::int64_t thread = 0; thread < 4; ++thread) {
      threads.emplace_back([&logger, thread] {
        for (std::int64_t pair = thread; pair < 4000; pair += 4) {
          auto transaction = logger.transaction();
          logger.log(2 * pair);
          logger.log((2 * pair) + 1);
          transaction.commit();
        }
      });
    }
  }
  Numbers numbers = first_day();
  REQUIRE(numbers.size() == 8000);
  for (std::size_t i = 0; i < numbers.size(); i += 2) {
    REQUIRE(numbers[i] + 1 == numbers[i + 1]);
  }
  Numbers all(8000);
  std::ranges::iota(all, 0);
  std::ranges::sort(numbers);
  CHECK(numbers == all);
}

TEST_CASE_METHOD(Fixture, "a row that cannot be placed is refused, and the logger goes on") {
  options.buffer_bytes = 4096;
  RowLogger logger(options);
  CHECK_THROWS_WITH(logger.log(1, std::nullopt), ContainsSubstring("no time"));
  CHECK_THROWS_WITH(logger.log(2, 0, std::string(3000, 'x')), ContainsSubstring("buffer_bytes"));
  logger.log(3, 0, std::nullopt);
  logger.sync();
  CHECK(first_day() == Numbers{3});
}

TEST_CASE_METHOD(Fixture, "a second logger for a source is refused until the first ends") {
  options.partition = GENERATE(Partition{}, Partition{"2026-01-02"});
  {
    const RowLogger first(options);
    CHECK_THROWS_WITH(RowLogger(options), ContainsSubstring("another writer"));
  }
  CHECK_NOTHROW(RowLogger(options));
}

} // namespace
} // namespace tailrace::binlog
