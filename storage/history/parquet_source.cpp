#include "tailrace/storage/history/parquet_source.hpp"

#include <arrow/io/memory.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>

#include <array>
#include <utility>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/storage/history/parquet_terms.hpp"

namespace tailrace::storage {
namespace {

using binlog::ColumnView;

/// Few enough that levels and values stay in the processor's nearest caches.
constexpr std::size_t batch_levels = 4096;

/// The memory behind a decoded column.
struct Decoded {
  ColumnView view;
  binlog::ValidityBuffer validity;
  io::ByteBuffer values;
  io::ByteBuffer offsets;
  io::ByteBuffer codes;
  /// Of an array's elements.
  std::vector<std::int16_t> definitions;
  std::vector<std::int16_t> repetitions;
};

/// Hands pages of deltas on as plain ones.
class DeltaExpander final : public parquet::PageReader {
public:
  DeltaExpander(std::unique_ptr<parquet::PageReader> pages, const parquet::ColumnDescriptor& column)
      : pages_(std::move(pages)), column_(&column) {}

  void set_max_page_header_size(std::uint32_t size) override {
    pages_->set_max_page_header_size(size);
  }

  std::shared_ptr<parquet::Page> NextPage() override {
    std::shared_ptr<parquet::Page> page = pages_->NextPage();
    const auto* data = page && page->type() == parquet::PageType::DATA_PAGE
                           ? static_cast<const parquet::DataPageV1*>(page.get())
                           : nullptr;
    if (data == nullptr || data->encoding() != parquet::Encoding::DELTA_BINARY_PACKED) {
      return page;
    }
    const std::string_view bytes(*data->buffer());
    io::ByteReader in(bytes);
    for (int levels = 0; levels <= column_->max_repetition_level(); ++levels) {
      in.text();
    }
    plain_.clear();
    plain_.append(bytes.substr(0, bytes.size() - in.rest().size()));
    const auto decode = column_->physical_type() == parquet::Type::INT32
                            ? decode_deltas<std::uint32_t>
                            : decode_deltas<std::uint64_t>;
    decode(in.rest(), static_cast<std::size_t>(data->num_values()), plain_);
    return std::make_shared<parquet::DataPageV1>(std::make_shared<arrow::Buffer>(plain_.view()),
                                                 data->num_values(), parquet::Encoding::PLAIN,
                                                 parquet::Encoding::RLE, parquet::Encoding::RLE,
                                                 std::ssize(plain_));
  }

private:
  std::unique_ptr<parquet::PageReader> pages_;
  const parquet::ColumnDescriptor* column_;
  io::ByteBuffer plain_;
};

/// Reads levels as rows: one that is below the greatest is a null.
class LeafReader {
public:
  LeafReader(parquet::ColumnReader& reader, Decoded& out, std::size_t skipped, std::size_t rows)
      : reader_(&reader), out_(&out), skipped_(skipped), rows_(rows) {}

  /// `convert` turns what Parquet stores into our type.
  template <class Stored, class T, class Convert> void read_fixed(Convert convert) {
    using Value = Stored::c_type;
    out_->values.resize(rows_ * sizeof(T));
    T* target = out_->values.as<T>();
    std::array<Value, batch_levels> batch;
    each_batch<Stored>([&](std::size_t row, std::size_t wanted) {
      if constexpr (std::is_same_v<Value, T>) {
        read_values<Stored>(wanted, target + row);
      } else {
        read_values<Stored>(wanted, batch.data());
        std::transform(batch.data(), batch.data() + values_, target + row, convert);
      }
      spread(target + row);
    });
  }

  void read_codes() {
    out_->codes.resize(rows_ * sizeof(std::int32_t));
    auto* codes = out_->codes.as<std::int32_t>();
    out_->offsets.put(std::uint32_t{0});
    each_batch<parquet::ByteArrayType>([&](std::size_t row, std::size_t wanted) {
      const parquet::ByteArray* entries = nullptr;
      std::int32_t size = 0;
      levels_ = static_cast<std::size_t>(typed<parquet::ByteArrayType>().ReadBatchWithDictionary(
          static_cast<std::int64_t>(wanted), definitions_.data(), repetitions_.data(), codes + row,
          &values_, &entries, &size));
      spread(codes + row);
      for (; std::cmp_less(out_->view.dictionary_size, size); ++out_->view.dictionary_size) {
        add_entry(entries[out_->view.dictionary_size]);
      }
    });
    out_->view.codes = out_->codes.data();
    out_->view.code_bytes = sizeof(std::int32_t);
  }

