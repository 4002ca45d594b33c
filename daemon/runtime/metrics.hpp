#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tailrace::daemon {

/// One scrape in Prometheus's text format. Names get the prefix `tailrace_`, and a counter's name
/// ends in `_total`. Label by what an operator configures, such as tables, and never by partition.
class Metrics {
public:
  using Labels = std::vector<std::pair<std::string_view, std::string_view>>;

  /// Of one name. Further series are left out, and counted in `tailrace_metrics_dropped_series`.
  static constexpr std::size_t max_series = 2000;

  void gauge(std::string_view name, std::string_view help, double value, const Labels& labels = {});
  void counter(std::string_view name, std::string_view help, double value,
               const Labels& labels = {});

  std::string text() const;

private:
  struct Family {
    std::string text;
    std::size_t series = 0;
  };

  void add(std::string_view type, std::string_view name, std::string_view help, double value,
           const Labels& labels);

  std::map<std::string, Family> families_;
  std::size_t dropped_ = 0;
};

} // namespace tailrace::daemon
