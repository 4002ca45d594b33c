#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <mutex>

#include "tailrace/io/whole_files.hpp"
#include "tailrace/storage/history/layout.hpp"
#include "tailrace/storage/history/locations_table.hpp"
#include "tailrace/storage/history/snapshot.hpp"
#include "tailrace/tests/merge/simulated_history.hpp"

namespace tailrace::testing {
namespace {

using merge::MergeMode;
using Step = std::function<void(const HistoryProcess&)>;
using Tens = std::vector<std::int64_t>;

const std::vector<std::string> both_days{first_day, second_day};

/// Each number stands for the ten ids from it.
Ids ids_of(const Tens& first, const Tens& second) {
  Ids ids;
  for (const auto& [day, tens] : {std::pair(first_day, first), std::pair(second_day, second)}) {
    for (std::size_t i = 0; i < 10 * tens.size(); ++i) {
      ids[day].push_back(tens[i / 10] + static_cast<std::int64_t>(i % 10));
    }
  }
  return ids;
}

struct Scenario {
  std::string name;
  Step prepare;
  Step job;
  Ids after;
};

void load(const HistoryProcess& p) {
  p.append("b", 200, both_days);
  p.append("a", 100, {first_day});
}

/// Merged, purged, side-filled, late and unmerged rows together.
void age(const HistoryProcess& p) {
  load(p);
  p.merge();
  p.purge();
  p.side_fill(900, {first_day});
  p.append("a", 110, {first_day});
  p.merge();
  p.append("a", 120, {first_day});
}

std::vector<Scenario> scenarios() {
  const Ids loaded = ids_of({100, 200}, {210});
  const Ids aged = ids_of({100, 110, 120, 200, 900}, {210});
  return {
      {"first merge", load, [](auto& p) { p.merge(); }, loaded},
      {"late merge", age, [](auto& p) { p.merge(); }, aged},
      {"re-merge", age, [](auto& p) { p.merge(MergeMode::fold); }, aged},
      {"purge", age, [](auto& p) { p.purge(); }, aged},
      {"side-fill", age, [](auto& p) { p.side_fill(800, both_days); },
       ids_of({100, 110, 120, 200, 900, 800}, {210, 810})},
      {"replace", age, [](auto& p) { p.replace({"a"}, 500); }, ids_of({500, 200, 900}, {210})},
      {"replace all", age, [](auto& p) { p.replace({"c", true}, 500); }, ids_of({500}, {210})},
      {"replace unmerged", load, [](auto& p) { p.replace({"c", true}, 500), p.purge(); },
       ids_of({500}, {210})},
      {"drop history", age, [](auto& p) { p.purge({.drops_history = true}); }, ids_of({120}, {})},
      {"drop unmerged", age, [](auto& p) { p.purge({.drops_unmerged = true}); },
       ids_of({100, 110, 200, 900}, {210})},
      {"upkeep of logs", age, [](auto& p) { p.keep_logs(false), p.keep_logs(true); }, aged},
  };
}

/// A prepared disk. Any reading of a day must give the rows from before the job or from after it.
struct Trial {
  explicit Trial(Scenario chosen) : scenario(std::move(chosen)) {
    HistoryProcess::deploy(disk);
    scenario.prepare(HistoryProcess(disk));
    disk.sync_everything();
    before = HistoryProcess(disk).read();
  }

  void check_either(Ids found) {
    for (const std::string& day : both_days) {
      if (Ids old = before, next = scenario.after;
          found[day] != old[day] && found[day] != next[day]) {
        throw std::logic_error(day + " has " + std::to_string(found[day].size()) +
                               " rows, of neither state");
      }
    }
  }

  /// Run again, the job must finish; and then nothing later may lose or repeat a row.
  void check_recovery(SimulatedDisk& crashed) {
    check_either(HistoryProcess(crashed).read());
    scenario.job(HistoryProcess(crashed));
    crashed.lose_power();
    const HistoryProcess process(crashed);
    const Ids found = process.read();
    process.merge();
    process.verify();
    if (found != scenario.after || process.read() != scenario.after) {
      throw std::logic_error("wrong rows after running again");
    }
    const auto listed = storage::update_locations_table(process.root, HistoryProcess::table());
    std::ptrdiff_t files = 0;
    for (const storage::ListedPartition& partition : listed) {
      files += std::ssize(partition.files);
    }
    const auto count = [&](const char* folder) {
      return std::ranges::count(crashed.files(folder), ".parquet", &io::Path::extension);
    };
    if (count("/data/historical") != files || count("/data/merging") != 0) {
      throw std::logic_error("files were left behind");
    }
  }

