#pragma once

// A long-running program's messages, on standard error. Any thread may log. Never log a token.

#include <string>
#include <string_view>

#include "tailrace/ingest/requests.hpp"

namespace tailrace::daemon {

/// Under journald each line carries its priority, and otherwise its time and level. Control
/// characters are escaped and further lines indented, so users' text cannot pass for a message.
void log(ingest::Severity severity, std::string_view message);

inline void log_info(std::string_view message) { log(ingest::Severity::info, message); }
inline void log_warning(std::string_view message) { log(ingest::Severity::warning, message); }
inline void log_error(std::string_view message) { log(ingest::Severity::error, message); }

/// Drops the messages that are less severe. At first none is dropped.
void set_log_level(ingest::Severity least);

/// The text with its control characters escaped, and `line_break` for each line feed.
std::string printable(std::string_view text, std::string_view line_break = "\\x0A");

} // namespace tailrace::daemon
