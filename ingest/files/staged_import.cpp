#include "tailrace/ingest/files/staged_import.hpp"

#include <fmt/format.h>
#include <set>

#include "tailrace/ingest/files/staging.hpp"
#include "tailrace/ingest/requests.hpp"
#include "tailrace/io/locks.hpp"
#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::ingest {
namespace {

using binlog::Partition;

std::string tag_word(const ImportContents& contents) {
  return fmt::format("{:016x}", contents.hash);
}

/// What a location holds that no import has replaced.
struct Holdings {
  bool has_rows = false;
  std::set<std::string, std::less<>> tag_words;
};

Holdings read_holdings(const io::Root& root, const binlog::Location& location) {
  const bool is_side_fill = binlog::is_side_fill(location.source);
  if (!is_side_fill && storage::read_visible_state(root, location).end_row == 0) {
    return {};
  }
  std::map<std::string, storage::LocationState> states;
  std::map<std::string, std::uint64_t> replaced_below;
  for (const auto& other :
       storage::list_intraday_locations(root, location.table, location.partition)) {
    storage::LocationState state = storage::read_visible_state(root, other);
    for (const binlog::Replacement& replacement : state.replacements) {
      std::uint64_t& end = replaced_below[replacement.source];
      end = std::max(end, replacement.end_row);
    }
    if (other == location || (is_side_fill && binlog::is_side_fill(other.source))) {
      states.emplace(other.source, std::move(state));
    }
  }
  Holdings holdings{.has_rows = states[location.source].end_row > replaced_below[location.source]};
  for (const auto& [source, state] : states) {
    for (const storage::LedgerEntry& entry : state.ledger) {
      if (!entry.is_skipped && entry.first_row >= replaced_below[source]) {
        for (const std::string_view word : binlog::split(entry.tag, ' ')) {
          holdings.tag_words.emplace(word);
        }
      }
    }
  }
  return holdings;
}

} // namespace

void check_source_name(const std::string& source) {
  if (source.empty() || binlog::is_side_fill(source)) {
    throw Error(source.empty() ? "the source name is empty"
                               : "source names that start with ~ are kept for side-fills",
                "--source", "choose another name");
  }
}

std::uint64_t WriteReport::total_rows() const {
  std::uint64_t total = 0;
  for (const auto& [partition, count] : rows) {
    total += count;
  }
  return total;
}

struct StagedImport::State {
  State(const io::Root& data_root, const schema::Table& table, ImportOptions import_options,
        std::vector<ImportContents> import_contents)
      : root(data_root), options(std::move(import_options)), contents(std::move(import_contents)),
        staging(root),
        encoder(
            table,
            {.directory = staging.path(), .source = options.source, .file_system = &root.fs()},
            [this](const Partition& partition) { return marks_for(partition); },
            [this](const Partition& partition) { notice(partition); }) {}

  binlog::Location location(const Partition& partition) const {
    return {encoder.table().name, partition, options.source};
  }

  /// A header is written before later contents are read, so it names all that may still come.
  binlog::ImportMarks marks_for(const Partition& partition) const {
    binlog::ImportMarks marks;
    for (std::size_t i = current; i < contents.size(); ++i) {
      if (contents[i].partition.value_or(partition) == partition) {
        marks.tag += (marks.tag.empty() ? "" : " ") + tag_word(contents[i]);
      }
    }
    if (options.replacements) {
      marks.replacements = options.replacements(partition);
    }
    return marks;
  }

  /// Refuses early what `publish` would refuse anyway.
  void notice(const Partition& partition) {
    std::vector<std::size_t>& indexes = touched[partition];
    if (!indexes.empty() && indexes.back() == current) {
      return;
    }
    for (const std::size_t earlier : indexes) {
      if (!options.may_repeat && contents[earlier].hash == contents[current].hash) {
        throw Error("it has the same contents as " + contents[earlier].name, contents[current].name,
                    "pass --again to import both");
      }
    }
    indexes.push_back(current);
    if (indexes.size() == 1) {
      check(partition);
    }
  }

  void check(const Partition& partition) const {
    if (options.replacements || (options.may_append && options.may_repeat)) {
      return;
    }
    const Holdings holdings = read_holdings(root, location(partition));
    const bool is_occupied = holdings.has_rows && !options.may_append;
    for (const std::size_t index : touched.at(partition)) {
      if (!options.may_repeat && index < contents.size() &&
          holdings.tag_words.contains(tag_word(contents[index]))) {
        const bool is_side_fill = binlog::is_side_fill(options.source);
        throw Error(is_side_fill ? "the same contents were side-filled into " +
                                       binlog::partition_text(partition) + " already"
                                 : "the same contents were imported into " +
                                       location(partition).text() + " already",
                    contents[index].name,
                    fmt::format("pass {}--again to add the rows a second time",
                                is_occupied ? "--mode append " : ""));
      }
    }
    if (is_occupied) {
      throw Error(
          "the location has rows already", location(partition).text(),
          "pass --mode append to add to them, --mode replace to replace them, or another --source");
    }
  }

