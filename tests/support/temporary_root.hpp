#pragma once

#include <cstdlib>
#include <filesystem>

#include "tailrace/io/posix_file_system.hpp"
#include "tailrace/io/root.hpp"

namespace tailrace::testing {

/// An empty data root on the real disk, removed with this object.
class TemporaryRoot : public io::Root {
public:
  TemporaryRoot() : io::Root(io::real_file_system(), make()) {}
  TemporaryRoot(const TemporaryRoot&) = delete;
  TemporaryRoot& operator=(const TemporaryRoot&) = delete;
  ~TemporaryRoot() {
    std::error_code ignored;
    std::filesystem::remove_all(path(), ignored);
  }

private:
  static io::Path make() {
    std::string name = std::filesystem::temp_directory_path() / "tailrace-test-XXXXXX";
    io::checked(::mkdtemp(name.data()) == nullptr ? -1 : 0, "create", name);
    return name;
  }
};

} // namespace tailrace::testing
