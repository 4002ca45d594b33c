#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tailrace/schema/expression/evaluator.hpp"
#include "tailrace/schema/expression/typing.hpp"

namespace tailrace::schema {
namespace {

using binlog::Scalar;
using Cases = std::vector<std::pair<std::string, std::string>>;

/// The value as Java would print it, with `Missing` a null int and `Sizes` the array {7, null}.
std::string value_of(const std::string& text) {
  binlog::ColumnBuffer missing({Scalar::int32});
  missing.push_null();
  binlog::ColumnBuffer sizes({Scalar::int64, true});
  sizes.elements().push(std::int64_t{7});
  sizes.elements().push_null();
  sizes.end_array();
  const Scope scope{
      Host::evaluator,
      {{"Missing", make_variable(0, missing.type())}, {"Sizes", make_variable(1, sizes.type())}}};
  const std::vector views = {missing.view(), sizes.view()};
  try {
    auto result = evaluate(make_to_text(parse_expression(text, scope)), views, 1);
    return result.view().is_null(0) ? "null" : std::string(result.view().at<std::string_view>(0));
  } catch (const ExpressionError& error) {
    return "at " + std::to_string(error.offset()) + ": " + error.what();
  } catch (const Error& error) {
    return error.what();
  }
}

void check_values(const Cases& cases) {
  for (const auto& [text, expected] : cases) {
    INFO(text);
    CHECK(value_of(text) == expected);
  }
}

TEST_CASE("operators bind and promote as in Java") {
  check_values({{"1 + 2 * 3 - 4", "3"},
                {"(1 + 2) * 3", "9"},
                {"10 - 3 - 2", "5"},
                {"-7 / 2", "-3"},
                {"-7 % 2", "-1"},
                {"7 / 2.0", "3.5"},
                {"5.5 % 2", "1.5"},
                {"'a' + 1", "98"},
                {"1 << 2 + 1", "8"},
                {"1 << 33", "2"},
                {"1L << 33", "8589934592"},
                {"-8 >> 1", "-4"},
                {"-8 >>> 28", "15"},
                {"6 & 3 | 8 ^ 1", "11"},
                {"~5", "-6"},
                {"1 < 2 == true", "true"},
                {"!(2 <= 1) && 3 != 4", "true"},
                {"false ? 1 : true ? 2 : 3", "2"},
                {"true ? 1 : 2.0", "1.0"},
                {"0xFF + 010 + 1_000", "1263"},
                {"0xFFFFFFFF", "-1"},
                {"Math.max(2, 3L) + min(1.5, 4)", "4.5"},
                {"- (0.0)", "-0.0"}});
}

TEST_CASE("overflow and division by zero have values") {
  check_values({{"Integer.MAX_VALUE + 1", "-2147483648"},
                {"Integer.MAX_VALUE + 1L", "2147483648"},
                {"Long.MAX_VALUE * 2", "-2"},
                {"-9223372036854775808L / -1", "-9223372036854775808"},
                {"Integer.MIN_VALUE % -1", "0"},
                {"abs(Integer.MIN_VALUE)", "-2147483648"},
                {"1 / 0", "null"},
                {"1L % 0", "null"},
                {"-1.0 / 0", "-Infinity"},
                {"0.0 / 0 == 0.0 / 0", "false"},
                {"(byte) 200", "-56"},
                {"(short) -70000", "-4464"},
                {"(int) 1e30", "2147483647"},
                {"(long) -1e30f", "-9223372036854775808"},
                {"(byte) 1e30", "-1"},
                {"(int) Double.NaN", "0"},
                {"(int) -2.9", "-2"},
                {"(char) 65", "A"}});
}

TEST_CASE("nulls propagate unless the answer does not depend on them") {
  check_values({{"Missing + 1", "null"},
                {"`a` + Missing", "null"},
                {"Missing > 0 ? 1 : 2", "null"},
                {"Missing == null ? 5 : Missing", "5"},
                {"Missing != QueryConstants.NULL_INT && Missing > 0", "false"},
                {"Missing > 0 || true", "true"},
                {"Missing > 0 && true", "null"},
                {"isNull(1 / 0)", "true"},
                {"Sizes[0] + Sizes.length", "9"},
                {"Sizes[1]", "null"},
                {"Sizes[2]", "null"},
                {"Sizes[-1]", "null"}});
}

TEST_CASE("text and hashes are Java's") {
  check_values({{R"(1 + 2 + "x" + 1 + 2)", "3x12"},
                {R"("" + 1.0 + ' ' + 1e7 + ' ' + 0.00012 + ' ' + 0.1f)", "1.0 1.0E7 1.2E-4 0.1"},
                {R"("\u00e9\"\\" + '\u20ac')", "é\"\\€"},
                {R"("hello".hashCode())", "99162322"},
                {R"("polygenelubricants".hashCode())", "-2147483648"},
                {R"("😀".hashCode())", "1772899"},
                {R"("\uD83D\uDE00".equals("😀"))", "true"},
                {R"("é😀".length())", "3"},
                {"(4294967297L).hashCode()", "0"},
                {"(1.0).hashCode()", "1072693248"},
                {"(true).hashCode()", "1231"}});
}

TEST_CASE("times and decimals convert exactly") {
  check_values({{"DBTimeUtils.millisToTime(3).getNanos()", "3000000"},
                {"nanosToTime(-1).getMillis()", "-1"},
                {"java.time.Instant.ofEpochSecond(2) > microsToTime(1999999)", "true"},
                {"false ? secondsToTime(Long.MAX_VALUE).getNanos() : 0", "0"},
                {"(double) BigDecimal.valueOf(12345, 2)", "123.45"}});
}

TEST_CASE("a bad expression is refused with its place and cause") {
  const Cases cases = {
      {"1 + Misssing", "at 4: nothing here is named Misssing; did you mean Missing?"},
      {"Size.length()", "at 0: nothing here is named Size; did you mean Sizes?"},
      {"1 +", "at 3: expected a value, not the end"},
      {"(1", "at 2: expected ), not the end"},
      {"1 2", "at 2: expected an operator, not 2"},
      {"1; system(`x`)", "at 1: an expression cannot contain ;"},
      {"`abc", "at 0: the quote is never closed"},
      {"true + 1", "at 5: cannot apply + to Boolean and int"},
      {"1.5 << 1", "at 4: cannot apply << to double and int"},
      {"1 ? 2 : 3", "at 2: this is int, where Boolean is needed"},
      {"nanoToTime(1)", "did you mean nanosToTime?"},
      {"nanosToTime(1.5)", "this is double, where long is needed"},
      {"99999999999999999999", "is out of range"},
      {"Missing[0]", "cannot subscript int"},
      {"secondsToTime(10000000000L).getNanos()", "outside the years 1677 to 2262"},
      {std::string(100, '(') + "1" + std::string(100, ')'), "limited to 1000 tokens and 64 levels"},
      {std::string(100'000, '('), "limited to 1000 tokens and 64 levels"},
  };
  for (const auto& [text, expected] : cases) {
    CHECK_THAT(value_of(text), Catch::Matchers::ContainsSubstring(expected));
  }
}

} // namespace
} // namespace tailrace::schema
