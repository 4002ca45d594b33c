#include <malloc.h>

#include "tailrace/cli/commands/commands.hpp"

namespace {

constexpr const char* first_steps = R"(From a file to a query:
  tailrace schema infer rows.csv --table My.Table > My.Table.schema
  tailrace schema deploy My.Table.schema
  tailrace import My.Table rows.csv
  tailrace sql "FROM My.Table LIMIT 10")";

/// Each batch of rows takes and frees several large buffers. By default glibc gives their pages
/// back to the kernel at once, and a query spends up to a third of its time faulting them in again.
void keep_freed_pages() {
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
  ::mallopt(M_TOP_PAD, 4 << 20);
}

} // namespace

int main(int argc, char** argv) {
  using namespace tailrace::cli;
  keep_freed_pages();
  return run_program("tailrace", "Typed event logs to live SQL and Parquet, exactly once.", argc,
                     argv, [](Command program) {
                       // In the order of --help.
                       declare_schema_commands(program);
                       declare_file_commands(program);
                       declare_serve_command(program);
                       declare_ingest_commands(program);
                       declare_sql_commands(program);
                       declare_follow_command(program);
                       declare_incremental_commands(program);
                       declare_index_commands(program);
                       declare_status_command(program);
                       declare_history_commands(program);
                       declare_locations_commands(program);
                       program.footer(first_steps);
                     });
}
