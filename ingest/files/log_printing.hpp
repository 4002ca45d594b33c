#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/io/file_system.hpp"

namespace tailrace::ingest {

struct PrintOptions {
  /// `csv`, `json` for JSON Lines, or `header` for what each log says of itself, as JSON Lines.
  std::string format = "csv";
  /// Also the rows of transactions that were rolled back or have not ended.
  bool uncommitted = false;
};

/// Gives the logs' rows as text, guided by their headers alone. At damage it throws an Error that
/// names the file and offset, after the rows before it.
void print_logs(io::FileSystem& fs, const std::vector<std::string>& paths,
                const PrintOptions& options, const std::function<void(std::string_view)>& write);

} // namespace tailrace::ingest
