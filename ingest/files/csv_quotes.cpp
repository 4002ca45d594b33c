#include "tailrace/ingest/files/csv_quotes.hpp"

namespace tailrace::ingest {

QuoteScan::QuoteScan(std::string_view lines, char delimiter) : whole_bytes(lines.size()) {
  constexpr std::size_t none = std::string_view::npos;
  const auto is_boundary = [&](char c) { return c == delimiter || c == '\n' || c == '\r'; };
  const auto is_padding = [&](char c) { return c == ' ' && delimiter != ' '; };
  const auto next_quote = [&](std::size_t from) {
    return from < lines.size() && lines[from] == '"' ? from : lines.find('"', from);
  };
  // The quotes of each quoted cell. A line end between them ends no record.
  std::vector<std::pair<std::size_t, std::size_t>> cells;
  for (std::size_t open = next_quote(0); open != none;) {
    std::size_t start = open;
    while (start > 0 && is_padding(lines[start - 1])) {
      --start;
    }
    if (start > 0 && !is_boundary(lines[start - 1])) {
      open = next_quote(open + 1);
      continue;
    }
    std::size_t close = next_quote(open + 1);
    while (close != none && lines[close + 1] == '"') {
      close = next_quote(close + 2);
    }
    std::size_t end = close + 1;
    while (close != none && is_padding(lines[end])) {
      ++end;
    }
    if (close == none || !is_boundary(lines[end])) {
      stray_quote = close == none ? std::nullopt : std::optional(open);
      whole_bytes = lines.find_last_of("\r\n", open) + 1;
      break;
    }
    for (const auto& range : {std::pair(start, open), std::pair(close + 1, end)}) {
      if (range.first != range.second) {
        padding.push_back(range);
      }
    }
    cells.emplace_back(open, close);
    open = next_quote(end + 1);
  }
  for (; !cells.empty() && cells.back().second >= whole_bytes; cells.pop_back()) {
    if (cells.back().first < whole_bytes) {
      whole_bytes = lines.find_last_of("\r\n", cells.back().first) + 1;
    }
  }
  std::erase_if(padding, [&](const auto& range) { return range.first >= whole_bytes; });
}

void QuoteScan::remove_padding(io::ByteBuffer& text) const {
  std::size_t size = padding.empty() ? text.size() : padding.front().first;
  for (std::size_t i = 0; i < padding.size(); ++i) {
    const std::size_t kept =
        (i + 1 < padding.size() ? padding[i + 1].first : text.size()) - padding[i].second;
    std::memmove(text.data() + size, text.data() + padding[i].second, kept);
    size += kept;
  }
  text.resize(size);
}

} // namespace tailrace::ingest
