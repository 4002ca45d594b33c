#include <fmt/format.h>

#include "tailrace/cli/command.hpp"
#include "tailrace/codegen/generate.hpp"
#include "tailrace/schema/deploy_plan.hpp"
#include "tailrace/schema/sequences.hpp"

int main(int argc, char** argv) {
  using namespace tailrace;
  std::vector<std::string> paths;
  std::string out;
  const auto write_code = [&] {
    std::vector<codegen::GeneratedFile> files;
    for (const auto& planned : schema::plan_deploy(nullptr, schema::read_schema_files(paths))) {
      for (const std::string& warning : planned.warnings) {
        fmt::print(stderr, "{}\n", warning);
      }
      schema::append(files, codegen::generate(*planned.table));
    }
    codegen::write_files(out, codegen::runtime_for(files));
    codegen::write_files(out, files);
    return 0;
  };
  return cli::run_program(
      "tailrace-codegen", "Writes the C++ loggers and listeners of table schemas.", argc, argv,
      [&](cli::Command program) {
        program.argument("FILE", &paths, "Schema files, or folders of them").required();
        program.argument("--out", &out, "The folder to write to").required().value_name("DIR");
        program.footer("Include <Namespace>.<Table>.logger.hpp, and compile with "
                       "-std=c++17 -I DIR -pthread.");
        program.on_run(write_code);
      });
}