  Scenario scenario;
  SimulatedDisk disk;
  Ids before;
};

} // namespace

TEST_CASE("a job that dies at any step shows each row once, and finishes when run again") {
  Trial trial(GENERATE(from_range(scenarios())));
  INFO(trial.scenario.name);
  std::mutex mutex;
  std::vector<std::pair<SimulatedDisk, io::Path>> crashes;
  std::size_t ingestion_steps = 0;
  HistoryProcess job(trial.disk);
  job.process.before_each([&](Operation operation, const io::Path& path) {
    const std::scoped_lock lock(mutex);
    // Ingestion has a harness of its own, so a sample of its steps will do here.
    const bool is_ingestion =
        path.native().starts_with("/data/intraday") || path.native().starts_with("/data/locks");
    if (changes_disk(operation) && (!is_ingestion || ++ingestion_steps % 4 == 0)) {
      crashes.emplace_back(trial.disk.snapshot(crashes.size()), path);
    }
  });
  trial.scenario.job(job);
  job.process.before_each({});
  REQUIRE(job.read() == trial.scenario.after);
  REQUIRE(crashes.size() > 3);

  for (std::size_t step = 0; step < crashes.size(); ++step) {
    auto& [killed, path] = crashes[step];
    INFO("step " << step << " at " << path);
    SimulatedDisk powerless = killed.snapshot(step);
    powerless.lose_power();
    REQUIRE_NOTHROW(trial.check_recovery(powerless));
    REQUIRE_NOTHROW(trial.check_recovery(killed));
  }
}

TEST_CASE("a job whose disk fills or fails midway loses nothing") {
  Trial trial(GENERATE(from_range(scenarios())));
  INFO(trial.scenario.name);
  for (std::uint64_t nth = 1;; nth += 3) {
    INFO("change " << nth);
    SimulatedDisk disk = trial.disk.snapshot(nth);
    bool has_finished = false;
    {
      HistoryProcess job(disk);
      job.process.inject({.kind = nth % 2 == 0 ? FaultKind::no_space : FaultKind::io_error,
                          .nth = nth,
                          .only = [](Operation operation, const io::Path& path) {
                            return operation > Operation::remove &&
                                   !path.native().starts_with("/data/intraday");
                          }});
      try {
        trial.scenario.job(job);
        has_finished = true;
      } catch (const Error&) { // the recovery below is the check
      }
      if (!job.process.was_struck()) {
        REQUIRE((has_finished && nth > 1));
        break;
      }
    }
    REQUIRE((!has_finished || HistoryProcess(disk).read() == trial.scenario.after));
    REQUIRE_NOTHROW(trial.check_recovery(disk));
  }
}

TEST_CASE(
    "a reader that is overtaken at any step by a job, a re-merge and a purge sees each row once") {
  Trial trial(GENERATE(from_range(scenarios())));
  INFO(trial.scenario.name);
  for (std::uint64_t nth = 0, steps = 1; nth < steps; ++nth) {
    INFO("step " << nth);
    const SimulatedDisk disk = trial.disk.snapshot(nth);
    HistoryProcess reader(disk);
    steps = 0;
    reader.process.before_each([&](Operation, const io::Path&) {
      if (steps++ == nth) {
        const HistoryProcess job(disk);
        trial.scenario.job(job);
        job.merge(MergeMode::rewrite);
        job.purge();
      }
    });
    REQUIRE_NOTHROW(trial.check_either(reader.read()));
  }
}

TEST_CASE("retired files stay for their reader and go after it") {
  SimulatedDisk disk;
  HistoryProcess::deploy(disk);
  const HistoryProcess process(disk);
  age(process);
  const auto retired = [&] {
    return std::ranges::count(disk.files("/data/merging"), ".parquet", &io::Path::extension);
  };
  std::optional<storage::TableSnapshot> early(std::in_place, process.root, HistoryProcess::table());
  const auto files = std::ssize(early->open({first_day}).files);
  process.merge(MergeMode::fold);
  CHECK(retired() == files);

  const storage::TableSnapshot later(process.root, HistoryProcess::table());
  early.reset();
  process.merge();
  CHECK(retired() == 0);
}

TEST_CASE("opening one day looks at no other") {
  SimulatedDisk disk;
  HistoryProcess::deploy(disk);
  age(HistoryProcess(disk));
  HistoryProcess reader(disk);
  std::vector<io::Path> touched;
  reader.process.before_each([&](Operation, const io::Path& path) { touched.push_back(path); });
  storage::TableSnapshot(reader.root, HistoryProcess::table()).open({first_day});
  CHECK(std::ranges::none_of(touched, [](const io::Path& path) {
    return path.native().contains(second_day) ||
           path.native().contains(storage::locations_table_name);
  }));
}

TEST_CASE("history with other contents than intraday fails verification and is not purged") {
  const auto merged_disk = [](std::int64_t first_id) {
    SimulatedDisk disk;
    HistoryProcess::deploy(disk);
    const HistoryProcess process(disk);
    process.append("a", first_id, {first_day});
    process.merge();
    return disk;
  };
  // The files of other rows, under a manifest that vouches for them.
  const SimulatedDisk disk = merged_disk(100);
  const HistoryProcess process(disk);
  const HistoryProcess other(merged_disk(300));
  const io::Path directory =
      storage::partition_directory(process.root, HistoryProcess::table(), {first_day});
  storage::Manifest manifest = storage::read_manifest(other.root.fs(), directory);
  manifest.sources = storage::read_manifest(process.root.fs(), directory).sources;
  io::remove_tree(process.root.fs(), directory);
  io::make_directories(process.root.fs(), directory);
  for (const storage::HistoryFile& file : manifest.files) {
    io::replace_file(process.root.fs(), directory / file.name,
                     *io::read_file(other.root.fs(), directory / file.name, 1 << 20));
  }
  io::replace_file(process.root.fs(), directory / storage::manifest_name,
                   storage::encode_manifest(manifest));

  const merge::JobReport report =
      merge::purge_table(process.root, HistoryProcess::table(), {}, {}, {});
  REQUIRE(report.problems.size() == 1);
  CHECK(report.problems[0].text.contains("the contents of 10 rows have checksum"));
  CHECK(storage::TableSnapshot(process.root, HistoryProcess::table())
            .open({first_day})
            .sources[0]
            .state.first_row == 0);
}

} // namespace tailrace::testing
