#include <algorithm>
#include <charconv>

#include "catalog/derived_definitions.h"
#include "stoa/base/text.h"
#include "stoa/catalog/table_definition.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

using IndexKind = SkipIndex::Kind;

struct IndexType {
  std::string_view name;
  IndexKind kind;
  size_t least_arguments;
  size_t most_arguments;
};

/// A filter's size, hashes and seed are taken as hints: it gets the bits that each granule's terms need.
constexpr auto index_types = std::to_array<IndexType>({{"minmax", IndexKind::minmax, 0, 0},
                                                       {"set", IndexKind::set, 1, 1},
                                                       {"bloom_filter", IndexKind::values, 0, 1},
                                                       {"tokenbf_v1", IndexKind::tokens, 3, 3},
                                                       {"ngrambf_v1", IndexKind::ngrams, 4, 4},
                                                       {"text", IndexKind::tokens, 1, 1}});

double index_parameter(const sql::Expr& argument, double least, double most) {
  const auto* literal = argument.as<sql::Literal>();
  double number = -1;
  if (literal != nullptr && literal->kind != sql::Literal::Kind::string) {
    std::from_chars(literal->text.data(), literal->text.data() + literal->text.size(), number);
  }
  if (number >= least && number <= most) return number;
  throw Error(ErrorCode::bad_arguments, "Its argument must be a number from {} to {}, not {}", least, most,
              sql::to_sql(argument));
}

/// `tokenizer = splitByNonAlpha` or `tokenizer = ngrams(n)`, perhaps in quotes.
void read_tokenizer(const sql::Expr& argument, SkipIndex& index) {
  constexpr size_t default_length = 3;
  index.false_positive_rate = 0.001;
  std::string text = sql::to_sql(argument);
  std::erase_if(text, [](char c) { return c == '\'' || c == ' '; });
  if (text == "tokenizer=splitByNonAlpha" || text == "tokenizer=default") return;
  index.kind = IndexKind::ngrams;
  for (index.size = 1; index.size <= 8; ++index.size) {
    if (text == fmt::format("tokenizer=ngrams({})", index.size) ||
        (index.size == default_length && text == "tokenizer=ngrams"))
      return;
  }
  throw Error(ErrorCode::not_implemented, "A text index with {} is not supported", sql::to_sql(argument))
      .with_hint("The tokenizers are splitByNonAlpha and ngrams(n).");
}

void check_indexed(const SkipIndex& index, const Expression& expression) {
  if (expression.kind == Expression::Kind::constant) throw Error(ErrorCode::illegal_column, "It is on a constant");
  if (index.kind == IndexKind::minmax || index.kind == IndexKind::set) return;
  const Type& element = expression.type.id() == TypeId::array ? expression.type.element() : expression.type;
  if (element.is_string() || (index.kind == IndexKind::values && is_number(element.physical()))) return;
  throw Error(index.kind == IndexKind::values ? ErrorCode::illegal_column : ErrorCode::incorrect_query,
              "The type {} does not take values of {}", index.type, expression.type.name());
}

}  // namespace

SkipIndex bind_index(const sql::IndexDefinition& definition, const PartLayout& layout, const StoredBinder& bind) {
  const sql::ExprList& arguments = definition.type.arguments;
  SkipIndex index{.name = definition.name, .type = to_lower(definition.type.name)};
  const auto* type = std::ranges::find(index_types, index.type, &IndexType::name);
  if (type == index_types.end()) {
    throw Error(ErrorCode::incorrect_query, "There is no index type {}", quoted_name(index.type))
        .with_hint("There are minmax, set, bloom_filter, tokenbf_v1, ngrambf_v1 and text.");
  }
  if (arguments.size() < type->least_arguments || arguments.size() > type->most_arguments) {
    throw Error(ErrorCode::incorrect_query, "The type {} takes {} to {} arguments, not {}", index.type,
                type->least_arguments, type->most_arguments, arguments.size());
  }
  index.kind = type->kind;
  if (definition.granularity) index_parameter(*definition.granularity, 1, 1e19);
  if (index.type == "text") {
    read_tokenizer(*arguments[0], index);
  } else if (index.kind == IndexKind::values && !arguments.empty()) {
    index.false_positive_rate = index_parameter(*arguments[0], 0, 1);
  } else if (index.kind == IndexKind::set || index.kind == IndexKind::ngrams) {
    index.size = static_cast<size_t>(index.kind == IndexKind::set ? index_parameter(*arguments[0], 0, 1e18)
                                                                  : index_parameter(*arguments[0], 1, 8));
  }
  for (const sql::ExprPtr& member : key_members(definition.expr))
    check_indexed(index, *index.expressions.emplace_back(bind(member)));
  if (index.expressions.empty()) throw Error(ErrorCode::incorrect_query, "It has no expression");
  index.signature =
      signature_of(fmt::format("index {} {} {}", std::to_underlying(index.kind), index.size, index.false_positive_rate),
                   index.expressions, layout);
  return index;
}

}  // namespace stoa
