#include <catch2/generators/catch_generators.hpp>

#include "tailrace/tests/ship/shipping_scene.hpp"

using namespace tailrace;
using namespace tailrace::testing;

namespace {

using Logs = std::map<binlog::LogId, std::string>;
using Offsets = std::map<binlog::LogId, std::uint64_t>;

/// Passes everything on, and notes how far each log was acknowledged.
class Witness final : public ship::Destination {
public:
  Witness(ship::Destination& server, Offsets& acknowledged)
      : server_(&server), acknowledged_(&acknowledged) {}

  std::vector<ship::Receipt> ask(const std::vector<std::string>& headers) override {
    return note(headers, server_->ask(headers));
  }
  void begin(const std::string& header, const ship::Mark& from) override {
    begun_.push_back(header);
    server_->begin(header, from);
  }
  void append(std::string_view frames) override { server_->append(frames); }
  std::vector<ship::Receipt> sync() override {
    return note(std::exchange(begun_, {}), server_->sync());
  }

private:
  std::vector<ship::Receipt> note(const std::vector<std::string>& headers,
                                  std::vector<ship::Receipt> receipts) {
    for (std::size_t i = 0; i < headers.size(); ++i) {
      if (receipts.at(i).standing == ship::Standing::mirrored) {
        std::uint64_t& offset = (*acknowledged_)[id_in(headers[i])];
        offset = std::max(offset, receipts[i].mark.position.offset);
      }
    }
    return receipts;
  }

  ship::Destination* server_;
  Offsets* acknowledged_;
  std::vector<std::string> begun_;
};

/// A closed log, one whose producer died in a transaction, and a live one. Gives their good bytes.
Logs write_history(SimulatedDisk& host) {
  std::size_t good_end = 0;
  {
    Producer first(host);
    first.rows_per_frame = 20'000; // so that a log takes several appends
    first.write(3).close();
    first.rows_per_frame = 700;
    first.write(2);
    good_end = host.contents(log_path(2)).size();
    first.write(2, binlog::FrameKind::more);
  }
  Producer(host).write(3);
  Logs logs = logs_in(host, "/logs");
  logs.at(id_in(host.contents(log_path(2)))).resize(good_end);
  return logs;
}

bool survives_power_loss(const SimulatedDisk& server, const Offsets& acknowledged, const Logs& logs,
                         std::uint64_t seed) {
  SimulatedDisk after = server.snapshot(seed);
  after.lose_power();
  Logs mirrors;
  for (const io::Path& path : after.files("/root/logs")) {
    if (const std::string bytes = after.contents(path);
        !path.string().contains("/.") && bytes.size() > 2 * binlog::log_prefix_bytes) {
      mirrors[id_in(bytes)] = bytes;
    }
  }
  return std::ranges::all_of(acknowledged, [&](const auto& entry) {
    return mirrors[entry.first].starts_with(logs.at(entry.first).substr(0, entry.second));
  });
}

/// Whether the fault struck.
bool ship_with(const Fault& fault, const SimulatedDisk& host, Serving& serving,
               Offsets& acknowledged) {
  Witness witness(serving.reception, acknowledged);
  serving.process.inject(fault);
  Shipping(host).send(witness);
  return serving.process.was_struck();
}

bool is_mirror_sync(Operation operation, const io::Path& path) {
  return operation == Operation::sync && !path.string().contains("/.");
}

const Fault no_fault{.nth = ~std::uint64_t{0}};

} // namespace

TEST_CASE("a server keeps what it acknowledged, and ends with every byte, whatever step fails") {
  const FaultKind kind = GENERATE(FaultKind::power_loss, FaultKind::kill, FaultKind::io_error,
                                  FaultKind::no_space, FaultKind::zeros);
  const bool restarts = GENERATE(false, true);
  SimulatedDisk host;
  const Logs logs = write_history(host);
  std::uint64_t nth = 1;
  for (;; ++nth) {
    CAPTURE(kind, restarts, nth);
    SimulatedDisk server(nth + (restarts ? 1000 : 0));
    Offsets acknowledged;
    std::optional<Serving> serving(std::in_place, server);
    if (!ship_with({.kind = kind, .nth = nth}, host, *serving, acknowledged)) {
      break;
    }
    // The second attempt is struck too, often while it recovers from the first.
    for (const Fault& fault : {Fault{.kind = kind, .nth = 1 + (nth % 7)}, no_fault}) {
      REQUIRE(survives_power_loss(server, acknowledged, logs, nth));
      if (restarts || !serving->process.is_alive()) {
        serving.emplace(server);
      }
      ship_with(fault, host, *serving, acknowledged);
    }
    server.lose_power(PowerLoss::dropped);
    REQUIRE((logs_in(server, "/root/logs") == logs));
  }
  CHECK(nth > 5);
}

