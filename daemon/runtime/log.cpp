#include "tailrace/daemon/runtime/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

namespace tailrace::daemon {
namespace {

constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                            spdlog::level::err};

/// The variable alone is no proof: a child whose output goes elsewhere inherits it.
bool writes_to_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat output{};
  return stream != nullptr && ::fstat(STDERR_FILENO, &output) == 0 &&
         fmt::format("{}:{}", output.st_dev, output.st_ino) == stream;
}

struct Output {
  bool is_journal = writes_to_journal();
  spdlog::logger logger{"tailrace", std::make_shared<spdlog::sinks::stderr_sink_mt>()};

  Output() {
    logger.set_pattern(is_journal ? "%v" : "%Y-%m-%dT%H:%M:%S.%eZ %v",
                       spdlog::pattern_time_type::utc);
    logger.set_level(levels.front());
  }
};

Output& output() {
  static Output instance;
  return instance;
}

} // namespace

std::string printable(std::string_view text, std::string_view line_break) {
  std::string shown;
  for (const char c : text) {
    if (c == '\n') {
      shown += line_break;
    } else if (const auto byte = static_cast<unsigned char>(c); byte < ' ' || byte == 0x7F) {
      shown += "\\x" + io::to_hex({&c, 1});
    } else {
      shown += c;
    }
  }
  return shown;
}

void log(ingest::Severity severity, std::string_view message) {
  constexpr std::array priorities{"<6>", "<5>", "<4>", "<3>"};
  constexpr std::array names{"info: ", "notice: ", "warning: ", "error: "};
  const auto rank = static_cast<std::size_t>(severity);
  const std::string priority = output().is_journal ? priorities.at(rank) : "";
  const std::string text =
      (output().is_journal ? priority : names.at(rank)) +
      printable(message.substr(0, message.find_last_not_of('\n') + 1), "\n" + priority + "  ");
  output().logger.log(levels.at(rank), spdlog::string_view_t(text));
}

void set_log_level(ingest::Severity least) {
  output().logger.set_level(levels.at(static_cast<std::size_t>(least)));
}

} // namespace tailrace::daemon
