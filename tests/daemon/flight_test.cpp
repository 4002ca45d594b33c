#include <catch2/catch_test_macros.hpp>
#include <duckdb/main/valid_checker.hpp>

#include "tailrace/daemon/flight/queries.hpp"
#include "tailrace/query/sql/session_state.hpp"
#include "tailrace/tests/support/temporary_root.hpp"

namespace tailrace::flight {

TEST_CASE("a new engine takes the place of one that DuckDB has given up") {
  const testing::TemporaryRoot root;
  const daemon::Tokens tokens(root);
  Queries queries(root, tokens, {});
  query::Session broken = queries.connect();
  duckdb::ValidChecker::Invalidate(*broken.state().connection.context->db, "a fatal error");
  CHECK_THROWS_AS(broken.execute("SELECT 1"), Error);

  CHECK(queries.connect().execute("SELECT 1").has_rows());
  CHECK_THROWS_AS(queries.connect().execute("FROM duckdb_secrets()"), Error);
}

} // namespace tailrace::flight
