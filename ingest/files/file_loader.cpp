#include "tailrace/ingest/files/file_loader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ranges>

#include "tailrace/ingest/files/batch_reader.hpp"
#include "tailrace/ingest/files/cell_text.hpp"
#include "tailrace/ingest/files/row_builder.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::ingest {
namespace {

constexpr std::size_t max_notes = 20;

std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t most = 8;
  return fmt::format(
      "{}{}", fmt::join(names | std::views::take(most) | std::views::transform(in_quotes), ", "),
      names.size() > most ? fmt::format(" and {} more", names.size() - most) : "");
}

std::string_view import_source_type(FileFormat format) {
  return format == FileFormat::csv ? "CSV" : format == FileFormat::json ? "JSON" : "";
}

} // namespace

FileLoader::FileLoader(BatchEncoder& encoder, const ReadOptions& options, std::uint64_t total_bytes)
    : encoder_(&encoder), options_(&options), parser_(options, encoder.table().time_zone),
      total_bytes_(total_bytes) {}

void FileLoader::load(InputFile& file, std::uint64_t size_bytes,
                      const std::optional<binlog::Partition>& partition,
                      const std::function<void()>& on_pause) {
  InputStream input(file);
  const FileFormat format = detect_format(input, *options_);
  if (input.ahead().empty() && (file.is_pipe() || format == FileFormat::json)) {
    return;
  }
  const ColumnMap columns(encoder_->table(), *options_, import_source_type(format));
  const auto reader = open_reader(format, input, *options_, &columns);
  CellParser parser = parser_;
  if (reader->has_utc_times() && !options_->time_zone) {
    parser.set_zone("UTC");
  }
  const RowBuilder builder(encoder_->table(), columns, parser);

  const auto report_progress = [&] {
    const auto share = reader->share_read();
    const auto done = share ? static_cast<std::uint64_t>(*share * static_cast<double>(size_bytes))
                            : file.bytes_read();
    const std::scoped_lock lock(telling_);
    options_->on_progress(done_bytes_ + std::min(done, size_bytes), total_bytes_);
  };
  read_in_parallel(*reader, [&](Chunk chunk) -> std::move_only_function<void()> {
    SourceBatches batches = chunk.parse();
    std::deque<BuiltRows> built;
    for (const auto& batch : batches) {
      const ColumnMap::Match match = columns.match(batch->names(), batch->origin());
      check_columns(*batch, match, format == FileFormat::json);
      built.push_back(builder.build(*batch, match, partition));
    }
    return [&, batches = std::move(batches), built = std::move(built), pauses = chunk.pauses] {
      for (const BuiltRows& each : built) {
        encoder_->add(each.rows, partition, binlog::Transaction::more);
      }
      encoder_->writer().flush();
      if (pauses && on_pause) {
        on_pause();
      }
      if (options_->on_progress && total_bytes_ > 0) {
        report_progress();
      }
    };
  });
  done_bytes_ += size_bytes;
}

// Either alone loses nothing that the table has a place for. Together, they may be one column under
// two names.
void FileLoader::check_columns(const SourceBatch& batch, const ColumnMap::Match& match,
                               bool is_sparse) {
  const bool has_any =
      std::ranges::any_of(match.sources, [](auto found) { return found.has_value(); });
  if (!match.extra.empty() && !match.missing.empty() && (!options_->ignore_extra || !has_any)) {
    std::string example = "COLUMN=HEADER";
    for (const std::string& name : match.extra | std::views::take(8) | std::views::reverse) {
      const std::string like = schema::closest_name(name, match.missing);
      if (!like.empty() || (match.extra.size() == 1 && match.missing.size() == 1)) {
        example = in_quotes((like.empty() ? match.missing[0] : like) + "=" + name);
      }
    }
    throw Error(fmt::format("the table has no column {}, and nothing fills its {}",
                            listed(match.extra), listed(match.missing)),
                is_sparse ? batch.place(0) : batch.origin(),
                "pair them with --map " + example + ", or pass --ignore HEADER or --ignore-extra");
  }
  if (!match.extra.empty() && !options_->ignore_extra) {
    note(fmt::format("{}: leaving out {}, for which the table has no column", batch.origin(),
                     listed(match.extra)));
  }
  if (!match.missing.empty() && !is_sparse) {
    note(fmt::format("{}: nothing fills {}, so the rows have null there", batch.origin(),
                     listed(match.missing)));
  }
}

void FileLoader::note(const std::string& text) {
  const std::scoped_lock lock(telling_);
  if (options_->on_note && notes_.size() < max_notes && notes_.insert(text).second) {
    options_->on_note(text);
  }
}

} // namespace tailrace::ingest
