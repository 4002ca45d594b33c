#pragma once

// The envelope of small stored records: magic, format version, length and checksum.

#include <cstdint>
#include <string>
#include <string_view>

#include "tailrace/io/file_system.hpp"

namespace tailrace::io {

struct RecordKind {
  std::string_view magic; ///< eight bytes
  std::uint32_t version;
};

std::string seal_record(RecordKind kind, std::string_view body);

/// The body, which points into `bytes`; what follows the record is ignored. Throws an Error that
/// names `path` when the record is cut, damaged or from a later release.
std::string_view unseal_record(RecordKind kind, std::string_view bytes, const Path& path);

} // namespace tailrace::io
