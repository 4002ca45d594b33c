#pragma once

// Arrow batches that clients send. Each is checked whole before anything reads its values.

#include <string>
#include <vector>

#include "tailrace/daemon/flight/service.hpp"
#include "tailrace/schema/catalog.hpp"

namespace tailrace::flight {

/// A statement's values in Arrow's IPC format; empty when they have no columns. Throws an Error
/// when they take more room than that.
std::string pack_values(const ArrowRows& values, std::size_t max_bytes);
/// Each row as a batch. Without values, one null.
std::vector<ArrowBatch> value_rows(const std::string& packed);

/// Imports the rows unless the call is cancelled before they end, and returns their number.
std::uint64_t import_upload(const io::Root& root, const Call& call, const Upload& upload,
                            const ArrowRows& rows);

// For files that do not include Arrow.
std::shared_ptr<arrow::Schema> empty_schema();
std::shared_ptr<arrow::Schema> schema_of(const ArrowBatch& batch);
ArrowBatch empty_batch(const std::shared_ptr<arrow::Schema>& schema);
bool have_same_fields(const arrow::Schema& a, const arrow::Schema& b);
std::vector<std::string> field_names(const arrow::Schema& schema);

} // namespace tailrace::flight
