#include "tailrace/daemon/http/overview.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tailrace::daemon::http {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t max_sources = 250;
constexpr std::size_t max_alerts = 50;
constexpr std::size_t max_merges = 12;

std::int64_t millis(std::int64_t nanos) { return nanos / 1'000'000; }

/// `source` is null for a whole table.
bool is_silent(const RootStatus& status, const binlog::TableName& table,
               const std::string* source) {
  return std::ranges::any_of(status.feeds, [&](const Feed& feed) {
    return feed.state == Feed::State::silent && feed.table == table &&
           (source == nullptr || feed.source == *source);
  });
}

Json totals_json(const std::string& name, const Totals& totals, bool is_silent) {
  const ingest::Health worst = totals.worst();
  return {{"name", name},
          {"state", is_silent && worst != ingest::Health::stuck ? "silent" : health_name(worst)},
          {"partition", binlog::partition_text(totals.partition)},
          {"rows", totals.rows},
          {"bytesBehind", totals.bytes_behind},
          {"secondsBehind", totals.seconds_behind},
          {"lastRow", millis(totals.updated_nanos)}};
}

Json table_json(const RootStatus& status, const binlog::TableName& name, const TableSurvey& table) {
  Json json = totals_json(name.text(), table.totals, is_silent(status, name, nullptr));
  json["sourceCount"] = table.sources.size();
  Json& sources = json["sources"] = Json::array();
  // The most pressing come first, so that the cut spares them.
  std::multimap<int, Json> ranked;
  for (const auto& [source, totals] : table.sources) {
    const bool silent = is_silent(status, name, &source);
    const ingest::Health worst = silent ? ingest::Health::stuck : totals.worst();
    ranked.emplace(-static_cast<int>(worst), totals_json(source, totals, silent));
  }
  for (auto next = ranked.begin(); next != ranked.end() && sources.size() < max_sources; ++next) {
    sources.push_back(std::move(next->second));
  }
  if (const auto schedule = status.schedules.find(name);
      schedule != status.schedules.end() && !schedule->second.summary.empty()) {
    json["schedule"] = {{"at", millis(schedule->second.last_run_nanos)},
                        {"summary", schedule->second.summary},
                        {"failed", !schedule->second.failures.empty()}};
  }
  return json;
}

Json alerts_json(const RootStatus& status) {
  Json alerts = Json::array();
  const auto add = [&](const char* kind, const std::string& text, const std::string& remedy) {
    if (alerts.size() < max_alerts) {
      alerts.push_back({{"kind", kind}, {"text", text}, {"remedy", remedy}});
    }
  };
  const auto add_locations = [&](const char* kind, ingest::Health health) {
    for (const ingest::LocationStatus& each : status.locations) {
      if (each.health == health) {
        add(kind, each.location.text() + ": " + each.cause, each.remedy);
      }
    }
  };
  for (const std::string& problem : status.problems) {
    add("problem", problem, "");
  }
  add_locations("stuck", ingest::Health::stuck);
  add_locations("waiting", ingest::Health::waiting);
  for (const std::string& warning : status.warnings) {
    add("note", warning, "");
  }
  return alerts;
}

Json merges_json(const Survey& survey) {
  std::multimap<std::int64_t, std::pair<const binlog::TableName*, const MergedPartition*>> newest;
  for (const auto& [name, table] : survey.tables) {
    for (const MergedPartition& merged : *table.history) {
      newest.emplace(-merged.merged_nanos, std::pair(&name, &merged));
    }
  }
  Json merges = Json::array();
  for (auto next = newest.begin(); next != newest.end() && merges.size() < max_merges; ++next) {
    const auto [table, merged] = next->second;
    merges.push_back({{"table", table->text()},
                      {"partition", binlog::partition_text(merged->partition)},
                      {"rows", merged->rows},
                      {"files", merged->files},
                      {"bytes", merged->size_bytes},
                      {"at", millis(merged->merged_nanos)}});
  }
  return merges;
}

Json point_json(const TrendPoint& point) {
  // Pairs, because a name may be one that a JavaScript object treats specially.
  Json rates = Json::array();
  for (const auto& [table, rate] : point.rows_per_second) {
    rates.push_back(Json::array({table.text(), rate}));
  }
  return {{"at", millis(point.nanos)}, {"rates", rates}, {"secondsBehind", point.seconds_behind}};
}

} // namespace

std::string overview_json(const Survey& survey, const std::vector<TrendPoint>& trend,
                          std::int64_t after_millis) {
  const RootStatus& status = survey.status;
  Json json{{"at", millis(status.read_nanos)}, {"troubles", status.troubles().size()},
            {"alerts", alerts_json(status)},   {"merges", merges_json(survey)},
            {"tables", Json::array()},         {"disks", Json::array()},
            {"trend", Json::array()}};
  for (const auto& [name, table] : survey.tables) {
    json["tables"].push_back(table_json(status, name, table));
  }
  for (const Disk& disk : survey.disks) {
    json["disks"].push_back({{"free", disk.free_bytes}, {"size", disk.size_bytes}});
  }
  for (const TrendPoint& point : trend) {
    if (millis(point.nanos) > after_millis) {
      json["trend"].push_back(point_json(point));
    }
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace tailrace::daemon::http
