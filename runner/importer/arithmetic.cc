// `$((...))`. It gives nothing where only a run can tell.

#include <charconv>

#include "re2/re2.h"
#include "runner/base/text.h"
#include "runner/importer/shell.h"

namespace proctor {
namespace {

// Sums and products wrap around, as in Bash.
std::optional<int64_t> Operate(int64_t a, std::string_view op, int64_t b) {
  const uint64_t x = a, y = b;
  if (op == "+") return x + y;
  if (op == "-") return x - y;
  if (op == "*") return x * y;
  if (op == "/" && b > 0) return a / b;
  if (op == "%" && b > 0) return a % b;
  if (op == "<<" && y < 64) return x << y;
  if (op == ">>" && y < 64) return a >> y;
  if (op == "&") return a & b;
  if (op == "|") return a | b;
  if (op == "^") return a ^ b;
  if (op == "==" || op == "!=") return (a == b) == (op == "==");
  if (op == "<" || op == ">=") return (a < b) == (op == "<");
  if (op == ">" || op == "<=") return (a > b) == (op == ">");
  if (op == "&&" || op == "||") return b != 0;
  if (op == ",") return b;
  return std::nullopt;
}

}  // namespace

std::optional<int64_t> WholeNumber(std::string_view text) {
  text = Trim(text);
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

std::optional<int64_t> Shell::Calculate(const SyntaxNode& expression) {
  const SyntaxNode& x = expression.One("X");
  const SyntaxNode& y = expression.One("Y");
  const std::string& op = expression.op;
  if (expression.type == "ParenArithm") return Calculate(x);
  if (expression.type == "Word" || expression.type.empty()) {
    const Setting hint(name_to_compute_, "");
    std::string text = ExpandText(expression);
    if (IsVariableName(text)) {
      const Variable variable = Lookup(text);
      text = variable.items.empty() ? "" : variable.items[0].second;
    }
    const bool is_octal = text.size() > 1 && text[0] == '0';
    return text.empty() ? 0 : is_octal ? std::nullopt : WholeNumber(text);
  }
  const bool is_step = op == "++" || op == "--";
  if (is_step || RE2::FullMatch(op, "([-+*/%&|^]|<<|>>)?=")) {
    const std::optional<int64_t> old = op == "=" ? 0 : Calculate(x);
    const std::optional<int64_t> operand = is_step ? 1 : Calculate(y);
    if (!old || !operand || !IsVariableName(x.text)) return std::nullopt;
    const std::optional<int64_t> value =
        op == "=" ? operand : Operate(*old, op.substr(0, op.size() - 1), *operand);
    if (value) SetVariable(x.text, Cat(*value));
    return expression.Has("Post") ? old : value;
  }
  const std::optional<int64_t> left = Calculate(x);
  if (!left) return std::nullopt;
  if (expression.type == "UnaryArithm") {
    return op == "!" ? *left == 0 : op == "~" ? ~*left : Operate(0, op, *left);
  }
  if (op == "?") return Calculate(y.One(*left != 0 ? "X" : "Y"));
  if ((op == "&&" && *left == 0) || (op == "||" && *left != 0)) return *left != 0;
  const std::optional<int64_t> right = Calculate(y);
  return right ? Operate(*left, op, *right) : std::nullopt;
}

}  // namespace proctor
