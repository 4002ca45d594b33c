#include "tailrace/daemon/status_report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tailrace/daemon/runtime/log.hpp"

namespace tailrace::daemon {
namespace {

using Json = nlohmann::ordered_json;

struct Line {
  std::vector<std::string> cells;
  bool is_red = false;
};

std::string in_red(const std::string& text, bool is_red) {
  return is_red ? "\033[31m" + text + "\033[0m" : text;
}

/// Nothing when there is only the heading. Columns from `first_number` on are aligned right.
std::string columns(std::vector<Line> lines, std::size_t first_number) {
  std::vector<std::size_t> widths(lines.front().cells.size());
  for (Line& line : lines) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      line.cells[i] = printable(line.cells[i]);
      widths[i] = std::max(widths[i], line.cells[i].size());
    }
  }
  std::string text = "\n";
  for (const Line& line : lines) {
    std::string row;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      row += i < first_number ? fmt::format("{:<{}}  ", line.cells[i], widths[i])
                              : fmt::format("{:>{}}  ", line.cells[i], widths[i]);
    }
    text += in_red(row.substr(0, row.find_last_not_of(' ') + 1), line.is_red) + "\n";
  }
  return lines.size() > 1 ? text : "";
}

std::string locations_text(const RootStatus& status, StatusStyle style) {
  std::vector<Line> lines{
      {{"table", "partition", "source", "state", "rows", "bytes behind", "seconds behind"}}};
  std::size_t purged = 0;
  for (const ingest::LocationStatus& each : status.locations) {
    const binlog::Location& location = each.location;
    if (!style.lists_purged && each.health <= ingest::Health::live && each.bytes_behind == 0 &&
        each.rows > 0 && each.purged_rows == each.rows) {
      ++purged;
      continue;
    }
    lines.push_back(
        {{location.table.text(), binlog::partition_text(location.partition), location.source,
          std::string(health_name(each.health)), std::to_string(each.rows),
          std::to_string(each.bytes_behind), fmt::format("{:.1f}", each.seconds_behind)},
         style.has_colour && each.health == ingest::Health::stuck});
  }
  std::string text = status.locations.empty() ? "No logs or rows yet.\n" : columns(lines, 4);
  if (purged > 0) {
    text += fmt::format("Not shown without --all: {} with every row purged.\n",
                        merge::counted(purged, "location"));
  }
  return text;
}

std::string feeds_text(const RootStatus& status, StatusStyle style) {
  std::vector<Line> lines{{{"table", "expected source", "state", "last row"}}};
  for (const Feed& feed : status.feeds) {
    lines.push_back({{feed.table.text(), feed.source.empty() ? "(any)" : feed.source,
                      std::string(feed.state_name()),
                      feed.last_row_nanos == 0 ? "never" : utc_text(feed.last_row_nanos)},
                     style.has_colour && feed.state == Feed::State::silent});
  }
  return columns(lines, lines.front().cells.size());
}

std::string schedules_text(const RootStatus& status, StatusStyle style) {
  std::vector<Line> lines{{{"table", "last scheduled run", "result"}}};
  for (const auto& [table, record] : status.schedules) {
    if (!record.summary.empty()) {
      lines.push_back({{table.text(), utc_text(record.last_run_nanos),
                        (record.failures.empty() ? "" : "failed; ") + record.summary},
                       style.has_colour && !record.failures.empty()});
    }
  }
  return columns(lines, lines.front().cells.size());
}

std::string details_text(const RootStatus& status, StatusStyle style) {
  std::string text;
  const auto add = [&](const std::string& line, bool is_red = false) {
    text += in_red(printable(line, "\n    "), is_red && style.has_colour) + "\n";
  };
  for (const ingest::LocationStatus& each : status.locations) {
    if (!each.cause.empty()) {
      add(fmt::format("{} is {}", each.location.text(), health_name(each.health)),
          each.health == ingest::Health::stuck);
      add("  cause: " + each.cause);
      add("  remedy: " + each.remedy);
    }
    for (const std::string& note : each.notes) {
      add(fmt::format("note: {}: {}", each.location.text(), note));
    }
  }
  for (const std::string& warning : status.warnings) {
    add("note: " + warning);
  }
  for (const std::string& problem : status.problems) {
    add("problem: " + problem, true);
  }
  return text.empty() ? "" : "\n" + text;
}

Json time_json(std::int64_t nanos) { return nanos == 0 ? Json() : Json(utc_text(nanos)); }

} // namespace

std::string status_text(const RootStatus& status, StatusStyle style) {
  std::string text =
      status.is_daemon_running ? "The daemon is running.\n" : "The daemon is not running.\n";
  for (const auto& [part, endpoint] : status.endpoints) {
    text += fmt::format("  {:<7}{}\n", part, endpoint.url);
  }
  return text + locations_text(status, style) + feeds_text(status, style) +
         schedules_text(status, style) + details_text(status, style);
}

std::string status_json(const RootStatus& status) {
  Json report{{"healthy", status.is_healthy()},    {"daemon_running", status.is_daemon_running},
              {"endpoints", Json::object()},       {"locations", Json::array()},
              {"expected_sources", Json::array()}, {"schedules", Json::array()},
              {"warnings", status.warnings},       {"problems", status.problems}};
  for (const auto& [part, endpoint] : status.endpoints) {
    report["endpoints"][part] = endpoint.url;
  }
  for (const ingest::LocationStatus& each : status.locations) {
    report["locations"].push_back({{"table", each.location.table.text()},
                                   {"partition", binlog::partition_text(each.location.partition)},
                                   {"source", each.location.source},
                                   {"state", health_name(each.health)},
                                   {"rows", each.rows},
                                   {"durable_rows", each.durable_rows},
                                   {"purged_rows", each.purged_rows},
                                   {"bytes_behind", each.bytes_behind},
                                   {"seconds_behind", each.seconds_behind},
                                   {"last_row_at", time_json(each.updated_nanos)},
                                   {"cause", each.cause},
                                   {"remedy", each.remedy},
                                   {"notes", each.notes}});
  }
  for (const Feed& feed : status.feeds) {
    report["expected_sources"].push_back(
        {{"table", feed.table.text()},
         {"source", feed.source.empty() ? Json() : Json(feed.source)},
         {"state", feed.state_name()},
         {"last_row_at", time_json(feed.last_row_nanos)},
         {"max_silence_seconds", std::chrono::duration<double>(feed.max_silence).count()}});
  }
  for (const auto& [table, record] : status.schedules) {
    report["schedules"].push_back(
        {{"table", table.text()},
         {"last_run_at", time_json(record.summary.empty() ? 0 : record.last_run_nanos)},
         {"summary", record.summary},
         {"failures", record.failures.size()}});
  }
  return report.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace tailrace::daemon
