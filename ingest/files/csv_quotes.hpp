#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "tailrace/io/bytes.hpp"

namespace tailrace::ingest {

/// What the quotes of some CSV lines mean. Arrow's parser takes a quote after a space as text, and
/// silently joins rows when quotes are out of step, so they are looked at before it runs.
struct QuoteScan {
  /// Up to the end of the last record that is whole and sound.
  std::size_t whole_bytes = 0;
  /// Where a quote opens whose closing quote is followed by more text.
  std::optional<std::size_t> stray_quote;
  /// The spaces between quotes and their delimiters, each as its start and end.
  std::vector<std::pair<std::size_t, std::size_t>> padding;

  /// `lines` starts at a record, and ends in a line end.
  QuoteScan(std::string_view lines, char delimiter);

  /// `text` is the whole records.
  void remove_padding(io::ByteBuffer& text) const;
};

} // namespace tailrace::ingest
