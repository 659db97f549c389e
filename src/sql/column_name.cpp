// Names of result columns: every operator as a call, and every number in its shortest form.

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <cstdlib>

#include "sql/writer.h"

namespace stoa::sql {
namespace {

/// The shortest digits that give `value` back, with a point or an exponent to show that it is a float.
std::string float_name(double value) {
  if (!std::isfinite(value)) return fmt::format("{}", value);
  std::array<char, 32> buffer{};
  const auto written = std::to_chars(buffer.begin(), buffer.end(), std::fabs(value), std::chars_format::scientific);
  const std::string_view scientific(buffer.data(), written.ptr);
  const size_t mark = scientific.find('e');
  const int exponent = std::stoi(std::string(scientific.substr(mark + 1)));
  const std::string_view sign = std::signbit(value) ? "-" : "";
  std::string digits(scientific.substr(0, mark));
  if (exponent < -6 || exponent > 20) return fmt::format("{}{}e{}", sign, digits, exponent);
  std::erase(digits, '.');
  if (exponent < 0) return fmt::format("{}0.{}{}", sign, std::string(-exponent - 1, '0'), digits);
  const size_t whole_digits = static_cast<size_t>(exponent) + 1;
  digits.resize(std::max(digits.size(), whole_digits), '0');
  return std::string(sign) + digits.insert(whole_digits, ".");
}

template <typename Integer>
bool fits(std::string_view text) {
  Integer value = 0;
  return std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc();
}

bool is_float(const Literal& literal) {
  if (literal.kind != Literal::Kind::integer) return literal.kind == Literal::Kind::floating;
  return !fits<uint64_t>(literal.text) && !fits<int64_t>(literal.text);
}

class NameWriter {
 public:
  std::string name_of(const Expr& expr) {
    write(expr);
    return out_.finish();
  }

 private:
  void write(const Expr& expr) {
    if (!expr.alias.empty()) {
      out_ << expr.alias;
    } else if (const auto* identifier = expr.as<Identifier>()) {
      out_ << identifier->full_name();
    } else if (const auto* call = expr.as<Function>()) {
      write_call(*call);
    } else if (const auto* literal = expr.as<Literal>(); literal != nullptr && is_float(*literal)) {
      out_ << float_name(std::strtod(literal->text.c_str(), nullptr));
    } else if (expr.as<Subquery>() != nullptr) {
      out_ << "_subquery_" << std::to_string(++subquery_count_);
    } else {
      out_ << to_sql(expr);
    }
  }

  void write_list(std::string_view opening, const ExprList& items, std::string_view closing) {
    (out_ << opening).list(items, [this](Writer&, const ExprPtr& item) { write(*item); });
    out_ << closing;
  }

  void write_call(const Function& call) {
    if (call.name == "array") return write_list("[", call.arguments, "]");
    if (call.name == "tuple") return write_list("(", call.arguments, ")");
    if (call.name == "lambda" && call.arguments.size() == 2) {
      write_list("lambda(tuple(", children(*call.arguments[0]), "), ");
      return write_list("", {call.arguments[1]}, ")");
    }
    out_ << call.name;
    if (!call.parameters.empty()) write_list("(", call.parameters, ")");
    write_list("(", call.arguments, ")");
    write_call_suffixes(out_, call, [this](Writer&, const ExprPtr& expr) { write(*expr); });
  }

  Writer out_{Layout::one_line};
  size_t subquery_count_ = 0;
};

}  // namespace

std::string column_name(const Expr& expr) { return NameWriter().name_of(expr); }

}  // namespace stoa::sql
