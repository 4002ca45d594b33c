#include "tailrace/ingest/files/log_printing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ranges>

#include "tailrace/binlog/frame_decoder.hpp"
#include "tailrace/binlog/log_file.hpp"
#include "tailrace/ingest/files/value_text.hpp"

namespace tailrace::ingest {
namespace {

using binlog::FrameKind;

/// The frames of a log, to its present end.
class Frames {
public:
  Frames(io::FileSystem& fs, const io::Path& path)
      : path_(path), opened_(binlog::open_log(fs, path)),
        reader_(*opened_.file, opened_.log.header.id, opened_.log.start, buffer_) {}

  const binlog::LogHeader& header() const { return opened_.log.header; }
  binlog::FrameReader& reader() { return reader_; }

  std::optional<binlog::Frame> next() {
    const auto result = reader_.next();
    if (const auto* damage = std::get_if<binlog::Damaged>(&result)) {
      throw Error(damage->reason,
                  fmt::format("{}, offset {}", path_.string(), reader_.position().offset),
                  "see `tailrace log verify`");
    }
    const auto* frame = std::get_if<binlog::Frame>(&result);
    return frame != nullptr ? std::optional(*frame) : std::nullopt;
  }

private:
  io::Path path_;
  binlog::LogFile opened_;
  io::ByteBuffer buffer_;
  binlog::FrameReader reader_;
};

/// Reads to the frame that ends the open transaction, if the log has it yet.
std::optional<FrameKind> transaction_end(Frames& frames) {
  while (const auto frame = frames.next()) {
    if (frame->header.kind != FrameKind::more && frame->header.kind != FrameKind::synced) {
      return frame->header.kind;
    }
  }
  return std::nullopt;
}

std::string header_text(const std::string& path, const binlog::LogHeader& header) {
  const auto column_text = [](const binlog::LogColumn& column) {
    return fmt::format(R"({{"name":{},"type":"{}"}})", json_string(column.name),
                       type_name(column.type));
  };
  return fmt::format(
      R"({{"file":{},"id":"{}","table":{},"partition":[{}],"source":{},"sequence":{},"follows":{},)"
      R"("log_format":{},"columns":[{}]}})"
      "\n",
      json_string(path), header.id.text(), json_string(header.location.table.text()),
      fmt::join(header.location.partition | std::views::transform(json_string), ","),
      json_string(header.location.source), header.sequence,
      header.previous_id.is_none() ? "null" : json_string(header.previous_id.text()),
      header.layout.log_format,
      fmt::join(header.layout.columns | std::views::transform(column_text), ","));
}

std::string rows_text(const binlog::LogLayout& layout, std::span<const binlog::ColumnView> columns,
                      std::size_t rows, bool is_json) {
  std::vector<std::string> leads;
  for (const binlog::LogColumn& column : layout.columns) {
    leads.push_back((leads.empty() ? "" : ",") + (is_json ? json_string(column.name) + ":" : ""));
  }
  std::string text;
  for (std::size_t row = 0; row < rows; ++row) {
    text += is_json ? "{" : "";
    for (std::size_t i = 0; i < columns.size(); ++i) {
      text.append(leads[i]).append(
          (is_json ? json_text : csv_text)(columns[i], row, layout.columns[i].unit));
    }
    text += is_json ? "}\n" : "\n";
  }
  return text;
}

} // namespace

void print_logs(io::FileSystem& fs, const std::vector<std::string>& paths,
                const PrintOptions& options, const std::function<void(std::string_view)>& write) {
  std::string last_names;
  binlog::FrameDecoder decoder;
  for (const std::string& path : paths) {
    Frames frames(fs, path);
    const binlog::LogLayout& layout = frames.header().layout;
    if (options.format == "header") {
      write(header_text(path, frames.header()));
      continue;
    }
    const auto name = [](const binlog::LogColumn& column) { return csv_string(column.name); };
    const std::string names =
        fmt::format("{}\n", fmt::join(layout.columns | std::views::transform(name), ","));
    if (options.format == "csv" && names != std::exchange(last_names, names)) {
      write(names);
    }
    // A second reader goes ahead to see how each transaction ends, as a compressed log is slow to
    // go back in.
    Frames scout(fs, path);
    bool is_committed = true;
    while (const auto frame = frames.next()) {
      const binlog::LogPosition end = frames.reader().position();
      if (!options.uncommitted && end.offset > scout.reader().position().offset) {
        scout.reader().seek(end);
        const auto kind =
            frame->header.kind == FrameKind::more ? transaction_end(scout) : frame->header.kind;
        if (!kind) {
          break;
        }
        is_committed = kind == FrameKind::commit;
      }
      if (is_committed && frame->header.rows > 0) {
        write(rows_text(layout, decoder.decode(layout, *frame), frame->header.rows,
                        options.format == "json"));
      }
    }
  }
}

} // namespace tailrace::ingest
