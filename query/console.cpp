#include "tailrace/query/console.hpp"

#include <csignal>
#include <fmt/format.h>
#include <unistd.h>

#include "tailrace/query/remote_result.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::query {
namespace {

/// With its line feed. Empty at the end of the input.
std::string read_console_line() {
  std::string line;
  for (int c = 0; c != '\n' && (c = std::getchar()) != EOF;) {
    line += static_cast<char>(c);
  }
  return line;
}

} // namespace

SignalWatch::SignalWatch(std::initializer_list<int> signals, std::function<void()> on_signal)
    : wake_signal_(*signals.begin()) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : signals) {
    sigaddset(&set, number);
  }
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  thread_ = std::jthread([set, on_signal = std::move(on_signal)](const std::stop_token& stop) {
    for (int number = 0; ::sigwait(&set, &number) == 0 && !stop.stop_requested();) {
      on_signal();
    }
  });
}

SignalWatch::~SignalWatch() {
  thread_.request_stop();
  ::pthread_kill(thread_.native_handle(), wake_signal_);
}

void read_statements(const std::function<void(const std::string&)>& run) {
  const bool is_terminal = ::isatty(STDIN_FILENO) != 0;
  if (is_terminal) {
    fmt::println(stderr, "End a statement with a semicolon. Ctrl-C stops one, and Ctrl-D leaves.");
  }
  std::string text;
  for (bool is_over = false; !is_over;) {
    if (is_terminal) {
      fmt::print(stderr, "{}", text.empty() ? "tailrace> " : "     ...> ");
    }
    const std::string line = read_console_line();
    is_over = line.empty();
    text += text.empty() && schema::trimmed(line).empty() ? "" : line;
    if (is_terminal && is_over) {
      fmt::print(stderr, "\n");
    } else if (is_over || (line.contains(';') && ends_statement(text))) {
      try {
        run(std::exchange(text, {}));
      } catch (const Error& error) {
        if (!is_terminal) {
          throw;
        }
        fmt::println(stderr, "{}", error.what());
      }
    }
  }
}

void repeat(std::chrono::milliseconds period, bool redraws, const std::function<void()>& run) {
  while (true) {
    const auto next = std::chrono::steady_clock::now() + period;
    if (redraws) {
      // Without a line feed, this waits in the buffer until the new rows are there.
      fmt::print("\x1b[H\x1b[2J");
    }
    run();
    std::this_thread::sleep_until(next);
  }
}

} // namespace tailrace::query