  /// Has the logs of our locations taken in, and returns what kept one of them from that.
  std::optional<Obstacle> take_in() const {
    Scope scope{.table = encoder.table().name};
    if (touched.size() == 1) {
      scope.partition = touched.begin()->first;
    }
    if (!binlog::is_side_fill(options.source)) {
      scope.source = options.source;
    }
    for (const Obstacle& obstacle : catch_up(root, scope).obstacles) {
      const Partition& partition = obstacle.location.partition;
      if (obstacle.location == location(partition) && touched.contains(partition)) {
        return obstacle;
      }
    }
    return std::nullopt;
  }

  void check_arrival(const io::Path& directory, const std::vector<binlog::LogHeader>& logs) const {
    const std::optional<Obstacle> obstacle = take_in();
    for (const binlog::LogHeader& log : logs) {
      const auto has_arrived = [&](const storage::LedgerEntry& entry) {
        return entry.log == log.id && !entry.is_skipped &&
               entry.to.rows == encoder.rows_added().at(log.location.partition);
      };
      if (std::ranges::none_of(storage::read_durable_state(root, log.location).ledger,
                               has_arrived)) {
        throw Error(fmt::format("the rows are safe in {}, but not queryable yet{}",
                                directory.string(), obstacle ? ": " + obstacle->cause : ""),
                    log.location.text(),
                    obstacle ? obstacle->remedy
                             : "see `tailrace status`; do not import them again");
      }
    }
  }

  std::vector<binlog::LogHeader> staged_logs() const {
    std::vector<binlog::LogHeader> logs;
    for (const io::DirectoryEntry& entry : root.fs().list(staging.path())) {
      const auto file = root.fs().open(staging.path() / entry.name, io::OpenMode::read);
      const auto opened = binlog::read_header(*file);
      if (!std::holds_alternative<binlog::OpenedLog>(opened)) {
        throw Error("the log does not read back as it was written", file->path().string());
      }
      logs.push_back(std::get<binlog::OpenedLog>(opened).header);
    }
    return logs;
  }

  io::Root root;
  ImportOptions options;
  std::vector<ImportContents> contents;
  std::size_t current = 0;
  /// Which of the contents had rows for each partition.
  std::map<Partition, std::vector<std::size_t>> touched;
  Staging staging;
  BatchEncoder encoder;
};

StagedImport::StagedImport(const io::Root& root, const schema::Table& table, ImportOptions options,
                           std::vector<ImportContents> contents)
    : state_(std::make_unique<State>(root, table, std::move(options), std::move(contents))) {}

StagedImport::~StagedImport() = default;

BatchEncoder& StagedImport::encoder() { return state_->encoder; }

void StagedImport::begin_contents(std::size_t index) {
  TAILRACE_ASSERT(index >= state_->current && index < state_->contents.size());
  state_->current = index;
}

WriteReport StagedImport::publish() {
  State& state = *state_;
  io::FileSystem& fs = state.root.fs();
  const std::string table = state.encoder.table().name.text();
  if (state.encoder.rows_added().empty()) {
    if (state.options.replacements) {
      throw Error("there are no rows to put in place of the old ones, which stay", table);
    }
    return {};
  }
  state.encoder.writer().commit();
  state.encoder.writer().close();
  io::remove_tree(fs, state.staging.path() / ".locks");
  fs.sync_directory(state.staging.path());
  const std::vector<binlog::LogHeader> logs = state.staged_logs();

  // Under the lock, what earlier imports have published is taken in first, even if they died. So
  // the checks see it, and imports reach a location in the order of their publishing.
  const io::Lock lock = io::Lock::take(state.root, "import." + table);
  if (const auto obstacle = state.take_in()) {
    throw Error("nothing was imported, as the location is held up: " + obstacle->cause,
                obstacle->location.text(), obstacle->remedy);
  }
  for (const auto& [partition, indexes] : state.touched) {
    state.check(partition);
  }
  const io::Path published = state.root.logs() / ("import-" + state.staging.id());
  fs.rename(state.staging.path(), published);
  io::sync_names(fs, state.root.logs(), 1);
  state.check_arrival(published, logs);
  return {state.encoder.rows_added()};
}

} // namespace tailrace::ingest
