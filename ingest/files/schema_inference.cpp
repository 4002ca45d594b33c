#include "tailrace/ingest/files/schema_inference.hpp"

#include <cctype>
#include <filesystem>
#include <fmt/format.h>
#include <pugixml.hpp>
#include <sstream>

#include "tailrace/binlog/limits.hpp"
#include "tailrace/ingest/files/batch_reader.hpp"
#include "tailrace/ingest/files/cell_text.hpp"
#include "tailrace/ingest/files/column_map.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::ingest {
namespace {

using binlog::Scalar;
using binlog::Type;

/// Whether text that parses as a type is still better not taken as one.
bool looks_unlike(std::string_view text, Scalar scalar) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  const bool is_digits = digits.find_first_not_of("0123456789") == std::string_view::npos;
  const bool is_code =
      (is_digits && digits.size() > 1 && digits[0] == '0') || text.starts_with('+');
  return is_code || (scalar == Scalar::float64 && is_digits && digits.size() > 15) ||
         (scalar == Scalar::boolean && text.size() == 1);
}

struct Guess {
  std::string header;
  /// What all the values so far fit, the narrowest first. Unset until there is a value.
  std::optional<std::vector<Type>> types;
  bool has_nulls = false;
  /// An option that would have allowed a narrower type.
  std::string hint;
  std::string name;

  Type type() const { return types ? types->front() : Type{Scalar::string}; }
};

class Inference {
public:
  Inference(const ReadOptions& options, CellParser parser)
      : options_(options), parser_(std::move(parser)) {}

  void see(const SourceBatch& batch) {
    for (std::size_t column = 0; column < batch.names().size(); ++column) {
      const std::string& header = batch.names()[column];
      const auto is_header = [&](const std::string& name) {
        return loose_name(name) == loose_name(header);
      };
      if (!header.empty() && header != "_source" && header != "_seq" &&
          std::ranges::none_of(options_.ignore, is_header)) {
        narrow(guess_for(header, batch), batch, column);
      }
    }
  }

  std::vector<Guess> take() { return std::move(guesses_); }

private:
  Guess& guess_for(const std::string& header, const SourceBatch& batch) {
    const auto [entry, is_new] = positions_.try_emplace(header, guesses_.size());
    if (is_new && std::ranges::count(batch.names(), header) > 1) {
      throw Error("two columns are named " + in_quotes(header), batch.origin(),
                  "rename one of them");
    }
    if (positions_.size() > binlog::max_columns) {
      throw Error("the file has more than 4096 columns, the limit of a table", batch.origin());
    }
    return is_new ? guesses_.emplace_back(header) : guesses_[entry->second];
  }

  void narrow(Guess& guess, const SourceBatch& batch, std::size_t column) {
    const std::vector<Type> likely = batch.likely_types(column);
    binlog::ColumnBuffer scratch({Scalar::string});
    std::optional<binlog::ColumnView> texts;
    if (likely.size() > 1 && !likely.front().is_array) {
      try {
        texts = batch.read(column, parser_, scratch);
      } catch (const BadCell& bad) {
        throw Error(bad.cause(), batch.place(bad.row()), bad.remedy());
      }
      if (count_values(*texts) == 0) {
        guess.has_nulls = true;
        return;
      }
    }
    std::vector<Type>& types = guess.types ? *guess.types : guess.types.emplace(likely);
    std::erase_if(types, [&](Type type) {
      return !std::ranges::contains(likely, type) || !fits(guess, batch, column, type, texts);
    });
  }

  bool fits(Guess& guess, const SourceBatch& batch, std::size_t column, Type type,
            const std::optional<binlog::ColumnView>& texts) {
    if (type.is_text()) {
      return true;
    }
    binlog::ColumnBuffer scratch(type);
    try {
      const binlog::ColumnView values = batch.read(column, parser_, scratch);
      guess.has_nulls = guess.has_nulls || count_values(values) < values.rows;
      for (std::size_t row = 0; texts && row < values.rows; ++row) {
        if (!values.is_null(row) && looks_unlike(texts->at<std::string_view>(row), type.scalar)) {
          return false;
        }
      }
      return true;
    } catch (const BadCell& bad) {
      if (guess.hint.empty() && bad.remedy().contains("pass --") &&
          !bad.remedy().contains("--time-unit")) {
        guess.hint = fmt::format("{}: {}", batch.place(bad.row()), bad.what());
      }
      return false;
    }
  }

  const ReadOptions& options_;
  CellParser parser_;
  std::vector<Guess> guesses_;
  std::map<std::string, std::size_t> positions_;
};

/// `bid size ($)` becomes `bidSize`.
std::string identifier(std::string_view text, const std::string& fallback) {
  std::string name;
  bool starts_word = false;
  for (const unsigned char c : text) {
    const bool is_kept = std::isalnum(c) != 0 || (c == '_' && !name.empty());
    if (is_kept) {
      name += static_cast<char>(starts_word && !name.empty() ? std::toupper(c) : c);
    }
    starts_word = !is_kept;
  }
  return name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ? fallback + name
                                                                                : name;
}

bool is_taken(const std::vector<Guess>& guesses, const std::string& name) {
  return std::ranges::any_of(
      guesses, [&](const Guess& other) { return schema::same_name(other.name, name); });
}