  void read_text(std::size_t expected_bytes) {
    out_->values.resize(expected_bytes);
    out_->values.clear();
    out_->offsets.put(std::uint32_t{0});
    std::array<parquet::ByteArray, batch_levels> batch;
    each_batch<parquet::ByteArrayType>([&](std::size_t, std::size_t wanted) {
      read_values<parquet::ByteArrayType>(wanted, batch.data());
      auto end = static_cast<std::uint32_t>(out_->values.size());
      if (values_ > 0) { // they follow one another in their page
        const parquet::ByteArray& last = batch[static_cast<std::size_t>(values_) - 1];
        out_->values.append({reinterpret_cast<const char*>(batch[0].ptr),
                             reinterpret_cast<const char*>(last.ptr + last.len)});
      }
      spread(batch.data());
      std::for_each_n(batch.begin(), levels_,
                      [&](const parquet::ByteArray& text) { out_->offsets.put(end += text.len); });
      if (end != out_->values.size()) {
        throw parquet::ParquetException("a page of text has an unknown layout");
      }
    });
  }

private:
  template <class Stored> parquet::TypedColumnReader<Stored>& typed() {
    if (reader_->type() != Stored::type_num) {
      throw parquet::ParquetException("a column has another type than expected");
    }
    return *static_cast<parquet::TypedColumnReader<Stored>*>(reader_);
  }

  template <class Stored> void read_values(std::size_t wanted, Stored::c_type* values) {
    levels_ = static_cast<std::size_t>(
        typed<Stored>().ReadBatch(static_cast<std::int64_t>(wanted), definitions_.data(),
                                  repetitions_.data(), values, &values_));
  }

  template <class Stored, class Read> void each_batch(Read read) {
    typed<Stored>().Skip(static_cast<std::int64_t>(skipped_));
    for (std::size_t row = 0; row < rows_; row += levels_) {
      read(row, std::min(batch_levels, rows_ - row));
      note_levels(row);
    }
  }

