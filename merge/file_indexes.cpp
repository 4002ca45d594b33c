#include "tailrace/merge/file_indexes.hpp"

namespace tailrace::merge {

storage::FooterEntries index_footer_entries(const schema::Table&, const storage::FileSnapshot&) {
  return {};
}

void write_file_indexes(const io::Root&, const schema::Table&, const storage::FileSnapshot&) {}

} // namespace tailrace::merge
