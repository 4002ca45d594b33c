#pragma once

// The subcommands of `tailrace`. Each file here declares one group.

#include "tailrace/cli/command.hpp"

namespace tailrace::cli {

void declare_index_commands(Command program);
void declare_schema_commands(Command program);
void declare_sql_commands(Command program);
void declare_follow_command(Command program);
void declare_incremental_commands(Command program);
void declare_file_commands(Command program);
void declare_serve_command(Command program);
void declare_ingest_commands(Command program);
void declare_status_command(Command program);

void declare_history_commands(Command program);
void declare_locations_commands(Command program);

} // namespace tailrace::cli
