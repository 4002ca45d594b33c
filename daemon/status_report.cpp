#include "tailrace/daemon/status_report.hpp"

#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>

namespace tailrace::daemon {

std::string status_text(const ingest::Status& status) {
  using Line = std::array<std::string, 7>;
  constexpr std::size_t first_number = 4;
  std::vector<Line> lines{
      {"table", "partition", "source", "state", "rows", "bytes behind", "seconds behind"}};
  std::string details;
  for (const ingest::LocationStatus& each : status.locations) {
    const binlog::Location& location = each.location;
    lines.push_back({location.table.text(), binlog::partition_text(location.partition),
                     location.source, std::string(health_name(each.health)),
                     std::to_string(each.rows), std::to_string(each.bytes_behind),
                     fmt::format("{:.1f}", each.seconds_behind)});
    if (!each.cause.empty()) {
      details += fmt::format("{} is {}\n  cause: {}\n  remedy: {}\n", location.text(),
                             health_name(each.health), each.cause, each.remedy);
    }
    for (const std::string& note : each.notes) {
      details += fmt::format("note: {}: {}\n", location.text(), note);
    }
  }
  for (const std::string& warning : status.warnings) {
    details += "note: " + warning + "\n";
  }
  for (const std::string& problem : status.problems) {
    details += "problem: " + problem + "\n";
  }

  std::string text =
      status.is_daemon_running ? "The daemon is running.\n" : "The daemon is not running.\n";
  std::array<std::size_t, 7> widths{};
  for (const Line& line : lines) {
    std::ranges::transform(
        line, widths, widths.begin(),
        [](const std::string& cell, std::size_t width) { return std::max(cell.size(), width); });
  }
  for (const Line& line : lines) {
    for (std::size_t i = 0; i < line.size() && lines.size() > 1; ++i) {
      text += i < first_number ? fmt::format("{:<{}}", line[i], widths[i])
                               : fmt::format("{:>{}}", line[i], widths[i]);
      text += i + 1 < line.size() ? "  " : "\n";
    }
  }
  return text + (lines.size() > 1 ? "" : "No logs or rows yet.\n") +
         (details.empty() ? "" : "\n" + details);
}

std::string status_json(const ingest::Status& status) {
  using Json = nlohmann::ordered_json;
  Json locations = Json::array();
  for (const ingest::LocationStatus& each : status.locations) {
    locations.push_back({{"table", each.location.table.text()},
                         {"partition", binlog::partition_text(each.location.partition)},
                         {"source", each.location.source},
                         {"state", health_name(each.health)},
                         {"rows", each.rows},
                         {"durable_rows", each.durable_rows},
                         {"purged_rows", each.purged_rows},
                         {"bytes_behind", each.bytes_behind},
                         {"seconds_behind", each.seconds_behind},
                         {"cause", each.cause},
                         {"remedy", each.remedy},
                         {"notes", each.notes}});
  }
  const Json report{{"healthy", status.is_healthy()},
                    {"daemon_running", status.is_daemon_running},
                    {"locations", locations},
                    {"warnings", status.warnings},
                    {"problems", status.problems}};
  return report.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace tailrace::daemon
