#include "tailrace/query/live/position.hpp"

#include <charconv>
#include <fmt/format.h>

#include "tailrace/io/checksum.hpp"

namespace tailrace::query {
namespace {

// The entries, with every name escaped:
//   "#"                 VERSION TABLE
//   PARTITION/SOURCE    END_ROW LINEAGE REPLACED_BELOW
//   PARTITION           FILE ROWS FILE ROWS ...
constexpr std::string_view resume_heading_key = "#";
constexpr int resume_version = 1;

std::optional<std::uint64_t> whole_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

} // namespace

std::uint64_t row_lineage(const storage::LocationState& state, std::uint64_t end_row) {
  std::uint64_t lineage = 0;
  const binlog::LogId* previous = nullptr;
  for (auto entry = state.ledger.begin(); entry != state.ledger.end(); ++entry) {
    const std::uint64_t end = entry + 1 != state.ledger.end() ? entry[1].first_row : state.end_row;
    // Where a log's rows are divided among entries depends on when they were read.
    if (entry->first_row < std::min(end, end_row) &&
        (previous == nullptr || !(*previous == entry->log))) {
      previous = &entry->log;
      lineage = io::checksum({previous->bytes.data(), previous->bytes.size()},
                             lineage + entry->first_row);
    }
  }
  return lineage;
}

Position::Position(const binlog::TableName& table, const ResumeToken& token) {
  const std::string heading = fmt::format("{} {}", resume_version, table.text());
  if (token.empty()) {
    changes_.emplace(resume_heading_key, heading);
  } else if (const auto found = token.find(std::string(resume_heading_key));
             found == token.end() || found->second != heading) {
    throw Error("the resume token is not one of this table's", table.text());
  }
  for (const auto& [key, value] : token) {
    if (key != resume_heading_key && !read_entry(table, key, value)) {
      throw Error("the resume token is damaged at " + key, table.text());
    }
  }
}

bool Position::read_entry(const binlog::TableName& table, std::string_view key,
                          std::string_view value) {
  const auto names = binlog::split(key, '/');
  const auto partition = binlog::unescape_partition(names[0]);
  const auto words = binlog::split(value, ' ');
  if (partition && names.size() == 1) {
    for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
      const auto name = io::unescape_name(words[i]);
      const auto rows = whole_number(words[i + 1]);
      if (!name || !rows) {
        return false;
      }
      files_[*partition][*name] = *rows;
    }
    return value.empty() || words.size() % 2 == 0;
  }
  if (!partition || names.size() != 2 || words.size() != 3) {
    return false;
  }
  const auto source = io::unescape_name(names[1]);
  const auto end_row = whole_number(words[0]);
  const auto lineage = whole_number(words[1]);
  const auto replaced_below = whole_number(words[2]);
  if (!source || !end_row || !lineage || !replaced_below) {
    return false;
  }
  marks_[{table, *partition, *source}] = {*end_row, *lineage, *replaced_below};
  return true;
}

SourceMark Position::mark(const binlog::Location& location) const {
  const auto found = marks_.find(location);
  return found != marks_.end() ? found->second : SourceMark();
}

void Position::set_mark(const binlog::Location& location, const SourceMark& mark) {
  marks_[location] = mark;
  changes_[binlog::escape_partition(location.partition) + "/" + io::escape_name(location.source)] =
      fmt::format("{} {} {}", mark.end_row, mark.lineage, mark.replaced_below);
}

FileProgress Position::files(const binlog::Partition& partition) const {
  const auto found = files_.find(partition);
  return found != files_.end() ? found->second : FileProgress();
}

void Position::set_files(const binlog::Partition& partition, FileProgress files) {
  std::string& text = changes_[binlog::escape_partition(partition)] = "";
  for (const auto& [name, rows] : files) {
    text += fmt::format("{}{} {}", text.empty() ? "" : " ", io::escape_name(name), rows);
  }
  files_[partition] = std::move(files);
}

} // namespace tailrace::query
