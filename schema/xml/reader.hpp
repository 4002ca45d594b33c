#pragma once

// What the readers of a schema's parts share. A call that finds something wrong reports it and
// returns nothing, and so does one given a null attribute, silently; reading goes on.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/schema/declarations.hpp"
#include "tailrace/schema/xml/document.hpp"

namespace tailrace::schema::xml {

class Reader {
public:
  Reader(const Document& document, Problems& problems)
      : document_(document), problems_(problems), errors_before_(problems.error_count()) {}

  /// `part` is an Element or an Attribute.
  template <class Part> Place place(const Part& part) const { return document_.place(part.offset); }
  template <class Part>
  void error(const Part& part, const std::string& cause, const std::string& remedy = {}) {
    problems_.error(place(part), cause, remedy);
  }
  template <class Part>
  void warning(const Part& part, const std::string& cause, const std::string& remedy = {}) {
    problems_.warning(place(part), cause, remedy);
  }
  const Document& document() const { return document_; }
  Problems& problems() { return problems_; }
  /// In this file, so far.
  std::size_t error_count() const { return problems_.error_count() - errors_before_; }

  const Attribute* required(const Element& element, std::string_view name,
                            std::string_view other_spelling = {});
  /// The one child of that name, if any.
  const Element* single(const Element& parent, std::string_view name);

  /// The position of the value among `choices`, in any case.
  std::optional<std::size_t> choice(const Attribute* attribute,
                                    const std::vector<std::string>& choices);
  std::optional<bool> flag(const Attribute* attribute);
  std::optional<std::int64_t> integer(const Attribute* attribute, std::int64_t min,
                                      std::int64_t max);
  std::optional<binlog::TimeUnit> time_unit(const Attribute* attribute);
  /// A decimal that does not state its digits takes those of `like`, when that is a decimal.
  std::optional<binlog::Type> data_type(const Attribute* attribute, binlog::Type like = {});

  /// The position in `Table::columns` of a name that `attribute` holds.
  std::optional<std::size_t> column(const Attribute& attribute, std::string_view name);
  /// The same for a list of distinct columns that are not arrays. Nothing if any is wrong.
  std::optional<std::vector<std::size_t>> key_columns(const Attribute& attribute,
                                                      const std::vector<std::string>& names);

  std::optional<Expression> expression(const Attribute& attribute, const Scope& scope);
  /// Runs one step of typing, and blames `part` if it throws.
  template <class Part, class Step> std::optional<Expression> typed(const Part& part, Step step) {
    try {
      return step();
    } catch (const Error& failure) {
      error(part, failure.cause(), failure.remedy());
      return std::nullopt;
    }
  }

  /// What has been read so far.
  Table table;
  Declarations declarations;
  /// Columns whose type could not be read, about which nothing more is reported.
  std::vector<std::string> broken_columns;

private:
  const Document& document_;
  Problems& problems_;
  std::size_t errors_before_;
};

// The parts of a schema, in the order that they are read.
void check_vocabulary(Reader& reader, const Element& root);
void read_table(Reader& reader, const Element& root);
void read_log_formats(Reader& reader, const Element& root);
void read_import_states(Reader& reader, const Element& root);
void read_data_indexes(Reader& reader, const Element& root);
void read_merge_settings(Reader& reader, const Element& root);
void read_validator(Reader& reader, const Element& root);
void read_import_sources(Reader& reader, const Element& root);

} // namespace tailrace::schema::xml
