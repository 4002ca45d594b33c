// A feed handler: logs made-up trades and order books for some symbols, for three seconds.

#include <chrono>
#include <cstdio>
#include <optional>
#include <random>
#include <string_view>
#include <thread>
#include <vector>

#include "Market.Book.logger.hpp"
#include "Market.Trades.logger.hpp"

namespace {

struct Stock {
  std::string_view symbol;
  int price_cents;
};

// Queries see all the levels of one book, or none of them.
void log_book(market::BookLogger& books, const Stock& stock) {
  const auto now = std::chrono::system_clock::now();
  auto transaction = books.transaction();
  for (int depth = 1; depth <= 5; ++depth) {
    books.log(now, stock.symbol, depth, (stock.price_cents - depth) / 100.0,
              (stock.price_cents + depth) / 100.0);
  }
  transaction.commit();
}

void run_feed(const char* source, std::vector<Stock> stocks) {
  tailrace::LoggerOptions options; // logs go to $TAILRACE_ROOT/logs unless `directory` is set
  options.source = source;
  market::TradesLogger trades(options);
  market::BookLogger books(options);

  std::mt19937 random(std::random_device{}());
  std::uniform_int_distribution<int> move(-1, 1);
  std::uniform_int_distribution<int> shares(1, 1000);
  for (int step = 0; step < 300; ++step) {
    for (Stock& stock : stocks) {
      stock.price_cents += move(random);
      log_book(books, stock);
      for (int trade = 0; trade < 100; ++trade) {
        const int size = shares(random);
        const auto condition =
            size < 100 ? std::optional<std::string_view>("odd lot") : std::nullopt;
        // No flush is needed: a row reaches the log within a millisecond.
        trades.log(std::chrono::system_clock::now(), stock.symbol, stock.price_cents / 100.0, size,
                   condition);
      }
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  // The destructors would close the logs too, but could not throw if that failed.
  trades.close();
  books.close();
}

} // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("usage: example-market-feed SOURCE SYMBOL...\n", stderr);
    return 2;
  }
  std::vector<Stock> stocks;
  for (int argument = 2; argument < argc; ++argument) {
    stocks.push_back({argv[argument], 2500 * argument});
  }
  try {
    run_feed(argv[1], stocks);
  } catch (const tailrace::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
