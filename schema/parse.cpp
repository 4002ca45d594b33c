#include "tailrace/schema/parse.hpp"

#include "tailrace/schema/names.hpp"
#include "tailrace/schema/sequences.hpp"
#include "tailrace/schema/time_zones.hpp"
#include "tailrace/schema/xml/reader.hpp"

namespace tailrace::schema {
namespace {

void check_zone(xml::Reader& reader, const xml::Attribute& attribute) {
  const std::vector<std::string> names = zone_names();
  if (!contains(names, reader.table.time_zone)) {
    const std::string closest = closest_name(reader.table.time_zone, names);
    reader.error(attribute, "there is no time zone '" + attribute.value + "'",
                 closest.empty() ? "use an IANA name, such as America/New_York"
                                 : "did you mean " + closest + "?");
  }
}

} // namespace

std::optional<Table> parse_schema(const SchemaFile& file, Problems& problems, Trust trust) {
  const xml::Document document(file, problems);
  if (!document.root()) {
    return std::nullopt;
  }
  const xml::Element& root = *document.root();
  xml::Reader reader(document, problems);
  if (root.name != "Table") {
    reader.error(root, "a schema is a Table element, not " + root.name,
                 root.name == "CopyTable" ? "copy the source table's file and change its name"
                                          : "");
    return std::nullopt;
  }
  for (const auto read : {xml::check_vocabulary, xml::read_table, xml::read_log_formats,
                          xml::read_import_states, xml::read_data_indexes, xml::read_merge_settings,
                          xml::read_validator, xml::read_import_sources}) {
    read(reader, root);
  }
  if (trust == Trust::none && reader.table.time_zone != "UTC") {
    check_zone(reader, *root.find("timeZone"));
  }
  if (reader.error_count() > 0) {
    return std::nullopt;
  }
  reader.declarations.file = file;
  reader.declarations.last_id = reader.table.columns.back().id;
  reader.table.version = 1;
  reader.table.declarations = std::make_shared<const Declarations>(std::move(reader.declarations));
  return std::move(reader.table);
}

std::string schema_text(const SchemaFile& file) {
  Problems ignored;
  return xml::Document(file, ignored).text();
}

} // namespace tailrace::schema
