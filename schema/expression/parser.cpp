#include <algorithm>
#include <array>

#include "tailrace/schema/data_types.hpp"
#include "tailrace/schema/expression/library.hpp"
#include "tailrace/schema/expression/tokens.hpp"
#include "tailrace/schema/expression/typing.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/sequences.hpp"

namespace tailrace::schema {
namespace {

/// These bound the recursion here, and in the compilers that read the generated code.
constexpr std::size_t max_tokens = 1000;
constexpr std::size_t max_depth = 64;

/// How tightly a binary operator binds, from 1; 0 for any other token.
std::size_t precedence(const Token& token) {
  constexpr std::array<std::array<std::string_view, 4>, 10> levels = {{{"||"},
                                                                       {"&&"},
                                                                       {"|"},
                                                                       {"^"},
                                                                       {"&"},
                                                                       {"==", "!="},
                                                                       {"<", "<=", ">", ">="},
                                                                       {"<<", ">>", ">>>"},
                                                                       {"+", "-"},
                                                                       {"*", "/", "%"}}};
  for (std::size_t i = 0; i < levels.size() && token.kind == Token::Kind::symbol; ++i) {
    if (contains(levels[i], token.text)) {
      return i + 1;
    }
  }
  return 0;
}

std::size_t depth_of(const Expression& expression) {
  std::size_t depth = 0;
  for (const Expression& operand : expression.operands) {
    depth = std::max(depth, depth_of(operand));
  }
  return depth + 1;
}

Error too_large() {
  return Error("an expression is limited to 1000 tokens and 64 levels", "", "make it simpler");
}

class Parser {
public:
  Parser(std::string_view text, const Scope& scope) : tokens_(tokenize(text)), scope_(scope) {}

  Expression parse() {
    if (tokens_.size() > max_tokens) {
      throw ExpressionError(too_large(), 0);
    }
    Expression result = conditional();
    if (peek().kind != Token::Kind::end) {
      throw unexpected("an operator");
    }
    return result;
  }

private:
  const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& take() { return tokens_[next_++]; }

  bool accept(std::string_view symbol) {
    const bool is_next = peek().text == symbol;
    next_ += is_next ? 1 : 0;
    return is_next;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) {
      throw unexpected(symbol);
    }
  }

  ExpressionError unexpected(std::string_view wanted) const {
    const std::string found(peek().kind == Token::Kind::end ? "the end" : peek().text);
    return {Error("expected " + std::string(wanted) + ", not " + found), peek().offset};
  }

  /// Types one node, and blames `token` if that fails.
  template <class Make> static Expression at(const Token& token, Make make) {
    try {
      Expression node = make();
      if (depth_of(node) > max_depth) {
        throw too_large();
      }
      return node;
    } catch (const Error& error) {
      throw ExpressionError(error, token.offset);
    }
  }

  Expression conditional() {
    Expression condition = binary(1);
    const Token& mark = peek();
    if (!accept("?")) {
      return condition;
    }
    Expression yes = conditional();
    expect(":");
    Expression no = conditional();
    return at(mark,
              [&] { return make_choice(std::move(condition), std::move(yes), std::move(no)); });
  }

  Expression binary(std::size_t least) {
    Expression left = unary();
    while (precedence(peek()) >= least) {
      const Token& symbol = take();
      Expression right = binary(precedence(symbol) + 1);
      left =
          at(symbol, [&] { return make_binary(symbol.text, std::move(left), std::move(right)); });
    }
    return left;
  }

  Expression unary() {
    if (++nesting_ > max_depth) {
      throw ExpressionError(too_large(), peek().offset);
    }
    const Token& first = peek();
    Expression result;
    if (first.text == "-" && peek(1).kind == Token::Kind::number) {
      next_ += 2;
      result = at(first, [&] { return number_literal(tokens_[next_ - 1].text, true); });
    } else if (accept("-") || accept("+") || accept("!") || accept("~")) {
      result = unary();
      result = at(first, [&] { return make_unary(first.text, std::move(result)); });
    } else if (const auto type_name = take_cast()) {
      result = unary();
      result = at(first, [&] { return cast(std::move(result), find_data_type(*type_name)); });
    } else {
      result = postfix(primary());
    }
    --nesting_;
    return result;
  }