  void note_levels(std::size_t row) {
    if (levels_ == 0) {
      throw parquet::ParquetException("a column ends early");
    }
    if (std::cmp_not_equal(values_, levels_)) {
      std::array<std::uint8_t, batch_levels / 8> bits{};
      for (std::size_t i = 0; i < levels_; i += 4) {
        // Four levels at once: the greatest is 1 or 3, and one product brings their flags together.
        const auto four = io::load<std::uint64_t>(&definitions_[i]);
        const std::uint64_t flags =
            four & (four >> (present_ == 1 ? 0U : 1U)) & 0x0001'0001'0001'0001U;
        bits[i / 8] |=
            static_cast<std::uint8_t>(((flags * 0x0001'0002'0004'0008U) >> 48U) << (i % 8));
      }
      out_->validity.set_nulls(row, {.rows = levels_, .validity = bits.data()});
    }
    if (present_ == present_element) {
      out_->definitions.append_range(std::span(definitions_).first(levels_));
      out_->repetitions.append_range(std::span(repetitions_).first(levels_));
    }
  }

  /// Moves the batch's values to their rows. A null is left with no text, or with some number that
  /// is zero or another row's.
  template <class T> void spread(T* values) const {
    auto left = static_cast<std::size_t>(values_);
    if (left < levels_) {
      values[left] = T{};
    }
    const std::int16_t present = present_;
    for (std::size_t row = levels_; row > left; --row) {
      const unsigned count = definitions_[row - 1] == present ? 1 : 0;
      left -= count;
      values[row - 1] = values[left];
      if constexpr (std::is_same_v<T, parquet::ByteArray>) {
        values[row - 1].len *= count;
      }
    }
  }

  void add_entry(const parquet::ByteArray& text) {
    out_->values.append(std::string_view(text));
    out_->offsets.put(static_cast<std::uint32_t>(out_->values.size()));
  }

  parquet::ColumnReader* reader_;
  Decoded* out_;
  std::size_t skipped_;
  std::size_t rows_;
  std::int16_t present_ = reader_->descr()->max_definition_level();
  std::size_t levels_ = 0;
  std::int64_t values_ = 0;
  std::array<std::int16_t, batch_levels> definitions_{};
  std::array<std::int16_t, batch_levels> repetitions_{};
};

template <class T> void read_numbers(LeafReader& reader, Physical physical) {
  const auto cast = [](auto value) { return static_cast<T>(value); };
  if constexpr (std::is_same_v<T, std::uint8_t>) {
    reader.read_fixed<parquet::BooleanType, T>(cast);
  } else if constexpr (std::is_floating_point_v<T>) {
    reader
        .read_fixed<std::conditional_t<sizeof(T) == 4, parquet::FloatType, parquet::DoubleType>, T>(
            cast);
  } else if constexpr (sizeof(T) <= 4) {
    reader.read_fixed<parquet::Int32Type, T>(cast);
  } else if (physical == Physical::int64) {
    reader.read_fixed<parquet::Int64Type, T>(cast);
  } else {
    reader.read_fixed<parquet::FLBAType, T>([](parquet::FLBA value) {
      return static_cast<T>(swap_bytes(io::load<binlog::Int128>(value.ptr)));
    });
  }
}

MappedColumn assemble_arrays(const Decoded& leaf, binlog::Type type, RowRange range) {
  const auto arrays = std::make_shared<binlog::ColumnBuffer>(type);
  const std::size_t levels = leaf.definitions.size();
  for (std::size_t first = 0, row = 0; first < levels && arrays->rows() < range.count; ++row) {
    std::size_t end = first + 1;
    while (end < levels && leaf.repetitions[end] != 0) {
      ++end;
    }
    if (row >= range.first && leaf.definitions[first] == null_array) {
      arrays->push_null();
    } else if (row >= range.first) {
      arrays->elements().append(
          leaf.view.slice(first, leaf.definitions[first] == empty_array ? 0 : end - first));
      arrays->end_array();
    }
    first = end;
  }
  return {arrays->view(), arrays};
}

} // namespace

std::string_view parquet_footer(std::string_view file) {
  constexpr std::size_t trailer_bytes = 8;
  if (file.size() < trailer_bytes || !file.ends_with("PAR1")) {
    return {};
  }
  const std::size_t size =
      trailer_bytes + io::load<std::uint32_t>(&file[file.size() - trailer_bytes]);
  return size <= file.size() ? file.substr(file.size() - size) : std::string_view();
}

struct ParquetSource::State {
  io::Mapping mapping;
  io::Path path;
  std::shared_ptr<parquet::FileMetaData> metadata;

  template <class Action> auto naming_file(Action action) const {
    try {
      return action();
    } catch (const parquet::ParquetException& error) {
      throw Error(std::string("cannot decode it as Parquet: ") + error.what(), path.string());
    } catch (const Error& error) {
      throw Error(error.cause(), path.string());
    }
  }

  std::string_view bytes_of(const parquet::ColumnChunkMetaData& chunk) const {
    const auto start = static_cast<std::size_t>(
        chunk.has_dictionary_page() ? chunk.dictionary_page_offset() : chunk.data_page_offset());
    return mapping.bytes().substr(std::min(start, mapping.size),
                                  static_cast<std::size_t>(chunk.total_compressed_size()));
  }

  std::shared_ptr<Decoded> read_leaf(const parquet::ColumnChunkMetaData& chunk, int column,
                                     binlog::Type type, RowRange range) const {
    auto pages = parquet::PageReader::Open(
        std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(bytes_of(chunk))),
        chunk.num_values(), chunk.compression(), parquet::default_reader_properties());
    std::size_t skipped = range.first;
    bool has_started = false;
    pages->set_data_page_filter([&](const parquet::DataPageStats& page) {
      has_started = has_started || std::cmp_less(skipped, page.num_values);
      skipped -= has_started ? 0 : static_cast<std::size_t>(page.num_values);
      return !has_started;
    });
    const parquet::ColumnDescriptor* descriptor = metadata->schema()->Column(column);
    const auto reader = parquet::ColumnReader::Make(
        descriptor, std::make_unique<DeltaExpander>(std::move(pages), *descriptor));
    reader->HasNext(); // passes over the pages before the range

    auto out = std::make_shared<Decoded>();
    LeafReader leaf(*reader, *out, skipped, range.count);
    binlog::visit(type.scalar, [&]<class T>(T) {
      if constexpr (!binlog::is_text_v<T>) {
        read_numbers<T>(leaf, physical_type(type));
      } else if (chunk.has_dictionary_page()) {
        leaf.read_codes();
      } else {
        leaf.read_text(
            static_cast<std::size_t>(chunk.total_uncompressed_size() / chunk.num_values() + 1) *
            range.count);
      }
    });
    out->view.type = type;
    out->view.rows = range.count;
    out->view.validity = out->validity.bits(range.count);
    out->view.values = out->values.empty() ? "" : out->values.data();
    out->view.offsets = out->offsets.as<std::uint32_t>();
    return out;
  }
};

ParquetSource::ParquetSource(io::Mapping mapping, io::Path path)
    : state_(std::make_unique<State>(std::move(mapping), std::move(path))) {
  const std::string_view footer = parquet_footer(state_->mapping.bytes());
  auto size = static_cast<std::uint32_t>(footer.size());
  state_->metadata =
      state_->naming_file([&] { return parquet::FileMetaData::Make(footer.data(), &size); });
}

ParquetSource::ParquetSource(ParquetSource&&) noexcept = default;
ParquetSource::~ParquetSource() = default;

std::string_view ParquetSource::chunk_bytes(std::size_t row_group, std::size_t column) const {
  return state_->naming_file([&] {
    return state_->bytes_of(*state_->metadata->RowGroup(static_cast<int>(row_group))
                                 ->ColumnChunk(static_cast<int>(column)));
  });
}

MappedColumn ParquetSource::read(std::size_t row_group, std::size_t column, binlog::Type type,
                                 RowRange range) const {
  return state_->naming_file([&]() -> MappedColumn {
    const auto group = state_->metadata->RowGroup(static_cast<int>(row_group));
    const auto rows = static_cast<std::size_t>(group->num_rows());
    if (range.first >= rows || range.count == 0) {
      return map_column(std::nullopt, 0, type);
    }
    range.count = std::min(range.count, rows - range.first);
    const auto chunk = group->ColumnChunk(static_cast<int>(column));
    if (type.is_array) {
      const RowRange levels{0, static_cast<std::size_t>(chunk->num_values())};
      return assemble_arrays(
          *state_->read_leaf(*chunk, static_cast<int>(column), type.element(), levels), type,
          range);
    }
    const auto decoded = state_->read_leaf(*chunk, static_cast<int>(column), type, range);
    return {decoded->view, decoded};
  });
}

} // namespace tailrace::storage
