#pragma once

#include <memory>

#include "tailrace/binlog/log_reader.hpp"

namespace tailrace::binlog {

/// What reading a compressed log throws when zstd cannot go on.
class BadCompression : public Error {
public:
  using Error::Error;
};

/// Opens a log for reading, plain or zstd-compressed, whatever its name. Null when the file does
/// not exist. A compressed log reads as its plain bytes. Reading it forwards is quick; going back
/// starts again from its beginning, and so may `size`. Use that one from one thread at a time.
std::unique_ptr<io::File> try_open_log(io::FileSystem& fs, const io::Path& path);

/// Whether `try_open_log` found the file compressed.
bool is_compressed(const io::File& log);

struct LogFile {
  std::unique_ptr<io::File> file;
  OpenedLog log;
};

/// Throws an Error that names the file unless it is a log with a whole header.
LogFile open_log(io::FileSystem& fs, const io::Path& path);

} // namespace tailrace::binlog
