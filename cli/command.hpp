#pragma once

// How commands declare their arguments. It keeps CLI11, which is slow to compile, in one file.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tailrace/io/root.hpp"

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
class Option;
} // namespace CLI

namespace tailrace::cli {

/// A wrong call, which exits with status 2.
class UsageError : public Error {
public:
  using Error::Error;
};

class Argument {
public:
  explicit Argument(CLI::Option* option) : option_(option) {}

  Argument& required();
  Argument& one_of(const std::vector<std::string>& choices);
  /// What `--help` calls its value.
  Argument& value_name(const std::string& name);

private:
  CLI::Option* option_;
};

/// A handle to a program or one of its subcommands, valid until `run_program` returns.
class Command {
public:
  using Target = std::variant<std::string*, std::optional<std::string>*, std::vector<std::string>*,
                              std::uint64_t*, std::optional<std::uint64_t>*>;
  struct Program;

  Command(CLI::App* app, Program* program) : app_(app), program_(program) {}

  /// Adds a subcommand, or returns the one of that name.
  Command subcommand(const std::string& name, const std::string& description);
  /// `--name` is an option, and `NAME` a positional argument. A repeatable option takes one value
  /// each time. The target's present value is the default; keep it alive in the action.
  Argument argument(const std::string& name, Target target, const std::string& description);
  void flag(const std::string& name, bool* target, const std::string& description);
  /// Text for the end of `--help`.
  void footer(const std::string& text);
  /// The action returns the exit status. An Error that it throws is printed, with status 1.
  void on_run(std::function<int()> action);
  /// The same for a command that works on a data root; adds `--root`.
  void on_root(std::function<int(const io::Root&)> action);

private:
  CLI::App* app_;
  Program* program_;
};

/// Declares the commands, parses the arguments, runs the chosen one and returns its status.
int run_program(const std::string& name, const std::string& description, int argc, char** argv,
                const std::function<void(Command)>& declare);

} // namespace tailrace::cli
