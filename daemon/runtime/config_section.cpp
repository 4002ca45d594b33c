#include "tailrace/daemon/runtime/config_section.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <list>
#include <map>
#include <sstream>

#include "tailrace/io/quantities.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::daemon {
namespace {

struct Document;

std::optional<std::string> text_of(const toml::node& node) {
  std::ostringstream text;
  if (const auto* date = node.as_date()) {
    text << *date;
  } else if (const auto* time = node.as_time()) {
    text << *time;
  } else {
    return node.value_exact<std::string>();
  }
  return text.str();
}

} // namespace

struct ConfigSection::State {
  Document* document;
  /// Null when the file has none.
  const toml::table* table;
  /// With dots; empty at the top.
  std::string name;
  std::vector<std::string> known_keys;

  const toml::node* node_at(std::string_view key) const {
    return table != nullptr ? table->get(key) : nullptr;
  }
  const toml::node* ask(std::string_view key) {
    known_keys.emplace_back(key);
    return node_at(key);
  }
  std::string full_name(std::string_view key) const {
    return name + (name.empty() ? "" : ".") +
           (key.contains('.') ? fmt::format("\"{}\"", key) : std::string(key));
  }
  State* child(std::string_view key, const toml::table* inner) const;
  void complain(std::string_view key, std::string text) const;

  /// Refuses a value that is there, but that `convert` makes nothing of.
  template <class Convert>
  auto read(std::string_view key, std::string_view wanted, Convert convert) {
    const toml::node* node = ask(key);
    auto value = node != nullptr ? convert(*node) : std::nullopt;
    if (node != nullptr && !value) {
      complain(key, fmt::format("{} must be {}", full_name(key), wanted));
    }
    return value;
  }
};

namespace {

struct Document {
  io::Path path;
  std::list<ConfigSection::State> sections;
  std::multimap<std::uint32_t, std::string> mistakes_by_line;
};

void complain_of_unknown_keys(const ConfigSection::State& section) {
  if (section.table == nullptr) {
    return;
  }
  for (const auto& [key, node] : *section.table) {
    if (!std::ranges::contains(section.known_keys, key.str())) {
      section.complain(key.str(),
                       fmt::format("there is no {} {}; {}", node.is_table() ? "section" : "setting",
                                   section.full_name(key.str()),
                                   schema::suggest(key.str(), section.known_keys)));
    }
  }
}

} // namespace

ConfigSection::State* ConfigSection::State::child(std::string_view key,
                                                  const toml::table* inner) const {
  return &document->sections.emplace_back(document, inner, full_name(key));
}

void ConfigSection::State::complain(std::string_view key, std::string text) const {
  const toml::node* node = node_at(key) != nullptr ? node_at(key) : table;
  document->mistakes_by_line.emplace(node != nullptr ? node->source().begin.line : 1,
                                     std::move(text));
}

std::optional<bool> ConfigSection::flag(std::string_view key) {
  return state_->read(key, "true or false, without quotes",
                      [](const toml::node& node) { return node.value_exact<bool>(); });
}

std::optional<std::uint64_t> ConfigSection::count(std::string_view key, std::uint64_t least,
                                                  std::uint64_t most) {
  return state_->read(key, fmt::format("a whole number from {} to {}", least, most),
                      [&](const toml::node& node) {
                        const std::int64_t number = node.value_exact<std::int64_t>().value_or(-1);
                        const bool fits = std::cmp_greater_equal(number, least) &&
                                          std::cmp_less_equal(number, most);
                        return fits ? std::optional<std::uint64_t>(number) : std::nullopt;
                      });
}

std::optional<std::string> ConfigSection::text(std::string_view key) {
  return state_->read(key, "a string in quotes", text_of);
}

std::optional<std::vector<std::string>> ConfigSection::texts(std::string_view key) {
  using Texts = std::vector<std::string>;
  return state_->read(key, "a list of strings", [](const toml::node& node) -> std::optional<Texts> {
    if (!node.is_array()) {
      return text_of(node).transform([](const std::string& one) { return Texts{one}; });
    }
    Texts all;
    for (const toml::node& element : *node.as_array()) {
      const auto one = text_of(element);
      if (!one) {
        return std::nullopt;
      }
      all.push_back(*one);
    }
    return all;
  });
}

