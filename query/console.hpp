#pragma once

// Statements from a person: typed at a prompt, or repeated.

#include <chrono>
#include <functional>
#include <initializer_list>
#include <string>
#include <thread>

namespace tailrace::query {

/// Calls `on_signal`, from a thread of its own, in place of what the signals would do. Make it
/// before the process starts any other thread, since only later ones leave the signals to it.
class SignalWatch {
public:
  SignalWatch(std::initializer_list<int> signals, std::function<void()> on_signal);
  ~SignalWatch();

private:
  int wake_signal_;
  std::jthread thread_;
};

/// Reads standard input, and hands `run` the text up to each line that ends a statement. On a
/// terminal it prompts, and goes on after printing an Error; otherwise the first one ends it.
void read_statements(const std::function<void(const std::string&)>& run);

/// Calls `run` once in each period, until it throws. With `redraws`, each starts on a clear screen.
[[noreturn]] void repeat(std::chrono::milliseconds period, bool redraws,
                         const std::function<void()>& run);

} // namespace tailrace::query