  /// Java's rule: a name in parentheses is a cast when an operand follows, or, for a primitive
  /// type, a sign.
  std::optional<std::string> take_cast() {
    const std::size_t start = next_;
    if (accept("(") && peek().kind == Token::Kind::name) {
      std::string name = qualified_name();
      for (; peek().text == "[" && peek(1).text == "]"; next_ += 2) {
        name += "[]";
      }
      const Token& after = peek(1);
      const bool is_primitive = find_data_type(name) && scope_.find(name) == nullptr;
      const bool is_operand =
          after.kind == Token::Kind::symbol
              ? std::string_view(is_primitive ? "(!~+-" : "(!~").contains(after.text)
              : after.kind != Token::Kind::end;
      if (is_operand && accept(")")) {
        return name;
      }
    }
    next_ = start;
    return std::nullopt;
  }

  std::string qualified_name() {
    std::string name(take().text);
    for (; peek().text == "." && peek(1).kind == Token::Kind::name; next_ += 2) {
      name.append(".").append(peek(1).text);
    }
    return name;
  }

  Expression primary() {
    const Token& first = peek();
    if (accept("(")) {
      Expression inner = conditional();
      expect(")");
      return inner;
    }
    switch (first.kind) {
    case Token::Kind::number:
      return at(first, [&] { return number_literal(take().text, false); });
    case Token::Kind::quoted:
      return at(first, [&] { return quoted_literal(take().text); });
    case Token::Kind::name:
      return named();
    default:
      throw unexpected("a value");
    }
  }

  Expression named() {
    const Token& first = peek();
    const bool is_new = first.text == "new" && peek(1).kind == Token::Kind::name;
    const Expression* variable = scope_.find(first.text);
    if (variable != nullptr && !is_new && peek(1).text != "(") {
      take();
      return *variable;
    }
    next_ += is_new ? 1 : 0;
    const std::string name =
        is_new ? "new " + std::string(last_part(qualified_name())) : qualified_name();
    const auto names = known_names();
    const bool is_misspelt = name.contains('.') && !closest_name(first.text, names).empty();
    if (accept("(")) {
      auto values = arguments();
      try {
        return at(first, [&] { return make_function_call(name, std::move(values), scope_.host); });
      } catch (const ExpressionError&) {
        if (!is_misspelt) {
          throw;
        }
      }
    } else if (auto constant = find_constant(name)) {
      return std::move(*constant);
    }
    throw ExpressionError(
        Error("nothing here is named " + std::string(first.text), "", suggest(first.text, names)),
        first.offset);
  }

  std::vector<std::string> known_names() const {
    std::vector<std::string> names;
    for (const auto& entry : scope_.names) {
      names.push_back(entry.first);
    }
    return names;
  }

  std::vector<Expression> arguments() {
    std::vector<Expression> values;
    while (!accept(")")) {
      if (!values.empty() && !accept(",")) {
        throw unexpected(", or )");
      }
      values.push_back(conditional());
    }
    return values;
  }

  Expression postfix(Expression value) {
    const Host host = scope_.host;
    while (true) {
      const Token& mark = peek();
      if (accept("[")) {
        Expression index = conditional();
        expect("]");
        value = at(mark, [&] { return make_subscript(std::move(value), std::move(index), host); });
      } else if (!accept(".")) {
        return value;
      } else if (peek().kind != Token::Kind::name) {
        throw unexpected("a name");
      } else if (const Token& name = take(); accept("(")) {
        auto values = arguments();
        value = at(name, [&] {
          return make_method_call(std::move(value), name.text, std::move(values), host);
        });
      } else {
        value = at(name, [&] { return make_field(std::move(value), name.text, host); });
      }
    }
  }

  std::vector<Token> tokens_;
  const Scope& scope_;
  std::size_t next_ = 0;
  std::size_t nesting_ = 0;
};

} // namespace

const Expression* Scope::find(std::string_view name) const {
  auto found = std::ranges::find(names, name, &std::pair<std::string, Expression>::first);
  return found == names.end() ? nullptr : &found->second;
}

Expression parse_expression(std::string_view text, const Scope& scope) {
  return Parser(text, scope).parse();
}

std::vector<std::size_t> variables_of(const Expression& expression) {
  std::vector<std::size_t> numbers;
  if (expression.kind == Expression::Kind::variable) {
    numbers.push_back(static_cast<std::size_t>(expression.integer));
  }
  for (const Expression& operand : expression.operands) {
    append(numbers, variables_of(operand));
  }
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
  return numbers;
}

} // namespace tailrace::schema
