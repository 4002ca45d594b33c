#include "tailrace/tests/support/simulated_disk.hpp"

#include <catch2/catch_test_macros.hpp>

#include <array>
#include <set>

#include "tailrace/io/whole_files.hpp"
#include "tailrace/tests/support/simulated_random.hpp"
#include "tailrace/tests/support/temporary_root.hpp"

namespace tailrace::testing {
namespace {

using io::OpenMode;

/// Makes one random call, and describes its result.
std::string random_call(io::FileSystem& fs, const io::Path& top, Random random) {
  constexpr std::array names{"a", "b", "c", "a/x", "a/y", "b/x"};
  constexpr std::array modes{OpenMode::read, OpenMode::write, OpenMode::create_new,
                             OpenMode::create_or_write};
  const io::Path path = top / random.pick(names);
  const io::Path other = top / random.pick(names);
  const bool nested = path.parent_path() == other || other.parent_path() == path;
  std::string result;
  try {
    switch (random.below(nested ? 5 : 8)) {
    case 0:
      return fs.make_directory(path) ? "made" : "exists";
    case 1:
      return fs.remove(path) ? "removed" : "absent";
    case 2:
      for (const io::DirectoryEntry& entry : fs.list(path)) {
        result += entry.name + (entry.is_directory ? "/" : ",");
      }
      break;
    case 3:
      fs.open(path, random.pick(modes))
          ->write_at(random.below(9), std::to_string(random.below(99)));
      break;
    case 4:
      return io::read_file(fs, path, SIZE_MAX / 2).value_or("absent");
    case 5:
      fs.rename(path, other);
      break;
    case 6:
      fs.exchange(path, other);
      break;
    default:
      fs.hard_link(path, other);
    }
  } catch (const Error&) {
    return "failed";
  }
  return result;
}

} // namespace

TEST_CASE("the simulated disk answers random calls as the real one does") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const TemporaryRoot real;
    SimulatedProcess simulated{SimulatedDisk()};
    Random seeds(seed);
    for (int step = 0; step < 200; ++step) {
      const Random random(seeds.next());
      CAPTURE(seed, step);
      REQUIRE(random_call(simulated, "/", random) == random_call(real.fs(), real.path(), random));
    }
  }
}

TEST_CASE("a power loss keeps synced bytes, and drops, tears or reorders the rest") {
  SimulatedDisk disk;
  SimulatedProcess process(disk);
  io::replace_file(process, "/file", std::string(512, 'a'));
  process.open("/file", OpenMode::write)->write_at(512, std::string(1024, 'b'));
  io::replace_file(process, "/unsynced", "x", io::Durability::visible);

  std::set<std::string> sectors;
  std::set<std::size_t> file_counts;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    SimulatedDisk copy = disk.snapshot(seed);
    copy.lose_power();
    const std::string bytes = copy.contents("/file");
    REQUIRE(bytes.starts_with(std::string(512, 'a')));
    std::string firsts;
    for (std::size_t offset = 0; offset < bytes.size(); offset += 512) {
      firsts += bytes[offset] == '\0' ? '0' : bytes[offset];
    }
    sectors.insert(firsts);
    file_counts.insert(copy.files().size());
    CHECK(SimulatedProcess(copy).boot_id() != process.boot_id());
  }
  for (const char* outcome : {"a", "ab", "abb", "a0b", "ab0", "a00"}) {
    CHECK(sectors.contains(outcome));
  }
  CHECK(file_counts == std::set<std::size_t>{1, 2});
  CHECK(process.is_alive());
}

TEST_CASE("bytes whose sync failed read back, but are saved only when written again") {
  SimulatedDisk disk;
  SimulatedProcess process(disk);
  const auto file = process.open("/file", OpenMode::create_new);
  process.sync_directory("/");
  file->write_at(0, "abcd");
  process.inject({.kind = FaultKind::io_error});
  CHECK_THROWS_AS(file->sync(), Error);
  io::write_again(*file, 2, 4);
  file->sync();
  CHECK(disk.contents("/file") == "abcd");
  disk.lose_power();
  CHECK(disk.contents("/file") == std::string("\0\0cd", 4));
}

TEST_CASE("a killed process loses its locks and leaves its writes in the cache") {
  const SimulatedDisk disk;
  SimulatedProcess first(disk);
  SimulatedProcess second(disk);
  const auto held = first.open("/lock", OpenMode::create_new);
  const auto waiting = second.open("/lock", OpenMode::write);
  REQUIRE(held->try_lock(io::LockKind::exclusive, {}));
  CHECK_FALSE(waiting->try_lock(io::LockKind::shared, {5, 1}));
  first.inject({.kind = FaultKind::kill, .nth = 2});
  held->write_at(0, "a");
  CHECK_THROWS_AS(held->write_at(1, "b"), Error);
  CHECK_THROWS_AS(first.stat("/lock"), Error);
  CHECK(waiting->try_lock(io::LockKind::exclusive, {}));
  CHECK(disk.contents("/lock") == "a");
  second.limit_descriptors(1);
  CHECK_THROWS_AS(second.open("/lock", OpenMode::read), Error);
}

TEST_CASE("a replaced file is old or new wherever the power goes") {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const SimulatedDisk disk(seed);
    SimulatedProcess process(disk);
    io::replace_file(process, "/file", "old");
    process.inject({.kind = FaultKind::power_loss, .nth = 1 + (seed % 6)});
    CHECK_THROWS_AS(io::replace_file(process, "/file", "new"), Error);
    CHECK(std::set<std::string>{"old", "new"}.contains(disk.contents("/file")));
  }
}

} // namespace tailrace::testing
