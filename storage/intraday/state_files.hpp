#pragma once

// The files in a location's directory that hold its state.

#include <optional>

#include "tailrace/storage/intraday/location_state.hpp"

namespace tailrace::storage {

inline constexpr std::uint64_t max_state_bytes = 64 << 20;
inline constexpr std::string_view visible_prefix = "visible-";
inline constexpr std::string_view extent_suffix = ".blocks";
inline constexpr const char* rebuild_remedy =
    "run `tailrace rebuild` to make the location again from its logs";

/// The published state. It is never synced, so its name ties it to this boot.
inline io::Path visible_path(io::FileSystem& fs, const io::Path& directory) {
  return directory / (std::string(visible_prefix) + fs.boot_id());
}
inline io::Path checkpoint_path(const io::Path& directory) { return directory / "checkpoint"; }
/// A copy of the checkpoint from when the ledger last gained an entry or rows were purged. It
/// shows that there was a checkpoint, and tells a rebuild the order of the logs.
inline io::Path ledger_copy_path(const io::Path& directory) { return directory / "ledger"; }

/// Nothing when the file does not exist.
std::optional<LocationState> read_state_file(io::FileSystem& fs, const io::Path& path);
/// The same for the published state, which its writer may be changing.
std::optional<LocationState> read_visible_file(io::FileSystem& fs, const io::Path& directory);
/// The empty state when there never was a checkpoint.
LocationState read_checkpoint_file(io::FileSystem& fs, const io::Path& directory);

} // namespace tailrace::storage
