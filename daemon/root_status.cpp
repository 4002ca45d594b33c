#include "tailrace/daemon/root_status.hpp"

#include <fmt/chrono.h>

#include <algorithm>

#include "tailrace/binlog/day_calendar.hpp"
#include "tailrace/binlog/log_header.hpp"
#include "tailrace/daemon/ship/source_hosts.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::daemon {
namespace {

using namespace std::chrono;

/// A side-fill is not a sign of life.
std::int64_t last_row_nanos(const ingest::Status& status, const Feed& feed) {
  std::int64_t newest = 0;
  for (const ingest::LocationStatus& each : status.locations) {
    const std::string& source = each.location.source;
    if ((feed.source.empty() ? !binlog::is_side_fill(source) : source == feed.source) &&
        each.location.table == feed.table && each.rows > 0) {
      newest = std::max(newest, each.updated_nanos);
    }
  }
  return newest;
}

/// Silence counts from the last row or from the opening, whichever came later.
void add_feeds(const Expectation& expected, const schema::Table& table, const ingest::Scope& scope,
               RootStatus& status) {
  const sys_time<nanoseconds> now{nanoseconds(status.read_nanos)};
  const auto opened = expected.hours.open_since(*locate_zone(table.time_zone), floor<seconds>(now),
                                                ceil<seconds>(expected.max_silence));
  for (const std::string& source :
       expected.sources.empty() ? std::vector<std::string>{""} : expected.sources) {
    if (scope.source && *scope.source != source) {
      continue;
    }
    Feed feed{table.name, source, Feed::State::off_hours, 0, expected.max_silence};
    feed.last_row_nanos = last_row_nanos(status, feed);
    if (opened) {
      const nanoseconds silence = std::min<nanoseconds>(
          now - *opened, nanoseconds(status.read_nanos - feed.last_row_nanos));
      feed.state = silence > feed.max_silence ? Feed::State::silent : Feed::State::ok;
    }
    // Of two expectations of one source, the more pressing stands.
    const auto twin = std::ranges::find_if(status.feeds, [&](const Feed& other) {
      return other.table == feed.table && other.source == feed.source;
    });
    if (twin == status.feeds.end()) {
      status.feeds.push_back(std::move(feed));
    } else if (feed.state > twin->state) {
      *twin = std::move(feed);
    }
  }
}

/// What a step throws becomes a line of the status, so that the rest of it still shows.
void noting_failure(std::vector<std::string>& lines, std::string_view prefix,
                    const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& error) {
    lines.push_back(fmt::format("{}{}", prefix, error.what()));
  }
}

} // namespace

std::string utc_text(std::int64_t nanos) {
  const std::chrono::sys_time<std::chrono::nanoseconds> time{std::chrono::nanoseconds(nanos)};
  return fmt::format("{:%FT%T}Z", std::chrono::floor<std::chrono::seconds>(time));
}

std::string Feed::name() const {
  return table.text() + (source.empty() ? "" : " source " + source);
}

std::string_view Feed::state_name() const {
  return std::array{"off hours", "ok", "silent"}.at(static_cast<std::size_t>(state));
}

std::string Feed::breach() const {
  return fmt::format("{} is silent: it should send a row every {:g} s, and {}; check its producer",
                     name(), duration<double>(max_silence).count(),
                     last_row_nanos == 0 ? "none has ever come"
                                         : "the last came at " + utc_text(last_row_nanos));
}

std::vector<std::string> RootStatus::troubles() const {
  std::vector<std::string> lines = problems;
  for (const ingest::LocationStatus& each : locations) {
    if (each.health == ingest::Health::stuck) {
      lines.push_back(ingest::Obstacle{each.location, true, each.cause, each.remedy}.text());
    }
  }
  return lines;
}

void RootStatusReader::add_tables(const Config& config, const ingest::Scope& scope,
                                  RootStatus& status) {
  catalog_ ? void(catalog_->refresh()) : void(catalog_.emplace(root_));
  for (const binlog::TableName& table : catalog_->tables()) {
    if (scope.table && *scope.table != table) {
      continue;
    }
    status.tables.push_back(table);
    if (auto record = read_maintenance_record(root_, table)) {
      status.problems.append_range(maintenance_problems(table, *record));
      status.schedules.emplace(table, std::move(*record));
    }
  }
  for (const auto& [name, schedule] : config.history.tables) {
    noting_failure(status.warnings,
                   "[history.tables] has no effect: ", [&] { catalog_->get(name); });
  }
  for (const Expectation& expected : config.expectations) {
    // One partition cannot tell whether a source is alive.
    if (!scope.partition &&
        (!scope.table || schema::same_name(scope.table->text(), expected.table))) {
      noting_failure(status.problems, "[[expect]] cannot be met: ", [&] {
        add_feeds(expected, *catalog_->get(expected.table), scope, status);
      });
    }
  }
  for (const Feed& feed : status.feeds) {
    if (feed.state == Feed::State::silent) {
      status.problems.push_back(feed.breach());
    }
  }
}

RootStatus RootStatusReader::read(const Config& config, const ingest::Scope& scope) {
  // The time comes first, so that a slow read does not count as silence.
  RootStatus status{{}, binlog::system_nanos()};
  noting_failure(status.problems, "",
                 [&] { static_cast<ingest::Status&>(status) = locations_.read(scope); });
  noting_failure(status.problems, "", [&] { add_tables(config, scope, status); });
  noting_failure(status.warnings, "", [&] {
    status.warnings.append_range(ship::shared_source_warnings(root_, status.read_nanos));
  });
  noting_failure(status.problems, "", [&] {
    if (const auto daemon = read_announcement(root_)) {
      status.endpoints = daemon->endpoints;
      status.problems.append_range(daemon->problems);
      status.warnings.append_range(daemon->warnings);
    }
  });
  return status;
}

RootStatus RootStatusReader::read(const ingest::Scope& scope) {
  Config config;
  std::vector<std::string> mistakes;
  noting_failure(mistakes, "", [&] { config = read_config(root_); });
  RootStatus status = read(config, scope);
  for (const std::string& mistake : mistakes) {
    const auto repeats = [&](const std::string& problem) { return problem.ends_with(mistake); };
    if (std::ranges::none_of(status.problems, repeats)) {
      status.problems.push_back(mistake);
    }
  }
  return status;
}

} // namespace tailrace::daemon