std::string free_name(const std::vector<Guess>& guesses, const std::string& wanted) {
  std::string name = wanted;
  for (int number = 2; is_taken(guesses, name); ++number) {
    name = wanted + std::to_string(number);
  }
  return name;
}

pugi::xml_node add_column(pugi::xml_node table, const std::string& name, Type type) {
  pugi::xml_node column = table.append_child("Column");
  column.append_attribute("name") = name;
  if (type.scalar != Scalar::decimal) {
    column.append_attribute("dataType") = type_name(type);
    return column;
  }
  column.append_attribute("dataType") = type.is_array ? "BigDecimal[]" : "BigDecimal";
  column.append_attribute("precision") = int{type.precision};
  column.append_attribute("scale") = int{type.scale};
  return column;
}

void add_columns(pugi::xml_node table, const std::vector<Guess>& guesses) {
  const auto is_whole = [](const Guess& guess, Scalar scalar) {
    return guess.type() == Type{scalar} && !guess.has_nulls;
  };
  const auto date = std::ranges::find_if(guesses, [&](const Guess& guess) {
    return schema::same_name(guess.name, "Date") && is_whole(guess, Scalar::date) &&
           guesses.size() > 1;
  });
  const auto time = std::ranges::find_if(
      guesses, [&](const Guess& guess) { return is_whole(guess, Scalar::timestamp); });
  const bool is_partitioned = date != guesses.end() || time != guesses.end();
  table.append_attribute("storageType") =
      is_partitioned ? "NestedPartitionedOnDisk" : "SplayedOnDisk";
  if (time != guesses.end()) {
    table.append_attribute("timeColumn") = time->name;
  }
  if (is_partitioned && date == guesses.end()) {
    const std::string name = free_name(guesses, is_taken(guesses, "Date") ? "Day" : "Date");
    add_column(table, name, {Scalar::string}).append_attribute("columnType") = "Partitioning";
  }
  for (auto guess = guesses.begin(); guess != guesses.end(); ++guess) {
    pugi::xml_node column = add_column(table, guess->name, guess->type());
    if (guess == date) {
      column.append_attribute("columnType") = "Partitioning";
    }
  }
}

void add_import_source(pugi::xml_node table, const std::vector<Guess>& guesses, FileFormat format,
                       const ReadOptions& options) {
  pugi::xml_node source;
  for (const Guess& guess : guesses) {
    if (loose_name(guess.name) == loose_name(guess.header)) {
      continue;
    }
    if (!source) {
      source = table.append_child("ImportSource");
      source.append_attribute("name") = "Inferred";
      source.append_attribute("type") = format == FileFormat::json ? "JSON" : "CSV";
    }
    pugi::xml_node column = source.append_child("ImportColumn");
    column.append_attribute("name") = guess.name;
    column.append_attribute("sourceName") = guess.header;
  }
  if (source && format == FileFormat::parquet && options.on_note) {
    options.on_note("some columns needed other names; import with --import-source Inferred");
  }
}

} // namespace

std::string infer_schema(const std::string& path, const std::optional<std::string>& table_name,
                         const ReadOptions& options) {
  const std::string file_name = std::filesystem::path(path).filename();
  const std::string name = table_name.value_or(
      "Imported." + identifier(file_name.substr(0, file_name.find('.')), "Table"));
  const std::size_t dot = name.find('.');
  if (dot == std::string::npos) {
    throw Error(in_quotes(name) + " is not Namespace.Table", "--table");
  }

  InputFile file(path);
  InputStream input(file);
  const FileFormat format = detect_format(input, options);
  const auto reader = open_reader(format, input, options, nullptr);
  Inference inference(options, CellParser(options, "UTC"));
  while (auto chunk = reader->next()) {
    for (const auto& batch : chunk->parse()) {
      inference.see(*batch);
    }
  }
  std::vector<Guess> guesses = inference.take();
  std::erase_if(guesses, [&](const Guess& guess) {
    const bool has_no_type = guess.types && guess.types->empty();
    if (has_no_type && options.on_note) {
      options.on_note("leaving out " + in_quotes(guess.header) +
                      ": no column type holds all its values");
    }
    return has_no_type;
  });
  if (guesses.empty()) {
    throw Error("the file has no rows to tell the types from", file.name());
  }
  for (Guess& guess : guesses) {
    guess.name = free_name(guesses, identifier(guess.header, "Column"));
    if (guess.type() == Type{Scalar::string} && !guess.hint.empty() && options.on_note) {
      options.on_note(fmt::format("{} is taken as String; {}", guess.name, guess.hint));
    }
  }

  pugi::xml_document document;
  pugi::xml_node table = document.append_child("Table");
  table.append_attribute("namespace") = name.substr(0, dot);
  table.append_attribute("name") = name.substr(dot + 1);
  add_columns(table, guesses);
  if (options.time_zone) {
    table.append_attribute("timeZone") = *options.time_zone;
  }
  add_import_source(table, guesses, format, options);
  std::ostringstream text;
  document.save(text, "  ", pugi::format_indent | pugi::format_no_declaration);
  return text.str();
}

} // namespace tailrace::ingest
