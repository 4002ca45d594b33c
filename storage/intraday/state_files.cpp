#include "tailrace/storage/intraday/state_files.hpp"

#include <chrono>
#include <thread>

#include "tailrace/io/whole_files.hpp"

namespace tailrace::storage {

std::optional<LocationState> read_state_file(io::FileSystem& fs, const io::Path& path) {
  const auto bytes = io::read_file(fs, path, max_state_bytes);
  try {
    return bytes ? std::optional(decode_state(*bytes, path)) : std::nullopt;
  } catch (const Error& error) {
    throw Error(error.cause(), error.where(),
                error.remedy().empty() ? rebuild_remedy : error.remedy());
  }
}

std::optional<LocationState> read_visible_file(io::FileSystem& fs, const io::Path& directory) {
  // The writer overwrites it in place, so a read can see half of each version. That lasts until the
  // writer next runs; damage lasts longer.
  constexpr auto longest_pause = std::chrono::milliseconds(500);
  for (std::chrono::microseconds pause(1);; pause *= 2) {
    try {
      return read_state_file(fs, visible_path(fs, directory));
    } catch (const Error& error) {
      if (error.code() || pause > longest_pause) {
        throw;
      }
    }
    std::this_thread::sleep_for(pause);
  }
}

LocationState read_checkpoint_file(io::FileSystem& fs, const io::Path& directory) {
  const bool was_checkpointed = fs.stat(ledger_copy_path(directory)).has_value();
  auto state = read_state_file(fs, checkpoint_path(directory));
  if (!state && was_checkpointed) {
    throw Error("the checkpoint is missing", checkpoint_path(directory), rebuild_remedy);
  }
  return std::move(state).value_or(LocationState{});
}

} // namespace tailrace::storage
