#pragma once

#include <memory>
#include <string>

#include "tailrace/io/root.hpp"

namespace tailrace::ingest {

/// A directory in `logs/` that the tailer ignores. It goes with this object unless it was renamed;
/// if the process dies first, the next one to be made removes it.
class Staging {
public:
  explicit Staging(const io::Root& root);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// It is not created here.
  const io::Path& path() const { return path_; }
  /// Random digits.
  const std::string& id() const { return id_; }

private:
  io::Root root_;
  std::unique_ptr<io::File> lock_;
  std::string id_;
  io::Path path_;
};

} // namespace tailrace::ingest
