#include "tailrace/ingest/files/batch_reader.hpp"

#include <atomic>
#include <mutex>

#include "tailrace/io/parallel.hpp"

namespace tailrace::ingest {
namespace {

/// Beyond this many, the one thread that writes is what takes the time.
constexpr std::size_t max_threads = 8;

} // namespace

FileFormat detect_format(InputStream& input, const ReadOptions& options) {
  if (options.format ? options.format == "parquet" : input.ahead().starts_with("PAR1\x15")) {
    return FileFormat::parquet;
  }
  input.read_as_text(options.encoding);
  do {
    const std::string_view lines = input.lines_ahead();
    std::size_t size = 0;
    for (auto line = input.line(); line <= options.skip_lines && size < lines.size(); ++line) {
      size += first_line_size(lines.substr(size));
    }
    input.drop(size);
  } while (input.line() <= options.skip_lines && input.read_more());
  const auto start = [&] {
    const std::string_view text = input.ahead();
    return text.substr(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  };
  while (start().empty() && input.read_more()) {
  }
  if (options.format) {
    return options.format == "json" ? FileFormat::json : FileFormat::csv;
  }
  if (input.name().ends_with(".jsonl") || input.name().ends_with(".ndjson")) {
    return FileFormat::json;
  }
  const std::size_t second = start().find_first_not_of(" \t\r\n", 1);
  const bool is_array =
      start().starts_with('[') && second != std::string_view::npos && start()[second] == '{';
  return start().starts_with('{') || is_array ? FileFormat::json : FileFormat::csv;
}

std::unique_ptr<BatchReader> open_reader(FileFormat format, InputStream& input,
                                         const ReadOptions& options, const ColumnMap* columns) {
  if (format == FileFormat::parquet) {
    return open_parquet(input);
  }
  return format == FileFormat::json ? open_json(input, options) : open_csv(input, options, columns);
}

void read_in_parallel(BatchReader& reader,
                      const std::function<std::move_only_function<void()>(Chunk)>& prepare) {
  std::mutex reading;
  std::uint32_t next_ticket = 0;
  std::atomic<std::uint32_t> turn = 0;
  std::atomic<bool> is_over = false;
  std::exception_ptr first_failure;

  const auto take_one = [&] {
    std::unique_lock lock(reading);
    if (is_over) {
      return;
    }
    const std::uint32_t ticket = next_ticket++;
    std::move_only_function<void()> finish;
    try {
      std::optional<Chunk> chunk = reader.next();
      is_over = is_over || !chunk;
      // After a pause the next read may wait for ever, so it must not start before a failure is
      // known.
      if (chunk && !chunk->pauses) {
        lock.unlock();
      }
      finish = chunk ? prepare(std::move(*chunk)) : nullptr;
    } catch (...) {
      is_over = true;
      finish = [failure = std::current_exception()] { std::rethrow_exception(failure); };
    }
    for (std::uint32_t now = turn; now != ticket; now = turn) {
      turn.wait(now);
    }
    try {
      if (finish && !first_failure) {
        finish();
      }
    } catch (...) {
      first_failure = std::current_exception();
      is_over = true;
    }
    ++turn;
    turn.notify_all();
  };
  const std::size_t threads = std::min(io::usable_cores(), max_threads);
  io::run_in_parallel(threads, threads, [&](std::size_t, std::size_t) {
    while (!is_over) {
      take_one();
    }
  });
  if (first_failure) {
    std::rethrow_exception(first_failure);
  }
}

} // namespace tailrace::ingest
