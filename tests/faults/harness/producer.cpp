#include "tailrace/tests/faults/harness/producer.hpp"

#include <array>

#include "tailrace/binlog/logger.hpp"

namespace tailrace::testing {

using binlog::Transaction;

/// A call to `add` that fails has taken none of its rows.
class Producer::Writer {
public:
  virtual ~Writer() = default;
  virtual std::size_t max_rows_at_once() const = 0;
  virtual void add(const std::vector<Event>& events, Transaction transaction) = 0;
  virtual void commit() = 0;
  virtual void rollback() = 0;
  virtual void flush() = 0;
  virtual void sync() = 0;
  virtual void close() = 0;
};

namespace {

class BatchWriter final : public Producer::Writer {
public:
  explicit BatchWriter(const binlog::LogFileOptions& options)
      : writer_(events_description(), options) {}

  std::size_t max_rows_at_once() const override { return SIZE_MAX; }
  void add(const std::vector<Event>& events, Transaction transaction) override {
    add_events(writer_, events, transaction);
  }
  void commit() override { writer_.commit(); }
  void rollback() override { writer_.rollback(); }
  void flush() override { writer_.flush(); }
  void sync() override { writer_.sync(); }
  void close() override { writer_.close(); }

private:
  binlog::TableWriter writer_;
};

class RowWriter final : public Producer::Writer, Logger<SingleThreaded> {
public:
  explicit RowWriter(const LoggerOptions& options) : Logger(events_description(), options) {}

  std::size_t max_rows_at_once() const override { return 1; }
  void add(const std::vector<Event>& events, binlog::Transaction kind) override {
    if (kind == binlog::Transaction::more && !open_) {
      open_.emplace(transaction());
    }
    const Event& event = events.front();
    const auto key = event.key();
    log_row(event.time_nanos(), std::string_view(event.source), event.sequence,
            std::optional<std::string_view>(key), std::string_view(event.text()));
    if (kind == binlog::Transaction::commit) {
      commit();
    }
  }
  void commit() override {
    if (open_) {
      open_->commit();
    }
    open_.reset();
  }
  void rollback() override { open_.reset(); }
  void flush() override { Logger::flush(); }
  void sync() override { Logger::sync(); }
  void close() override { Logger::close(); }

private:
  std::optional<Logger::Transaction> open_;
};

} // namespace

Producer::Producer(const SimulatedDisk& disk, Model& model, std::string source, std::uint64_t seed)
    : process_(disk), model_(&model), source_(std::move(source)), random_(seed),
      run_(++model.runs) {}

Producer::~Producer() { process_.kill(); }

Producer::Writer& Producer::writer() {
  if (!writer_) {
    constexpr std::array<std::uint64_t, 3> roll_sizes{1000, 20'000, 1'000'000};
    LoggerOptions options;
    options.directory = io::Root(process_, root_path).logs();
    options.source = source_;
    options.roll_bytes = random_.pick(roll_sizes);
    options.file_system = &process_;
    options.buffer_bytes = 16 << 10;
    options.flush_interval = {};
    options.on_error = nullptr;
    if (random_.one_in(2)) {
      writer_ = std::make_unique<BatchWriter>(options);
    } else {
      writer_ = std::make_unique<RowWriter>(options);
    }
  }
  return *writer_;
}

void Producer::random_step(std::size_t max_batch_rows) {
  const std::uint64_t choice = random_.below(100);
  if (choice < 45) {
    day_ = random_.one_in(10) ? static_cast<std::int64_t>(random_.below(3)) : day_;
    log(1 + random_.below(random_.one_in(8) ? max_batch_rows : 4),
        choice < 15 ? Transaction::more : Transaction::commit);
  } else if (choice < 50) {
    writer().commit();
    commit();
  } else if (choice < 85) {
    writer().flush();
    promise(Survives::process_crash);
  } else if (choice < 93) {
    sync();
  } else {
    writer().rollback();
    uncommitted_.clear();
    if (choice >= 97) {
      writer().close();
      promise(Survives::power_loss);
    }
  }
}

void Producer::write_durably(std::int64_t day) {
  day_ = day;
  log(1, Transaction::commit);
  sync();
}

void Producer::sync() {
  writer().sync();
  promise(Survives::power_loss);
}

void Producer::log(std::size_t rows, Transaction transaction) {
  const bool strays = rows > 1 && random_.one_in(10);
  while (rows > 0) {
    std::vector<Event> events(std::min(rows, writer().max_rows_at_once()));
    for (Event& event : events) {
      event = {source_, model_->next_sequences[source_]++,
               strays ? static_cast<std::int64_t>(random_.below(3)) : day_};
    }
    rows -= events.size();
    writer().add(events, rows == 0 ? transaction : Transaction::more);
    uncommitted_.insert(uncommitted_.end(), events.begin(), events.end());
  }
  if (transaction == Transaction::commit) {
    commit();
  }
}

void Producer::commit() {
  std::map<std::int64_t, Sequences> days;
  for (const Event& event : std::exchange(uncommitted_, {})) {
    days[event.day].push_back(event.sequence);
  }
  for (const auto& [day, rows] : days) {
    model_->locations[events_location(source_, day)].commit(run_, rows);
  }
}

void Producer::promise(Survives survives) {
  if (!process_.is_alive()) {
    return; // the call had nothing to write, and so did not notice
  }
  for (auto& [location, model] : model_->locations) {
    model.promise(run_, survives);
  }
}

} // namespace tailrace::testing