std::optional<std::size_t> ConfigSection::choice(std::string_view key,
                                                 const std::vector<std::string>& choices) {
  return state_->read(
      key, fmt::format("one of \"{}\"", fmt::join(choices, "\", \"")), [&](const toml::node& node) {
        const auto found = std::ranges::find_if(choices, [&](const std::string& choice) {
          return schema::same_name(choice, text_of(node).value_or(""));
        });
        return found != choices.end() ? std::optional<std::size_t>(found - choices.begin())
                                      : std::nullopt;
      });
}

std::optional<std::uint64_t> ConfigSection::size_bytes(std::string_view key,
                                                       std::string_view least) {
  return state_->read(key,
                      fmt::format("a size with its unit, such as \"2GiB\", and at least {}", least),
                      [&](const toml::node& node) {
                        const auto size = io::parse_size_bytes(text_of(node).value_or(""));
                        return size >= io::parse_size_bytes(least) ? size : std::nullopt;
                      });
}

std::optional<std::chrono::milliseconds>
ConfigSection::duration(std::string_view key, std::string_view least, std::string_view most) {
  return state_->read(
      key,
      fmt::format("a duration with its unit (ms, s, min, h, d or w), from \"{}\" to \"{}\"", least,
                  most),
      [&](const toml::node& node) {
        const auto time = io::parse_duration(text_of(node).value_or(""));
        const bool fits = time >= io::parse_duration(least) && time <= io::parse_duration(most);
        return fits ? time : std::nullopt;
      });
}

std::optional<io::Path> ConfigSection::path(std::string_view key) {
  return text(key).transform([&](const std::string& name) {
    return std::filesystem::absolute(state_->document->path.parent_path() / name);
  });
}

ConfigSection ConfigSection::section(std::string_view key) {
  const auto inner =
      state_->read(key, fmt::format("a section, written [{}]", state_->full_name(key)),
                   [](const toml::node& node) {
                     return node.is_table() ? std::optional(node.as_table()) : std::nullopt;
                   });
  return ConfigSection(state_->child(key, inner.value_or(nullptr)));
}

std::vector<ConfigSection> ConfigSection::sections(std::string_view key) {
  const toml::node* node = state_->ask(key);
  std::vector<ConfigSection> all;
  if (node != nullptr && node->is_array_of_tables()) {
    for (const toml::node& element : *node->as_array()) {
      all.emplace_back(state_->child(key, element.as_table()));
    }
  } else if (node != nullptr) {
    all.push_back(section(key));
  }
  return all;
}

std::vector<std::string> ConfigSection::keys() {
  std::vector<std::string> all;
  if (state_->table != nullptr) {
    for (const auto& [key, node] : *state_->table) {
      all.emplace_back(key.str());
    }
  }
  return all;
}

bool ConfigSection::has(std::string_view key) const { return state_->node_at(key) != nullptr; }

void ConfigSection::refuse(std::string_view key, const std::string& cause) {
  state_->complain(key, state_->full_name(key) + ": " + cause);
}

void read_toml(std::string_view text, const io::Path& path,
               const std::function<void(ConfigSection)>& read) {
  toml::table top;
  try {
    top = toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw Error(fmt::format("this is not TOML in UTF-8: {}", error.description()),
                fmt::format("{}:{}", path.string(), error.source().begin.line));
  }
  Document document{path};
  read(ConfigSection(&document.sections.emplace_back(&document, &top)));
  std::ranges::for_each(document.sections, complain_of_unknown_keys);

  std::vector<std::string> lines;
  for (const auto& [line, mistake] : document.mistakes_by_line) {
    lines.push_back(fmt::format("{}:{}: {}", path.string(), line, mistake));
  }
  if (!lines.empty()) {
    throw Error(fmt::format("{}", fmt::join(lines, "\n")));
  }
}

} // namespace tailrace::daemon