TEST_CASE("that check notices a sync of a mirror that is left out") {
  SimulatedDisk host;
  const Logs logs = write_history(host);
  SimulatedDisk server;
  Offsets acknowledged;
  Serving serving(server);
  REQUIRE(ship_with({.kind = FaultKind::ignored_sync, .lasting = true, .only = is_mirror_sync},
                    host, serving, acknowledged));
  CHECK_FALSE(survives_power_loss(server, acknowledged, logs, 1));
}

TEST_CASE("logs that are synced side by side are acknowledged each by its own outcome") {
  SimulatedDisk host;
  for (int source = 0; source < 12; ++source) {
    Producer(host, {quotes.table, quotes.partition, std::to_string(source)}).write(1).close();
  }
  const Logs logs = logs_in(host, "/logs");
  for (const std::uint64_t nth : {1, 5, 12}) {
    SimulatedDisk server(nth);
    Offsets acknowledged;
    Serving serving(server);
    REQUIRE(ship_with({.kind = FaultKind::io_error, .nth = nth, .only = is_mirror_sync}, host,
                      serving, acknowledged));
    CHECK(serving.folder.refusals() == 1);
    CHECK(survives_power_loss(server, acknowledged, logs, nth));
    ship_with(no_fault, host, serving, acknowledged);
    server.lose_power(PowerLoss::dropped);
    CHECK((logs_in(server, "/root/logs") == logs));
  }
}

TEST_CASE("a server never holds a byte that the producer's host could still lose") {
  const FaultKind kind = GENERATE(FaultKind::io_error, FaultKind::zeros);
  std::uint64_t nth = 1;
  for (bool was_struck = true; was_struck; ++nth) {
    CAPTURE(kind, nth);
    SimulatedDisk host(nth);
    const SimulatedDisk server;
    Serving serving(server);
    Producer producer(host);
    Shipping shipping(host);
    shipping.process.inject({.kind = kind, .nth = nth});
    for (int turn = 0; turn < 2; ++turn) {
      producer.write(3);
      shipping.send(serving.reception);
      shipping.sender.doubt_everything();
    }
    was_struck = shipping.process.was_struck();
    shipping.process.clear_fault();

    SimulatedDisk after = host.snapshot(nth);
    after.lose_power(PowerLoss::dropped);
    for (const auto& [id, mirror] : logs_in(server, "/root/logs")) {
      REQUIRE(logs_in(after, "/logs").at(id).starts_with(mirror));
    }
    try {
      producer.close();
    } catch (const Error&) {
      producer.close(); // it is told of the failed sync too, and writes the bytes again
    }
    shipping.send(serving.reception);
    REQUIRE((logs_in(server, "/root/logs") == logs_in(host, "/logs")));
    REQUIRE(shipping.sender.problems().empty());
  }
  CHECK(nth > 10);
}

TEST_CASE("a tail that a power loss tore on the producer's host is never sent") {
  std::size_t torn_logs = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    SimulatedDisk host(seed);
    const SimulatedDisk server;
    Serving serving(server);
    {
      Producer producer(host);
      producer.write(2);
      Shipping(host).send(serving.reception);
      producer.write(4);
      host.lose_power(PowerLoss::reordered);
    }
    Shipping shipping(host);
    shipping.send(serving.reception);
    torn_logs += shipping.sender.problems().size();

    Producer(host).write(1).close();
    shipping.send(serving.reception);
    CHECK(shipping.sender.problems().empty());
    CHECK(shipping.sender.lag().bytes == 0);
    Logs logs = logs_in(host, "/logs");
    const ship::LocalLog first = shipping.logs.in_order(quotes).front();
    logs.at(first.found.id).resize(first.end_offset.value());
    REQUIRE((logs_in(server, "/root/logs") == logs));
  }
  CHECK(torn_logs > 0);
}
