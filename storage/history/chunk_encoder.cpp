#include "tailrace/storage/history/chunk_encoder.hpp"

#include <arrow/io/memory.h>
#include <parquet/column_page.h>
#include <parquet/column_writer.h>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/io/checksum.hpp"
#include "tailrace/storage/history/parquet_terms.hpp"
#include "tailrace/storage/history/zstd_pages.hpp"

namespace tailrace::storage {
namespace {

using binlog::ColumnView;

/// Larger pages compress better, but a page is the least that a reader has to decompress.
constexpr std::size_t page_levels = 160 << 10;
constexpr std::size_t page_text_bytes = 1 << 20;
/// A sample is a few stretches, since the first group of a row group may be unlike the others.
constexpr std::size_t sample_stretches = 4;
constexpr std::size_t stretch_values = 1024;

std::shared_ptr<arrow::Buffer> borrow(std::string_view bytes) {
  return std::make_shared<arrow::Buffer>(bytes);
}

/// Parquet's repetition and definition levels. Only arrays need them listed: for other columns
/// the validity bits are the definition levels.
struct Levels {
  std::size_t count = 0;
  ColumnView rows;
  std::vector<std::uint32_t> repetitions;
  std::vector<std::uint32_t> definitions;

  /// Returns the rows that hold the values: the column, or its elements.
  ColumnView load(const ColumnView& column, std::optional<binlog::ColumnBuffer>& elements) {
    repetitions.clear();
    definitions.clear();
    rows = column;
    if (!column.type.is_array) {
      count = column.rows;
      return column;
    }
    elements.emplace(column.type.element());
    for (std::size_t row = 0; row < column.rows; ++row) {
      const ColumnView array = column.is_null(row) ? ColumnView{} : column.array_at(row);
      if (array.rows == 0) {
        repetitions.push_back(0);
        definitions.push_back(column.is_null(row) ? null_array : empty_array);
      }
      for (std::size_t i = 0; i < array.rows; ++i) {
        repetitions.push_back(i == 0 ? 0 : 1);
        definitions.push_back(array.is_null(i) ? null_element : present_element);
      }
      elements->append(array);
    }
    count = definitions.size();
    return elements->view();
  }

  std::size_t values_in(std::size_t first, std::size_t end) const {
    if (rows.type.is_array) {
      return static_cast<std::size_t>(
          std::count(definitions.data() + first, definitions.data() + end, present_element));
    }
    return count_values(rows.slice(first, end - first));
  }

  void encode(std::size_t first, std::size_t end, io::ByteBuffer& out) const {
    const auto with_length = [&](auto put) {
      const std::size_t start = out.size() + sizeof(std::uint32_t);
      out.put(std::uint32_t{0});
      put();
      io::store(out.data() + start - sizeof(std::uint32_t),
                static_cast<std::uint32_t>(out.size() - start));
    };
    const auto put_listed = [&](std::span<const std::uint32_t> levels, std::uint32_t max) {
      const unsigned width = packed_width(max, Packing::tight);
      with_length([&] { encode_hybrid(levels.subspan(first, end - first), width, out); });
    };
    if (rows.type.is_array) {
      put_listed(repetitions, 1);
      put_listed(definitions, present_element);
    } else {
      with_length([&] { encode_validity(rows.slice(first, end - first), out); });
    }
  }
};

} // namespace

struct ChunkEncoder::State {
  std::shared_ptr<arrow::io::BufferOutputStream> sink = parquet::CreateOutputStream();
  /// It frames pages and is never closed, so it needs no metadata to report to.
  std::unique_ptr<parquet::PageWriter> pages;
  std::shared_ptr<arrow::ResizableBuffer> compressed = parquet::AllocateBuffer();
  Levels levels;
  LeafValues values;
  io::ByteBuffer page;
  std::optional<ZstdPages> zstd;
  Effort effort = Effort::quick;

  std::string_view compress(std::string_view bytes) {
    if (zstd) {
      return zstd->compress(bytes, effort);
    }
    if (!pages->has_compressor()) {
      return bytes;
    }
    pages->Compress(arrow::Buffer(bytes), compressed.get());
    return std::string_view(*compressed);
  }

  /// Encodes some of the values into `page`, and returns how many.
  std::size_t sample(Method method) {
    const std::size_t step =
        std::max(stretch_values, (values.size() + sample_stretches - 1) / sample_stretches);
    std::size_t sampled = 0;
    page.clear();
    for (std::size_t first = 0; first < values.size(); first += step) {
      const std::size_t count = std::min(stretch_values, values.size() - first);
      values.encode(method, first, count, page);
      sampled += count;
    }
    return sampled;
  }

  /// The compressed size of all values, going by a sample.
  double estimate_bytes(Method method) {
    const std::size_t sampled = sample(method);
    return static_cast<double>(compress(page.view()).size() * values.size()) /
           static_cast<double>(sampled);
  }

