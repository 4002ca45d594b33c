#include "tailrace/daemon/runtime/metrics.hpp"

#include <fmt/format.h>

namespace tailrace::daemon {
namespace {

std::string escape_label(std::string_view value) {
  std::string text;
  for (const char c : value) {
    text += c == '\\' || c == '"' || c == '\n' ? "\\" : "";
    text += c == '\n' ? 'n' : c;
  }
  return text;
}

} // namespace

void Metrics::gauge(std::string_view name, std::string_view help, double value,
                    const Labels& labels) {
  add("gauge", name, help, value, labels);
}

void Metrics::counter(std::string_view name, std::string_view help, double value,
                      const Labels& labels) {
  add("counter", name, help, value, labels);
}

void Metrics::add(std::string_view type, std::string_view name, std::string_view help, double value,
                  const Labels& labels) {
  Family& family = families_[std::string(name)];
  if (family.series == 0) {
    family.text =
        fmt::format("# HELP tailrace_{0} {1}\n# TYPE tailrace_{0} {2}\n", name, help, type);
  }
  if (++family.series > max_series) {
    ++dropped_;
    return;
  }
  std::string pairs;
  for (const auto& [label, text] : labels) {
    pairs += fmt::format("{}{}=\"{}\"", pairs.empty() ? "{" : ",", label, escape_label(text));
  }
  family.text += fmt::format("tailrace_{}{}{} {}\n", name, pairs, pairs.empty() ? "" : "}", value);
}

std::string Metrics::text() const {
  Metrics all = *this;
  all.gauge("metrics_dropped_series", "Series left out of this scrape, past the limit for a name.",
            static_cast<double>(dropped_));
  std::string text;
  for (const auto& [name, family] : all.families_) {
    text += family.text;
  }
  return text;
}

} // namespace tailrace::daemon
