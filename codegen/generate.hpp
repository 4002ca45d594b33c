#pragma once

// A table's generated code. The same table always gives the same text.

#include <string>
#include <vector>

#include "tailrace/io/file_system.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::codegen {

/// A header with all the table's loggers.
std::string logger_header(const schema::Table& table);

/// The source of a shared object. It exports `listener_symbol`, an array with a
/// listeners::FrameListener for each of `schema::log_formats`.
std::string listener_source(const schema::Table& table);
inline constexpr const char* listener_symbol = "tailrace_listeners";

struct GeneratedFile {
  /// Relative to the folder that goes on the include path.
  std::string path;
  std::string text;
};

/// The table's logger header and listener source.
std::vector<GeneratedFile> generate(const schema::Table& table);

/// The headers of Tailrace and xxHash that the files include, directly or not. They are built
/// into this program.
std::vector<GeneratedFile> runtime_for(const std::vector<GeneratedFile>& files);

/// Leaves a file alone when it has that text already, so that builds stay incremental.
void write_files(const io::Path& folder, const std::vector<GeneratedFile>& files);

/// Replaces a file on the real disk in one step, though others may be replacing it too.
void replace_shared_file(const io::Path& path, std::string_view bytes);

} // namespace tailrace::codegen