  double estimate_dictionary_bytes() {
    const std::string_view sample = values.dictionary().substr(0, 8 * stretch_values);
    return static_cast<double>(compress(sample).size() * values.dictionary().size()) /
           static_cast<double>(sample.size());
  }

  Method choose_method() {
    constexpr double worthwhile_share = 0.97;
    Method best = values.methods().front();
    if (values.methods().size() == 1) {
      return best;
    }
    const double dictionary_bytes = values.dictionary_size() > 0 ? estimate_dictionary_bytes() : 0;
    double best_bytes = std::numeric_limits<double>::infinity();
    for (const Method method : values.methods()) {
      const double bytes = estimate_bytes(method) +
                           (method.encoding == ValueEncoding::dictionary ? dictionary_bytes : 0);
      if (bytes < best_bytes * worthwhile_share) {
        best = method;
        best_bytes = bytes;
      }
    }
    return best;
  }

  /// More effort where a sample gains by it, as real prices and times do and random ones do not.
  void choose_effort(Method method) {
    if (method.encoding == ValueEncoding::delta_lengths) {
      effort = Effort::text;
    } else if (zstd && values.size() > 0) {
      sample(method);
      auto least_bytes = static_cast<double>(compress(page.view()).size());
      if (least_bytes >= static_cast<double>(page.size())) {
        return;
      }
      for (const auto& [next, worthwhile_share] :
           {std::pair(Effort::numbers, 0.99), std::pair(Effort::thorough, 0.97)}) {
        const Effort before = std::exchange(effort, next);
        const auto bytes = static_cast<double>(compress(page.view()).size());
        if (bytes < least_bytes * worthwhile_share) {
          least_bytes = bytes;
        } else {
          effort = before;
        }
      }
    }
  }

  /// A page holds whole rows, and little text.
  std::size_t page_end(std::size_t first, std::size_t first_value) const {
    std::size_t count = std::min(page_levels, levels.count - first);
    while (count > 1 && values.text_bytes(first_value + levels.values_in(first, first + count)) -
                                values.text_bytes(first_value) >
                            page_text_bytes) {
      count /= 2;
    }
    std::size_t end = first + count;
    while (end < levels.repetitions.size() && levels.repetitions[end] != 0) {
      ++end;
    }
    return end;
  }

  void write_data_pages(Method method, EncodedChunk& chunk) {
    for (std::size_t first = 0, first_value = 0; first < levels.count; ++chunk.data_pages) {
      const std::size_t end = page_end(first, first_value);
      const std::size_t count = levels.values_in(first, end);
      page.clear();
      levels.encode(first, end, page);
      values.encode(method, first_value, count, page);
      chunk.uncompressed_bytes += static_cast<std::uint64_t>(pages->WriteDataPage(
          parquet::DataPageV1(borrow(compress(page.view())), static_cast<std::int32_t>(end - first),
                              to_parquet(method.encoding), parquet::Encoding::RLE,
                              parquet::Encoding::RLE, static_cast<std::int64_t>(page.size()))));
      first = end;
      first_value += count;
    }
  }
};

ChunkEncoder::ChunkEncoder(schema::Codec codec) : state_(std::make_unique<State>()) {
  state_->pages = parquet::PageWriter::Open(state_->sink, to_parquet(codec), nullptr);
  if (codec == schema::Codec::zstd) {
    state_->zstd.emplace();
  }
}

ChunkEncoder::ChunkEncoder(ChunkEncoder&&) noexcept = default;
ChunkEncoder::~ChunkEncoder() = default;

EncodedChunk ChunkEncoder::encode(const ColumnView& column) {
  State& state = *state_;
  std::optional<binlog::ColumnBuffer> elements;
  state.values.load(state.levels.load(column, elements));
  state.effort = Effort::quick;
  const Method method = state.choose_method();
  state.choose_effort(method);

  EncodedChunk chunk{.levels = state.levels.count, .encoding = method.encoding};
  PARQUET_THROW_NOT_OK(state.sink->Reset());
  if (method.encoding == ValueEncoding::dictionary) {
    chunk.uncompressed_bytes =
        static_cast<std::uint64_t>(state.pages->WriteDictionaryPage(parquet::DictionaryPage(
            borrow(state.values.dictionary()),
            static_cast<std::int32_t>(state.values.dictionary_size()), parquet::Encoding::PLAIN)));
    chunk.dictionary_bytes = static_cast<std::size_t>(state.sink->Tell().ValueOrDie());
  }
  state.write_data_pages(method, chunk);
  PARQUET_ASSIGN_OR_THROW(const auto bytes, state.sink->Finish());
  chunk.bytes = std::string_view(*bytes);
  chunk.summary = {bounds_of(column), io::checksum(chunk.bytes)};
  chunk.statistics = statistics_of(column, chunk.summary.bounds);
  chunk.statistics.nulls = state.levels.count - state.values.size();
  return chunk;
}

} // namespace tailrace::storage
