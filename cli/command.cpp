#include "tailrace/cli/command.hpp"

#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <map>

#include "tailrace/io/posix_file_system.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::cli {
namespace {

constexpr int failure_status = 1;
constexpr int usage_status = 2;

void add_root_option(CLI::App& app, std::string& root) {
  app.add_option("--root", root, "The data root (default: $TAILRACE_ROOT, else ./tailrace-data)")
      ->type_name("DIR");
}

/// An import keeps two descriptors for each partition that it touches. The usual soft limit of
/// 1,024 is there only for programs that call `select`.
void raise_descriptor_limit() {
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
}

CLI::App* chosen_command(CLI::App* app) {
  const auto chosen = app->get_subcommands();
  return chosen.empty() ? app : chosen_command(chosen.front());
}

std::string full_name(const CLI::App* app) {
  return (app->get_parent() != nullptr ? full_name(app->get_parent()) + " " : "") + app->get_name();
}

std::string describe_unexpected(const CLI::App& command, const std::string& word) {
  std::vector<std::string> known;
  if (word.starts_with('-') && word.size() > 1) {
    for (const CLI::Option* option : command.get_options()) {
      known.push_back(option->get_name());
    }
    const std::string closest = schema::closest_name(word.substr(0, word.find('=')), known);
    return "there is no option " + word +
           (closest.empty() ? "" : "; did you mean " + closest + "?");
  }
  for (const CLI::App* each : command.get_subcommands({})) {
    known.push_back(each->get_name());
  }
  return known.empty() ? "'" + word + "' is one argument too many; quote any that has spaces"
                       : "there is no command " + word + "; " + schema::suggest(word, known);
}

void explain_wrong_call(CLI::App& program, const CLI::ParseError& error) {
  const CLI::App* command = chosen_command(&program);
  const std::vector<std::string> unexpected = program.remaining(true);
  const std::string cause =
      unexpected.empty() ? error.what() : describe_unexpected(*command, unexpected.front());
  std::fprintf(stderr, "%s: %s\nSee `%s --help`.\n", program.get_name().c_str(), cause.c_str(),
               full_name(command).c_str());
}

} // namespace

struct Command::Program {
  CLI::App app;
  std::string root;
  std::map<const CLI::App*, std::function<int()>> actions;
};

Argument& Argument::required() {
  option_->required();
  return *this;
}

Argument& Argument::one_of(const std::vector<std::string>& choices) {
  option_->check(CLI::IsMember(choices).description(""));
  option_->type_name(CLI::detail::join(choices, "|"));
  return *this;
}

Argument& Argument::value_name(const std::string& name) {
  option_->type_name(name);
  return *this;
}

Command Command::subcommand(const std::string& name, const std::string& description) {
  const auto found = app_->get_subcommands([&](CLI::App* each) { return each->check_name(name); });
  app_->require_subcommand(0, 1);
  return {found.empty() ? app_->add_subcommand(name, description) : found[0], program_};
}

Argument Command::argument(const std::string& name, Target target, const std::string& description) {
  CLI::Option* option =
      std::visit([&](auto* value) { return app_->add_option(name, *value, description); }, target);
  if (std::holds_alternative<std::string*>(target) ||
      std::holds_alternative<std::uint64_t*>(target)) {
    option->capture_default_str();
  }
  if (name.starts_with('-')) {
    option->allow_extra_args(false);
  } else {
    option->type_name("");
  }
  return Argument(option);
}

void Command::flag(const std::string& name, bool* target, const std::string& description) {
  app_->add_flag(name, *target, description);
}

void Command::footer(const std::string& text) { app_->footer(text); }

void Command::on_run(std::function<int()> action) { program_->actions[app_] = std::move(action); }

void Command::on_root(std::function<int(const io::Root&)> action) {
  if (program_->app.get_option_no_throw("--root") == nullptr) {
    add_root_option(program_->app, program_->root);
  }
  if (app_ != &program_->app) {
    add_root_option(*app_, program_->root);
  }
  on_run([program = program_, action = std::move(action)] {
    const io::Path given =
        program->root.empty() ? io::default_root_path() : io::Path(program->root);
    const io::Path path = std::filesystem::absolute(given).lexically_normal();
    return action(
        io::Root(io::real_file_system(), path.has_filename() ? path : path.parent_path()));
  });
}

int run_program(const std::string& name, const std::string& description, int argc, char** argv,
                const std::function<void(Command)>& declare) {
  raise_descriptor_limit();
  Command::Program program{.app = CLI::App(description, name), .root = {}, .actions = {}};
  program.app.set_version_flag("--version", name + " " TAILRACE_VERSION);
  const auto report = [&](const std::exception& error, int status) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s: %s\n", name.c_str(), error.what());
    return status;
  };
  try {
    declare(Command(&program.app, &program));
    // CLI11 takes them last first.
    std::vector<std::string> words(std::reverse_iterator(argv + argc),
                                   std::reverse_iterator(argv + 1));
    if (!words.empty() && words.back() == "help") {
      words.pop_back();
      words.insert(words.begin(), "--help");
    }
    program.app.parse(words);
    const auto action = program.actions.find(chosen_command(&program.app));
    if (action == program.actions.end()) {
      std::fputs(program.app.help().c_str(), stderr);
      return usage_status;
    }
    const int status = action->second();
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw os_error(errno, "write", "standard output");
    }
    return status;
  } catch (const CLI::Success& request) {
    return program.app.exit(request);
  } catch (const CLI::ParseError& error) {
    explain_wrong_call(program.app, error);
    return usage_status;
  } catch (const UsageError& error) {
    return report(error, usage_status);
  } catch (const std::exception& error) {
    return report(error, failure_status);
  }
}

} // namespace tailrace::cli
