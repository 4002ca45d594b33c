#include "tailrace/query/sql/commit_statement.hpp"

#include <duckdb/main/database.hpp>
#include <duckdb/parser/expression/columnref_expression.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/parser_extension.hpp>

#include "tailrace/query/analytics/cursors.hpp"
#include "tailrace/query/sql/session_state.hpp"

namespace tailrace::query {
namespace {

constexpr std::string_view commit_keyword = "INCREMENTAL_TABLE_COMMIT";

struct ParsedCommit final : duckdb::ParserExtensionParseData {
  explicit ParsedCommit(std::string given) : id(std::move(given)) {}
  duckdb::unique_ptr<ParserExtensionParseData> Copy() const override {
    return duckdb::make_uniq<ParsedCommit>(id);
  }
  std::string ToString() const override { return commit_statement(id); }

  std::string id;
};

struct CommitRoot final : duckdb::ParserExtensionInfo, duckdb::TableFunctionInfo {
  explicit CommitRoot(io::Root given) : root(std::move(given)) {}
  io::Root root;
};

struct BoundCommit final : duckdb::TableFunctionData {
  BoundCommit(io::Root where, std::string cursor) : root(std::move(where)), id(std::move(cursor)) {}
  io::Root root;
  std::string id;
};

/// The id is a name, bare or in double quotes, or a string.
duckdb::ParserExtensionParseResult parse_commit(duckdb::ParserExtensionInfo*,
                                                const std::string& text) {
  auto tokens = duckdb::Parser::Tokenize(text);
  std::erase_if(tokens, [](const auto& token) {
    return token.type == duckdb::SimplifiedTokenType::SIMPLIFIED_TOKEN_COMMENT;
  });
  if (tokens.empty() ||
      !duckdb::StringUtil::CIEquals(text.substr(tokens[0].start, commit_keyword.size()),
                                    std::string(commit_keyword))) {
    return {};
  }
  if (tokens.size() == 2 || (tokens.size() == 3 && text[tokens[2].start] == ';')) {
    const std::size_t end = tokens.size() == 3 ? tokens[2].start : text.size();
    const auto parsed =
        duckdb::Parser::ParseExpressionList(text.substr(tokens[1].start, end - tokens[1].start));
    if (parsed[0]->GetExpressionClass() == duckdb::ExpressionClass::COLUMN_REF) {
      return duckdb::ParserExtensionParseResult(duckdb::make_uniq<ParsedCommit>(
          parsed[0]->Cast<duckdb::ColumnRefExpression>().GetColumnName()));
    }
    if (parsed[0]->GetExpressionClass() == duckdb::ExpressionClass::CONSTANT) {
      return duckdb::ParserExtensionParseResult(duckdb::make_uniq<ParsedCommit>(
          parsed[0]->Cast<duckdb::ConstantExpression>().value.ToString()));
    }
  }
  return duckdb::ParserExtensionParseResult(
      "INCREMENTAL_TABLE_COMMIT takes one id; quote one that is not a plain name");
}

duckdb::ParserExtensionPlanResult
plan_commit(duckdb::ParserExtensionInfo* info, duckdb::ClientContext&,
            duckdb::unique_ptr<duckdb::ParserExtensionParseData> parsed) {
  duckdb::ParserExtensionPlanResult plan;
  plan.function.name = commit_keyword;
  plan.function.function_info =
      duckdb::make_shared_ptr<CommitRoot>(static_cast<CommitRoot&>(*info).root);
  plan.function.bind =
      [](duckdb::ClientContext&, duckdb::TableFunctionBindInput& input,
         duckdb::vector<duckdb::LogicalType>& types,
         duckdb::vector<std::string>& names) -> duckdb::unique_ptr<duckdb::FunctionData> {
    types.emplace_back(duckdb::LogicalType::BOOLEAN);
    names.emplace_back("Success");
    return duckdb::make_uniq<BoundCommit>(static_cast<CommitRoot&>(*input.info).root,
                                          input.inputs[0].ToString());
  };
  // It gives no rows, so it is called once.
  plan.function.function = [](duckdb::ClientContext& context, duckdb::TableFunctionInput& input,
                              duckdb::DataChunk&) {
    const auto& commit = input.bind_data->Cast<BoundCommit>();
    commit_pin(commit.root, SessionContext::of(context).read_pins->take(commit.id));
  };
  plan.parameters.emplace_back(static_cast<ParsedCommit&>(*parsed).id);
  return plan;
}

} // namespace

std::string commit_statement(const std::string& id) {
  return std::string(commit_keyword) + " " + duckdb::Value(id).ToSQLString();
}

void register_commit_statement(duckdb::DatabaseInstance& database, const io::Root& root) {
  duckdb::ParserExtension extension;
  extension.parse_function = parse_commit;
  extension.plan_function = plan_commit;
  extension.parser_info = duckdb::make_shared_ptr<CommitRoot>(root);
  duckdb::ParserExtension::Register(database.config, std::move(extension));
}

} // namespace tailrace::query
