#pragma once

#include <algorithm>
#include <array>

#include "stoa/sql/lexer.h"
#include "stoa/sql/statement.h"

// The spellings that the parser and the printer share.
namespace stoa::sql {

template <typename T>
struct Keyword {
  std::string_view text;
  T value;
};

/// The first spelling of `value`, or an empty text.
template <typename T, size_t N>
constexpr std::string_view spelling(const std::array<Keyword<T>, N>& keywords, T value) {
  const auto found = std::ranges::find(keywords, value, &Keyword<T>::value);
  return found == keywords.end() ? std::string_view() : found->text;
}

/// Whether `token` is a keyword that can follow an expression or a table, and so is no alias without AS.
[[nodiscard]] bool is_reserved(const Token& token);

/// From the loosest binding to the tightest.
enum class Precedence : uint8_t {
  lambda,
  ternary,
  logical_or,
  logical_and,
  logical_not,
  is,
  between,
  comparison,
  concatenation,
  additive,
  multiplicative,
  unary,
};

struct BinaryOperator {
  std::string_view text;
  std::string_view function;
  Precedence precedence;
  bool prints_as_call = false;
};

/// A function is printed with the first spelling it has here.
inline constexpr auto binary_operators = std::to_array<BinaryOperator>({
    {"=", "equals", Precedence::comparison},
    {"AND", "and", Precedence::logical_and},
    {"OR", "or", Precedence::logical_or},
    {"+", "plus", Precedence::additive},
    {"-", "minus", Precedence::additive},
    {"−", "minus", Precedence::additive},
    {"*", "multiply", Precedence::multiplicative},
    {"/", "divide", Precedence::multiplicative},
    {"%", "modulo", Precedence::multiplicative},
    {"MOD", "modulo", Precedence::multiplicative},
    {"DIV", "intDiv", Precedence::multiplicative, true},
    {"||", "concat", Precedence::concatenation, true},
    {"==", "equals", Precedence::comparison},
    {"!=", "notEquals", Precedence::comparison},
    {"<>", "notEquals", Precedence::comparison},
    {"<", "less", Precedence::comparison},
    {">", "greater", Precedence::comparison},
    {"<=", "lessOrEquals", Precedence::comparison},
    {">=", "greaterOrEquals", Precedence::comparison},
    {"<=>", "isNotDistinctFrom", Precedence::comparison},
    {"LIKE", "like", Precedence::comparison},
    {"ILIKE", "ilike", Precedence::comparison},
    {"NOT LIKE", "notLike", Precedence::comparison},
    {"NOT ILIKE", "notILike", Precedence::comparison},
    {"REGEXP", "match", Precedence::comparison, true},
    {"IN", "in", Precedence::comparison},
    {"NOT IN", "notIn", Precedence::comparison},
    {"GLOBAL IN", "globalIn", Precedence::comparison},
    {"GLOBAL NOT IN", "globalNotIn", Precedence::comparison},
    {"IS NOT DISTINCT FROM", "isNotDistinctFrom", Precedence::is},
    {"IS DISTINCT FROM", "isDistinctFrom", Precedence::is},
});

inline constexpr auto frame_units = std::to_array<Keyword<Frame::Unit>>({
    {"ROWS", Frame::Unit::rows},
    {"RANGE", Frame::Unit::range},
    {"GROUPS", Frame::Unit::groups},
});

inline constexpr auto fixed_frame_bounds = std::to_array<Keyword<FrameBound::Kind>>({
    {"CURRENT ROW", FrameBound::Kind::current_row},
    {"UNBOUNDED PRECEDING", FrameBound::Kind::unbounded_preceding},
    {"UNBOUNDED FOLLOWING", FrameBound::Kind::unbounded_following},
});

inline constexpr auto frame_directions = std::to_array<Keyword<FrameBound::Kind>>({
    {"PRECEDING", FrameBound::Kind::preceding},
    {"FOLLOWING", FrameBound::Kind::following},
});

inline constexpr auto null_treatments = std::to_array<Keyword<Function::Nulls>>({
    {"RESPECT NULLS", Function::Nulls::respect},
    {"IGNORE NULLS", Function::Nulls::ignore},
});

inline constexpr auto transformer_kinds = std::to_array<Keyword<ColumnTransformer::Kind>>({
    {"EXCEPT", ColumnTransformer::Kind::except},
    {"REPLACE", ColumnTransformer::Kind::replace},
    {"APPLY", ColumnTransformer::Kind::apply},
});

inline constexpr auto join_kinds = std::to_array<Keyword<Join::Kind>>({
    {"INNER", Join::Kind::inner},
    {"LEFT", Join::Kind::left},
    {"RIGHT", Join::Kind::right},
    {"FULL", Join::Kind::full},
    {"CROSS", Join::Kind::cross},
    {"PASTE", Join::Kind::paste},
});

inline constexpr auto join_strictnesses = std::to_array<Keyword<Join::Strictness>>({
    {"ALL", Join::Strictness::all},
    {"ANY", Join::Strictness::any},
    {"ASOF", Join::Strictness::asof},
    {"SEMI", Join::Strictness::semi},
    {"ANTI", Join::Strictness::anti},
    {"ONLY", Join::Strictness::anti},
});

inline constexpr auto grouping_modifiers = std::to_array<Keyword<GroupBy::Kind>>({
    {"WITH ROLLUP", GroupBy::Kind::rollup},
    {"WITH CUBE", GroupBy::Kind::cube},
});

inline constexpr auto set_operators = std::to_array<Keyword<SetOperation::Kind>>({
    {"UNION", SetOperation::Kind::union_},
    {"INTERSECT", SetOperation::Kind::intersect},
    {"EXCEPT", SetOperation::Kind::except},
});

inline constexpr auto set_quantifiers = std::to_array<Keyword<SetOperation::Quantifier>>({
    {"ALL", SetOperation::Quantifier::all},
    {"DISTINCT", SetOperation::Quantifier::distinct},
});

inline constexpr auto default_kinds = std::to_array<Keyword<ColumnDefinition::DefaultKind>>({
    {"DEFAULT", ColumnDefinition::DefaultKind::default_},
    {"MATERIALIZED", ColumnDefinition::DefaultKind::materialized},
    {"ALIAS", ColumnDefinition::DefaultKind::alias},
    {"EPHEMERAL", ColumnDefinition::DefaultKind::ephemeral},
});

inline constexpr auto storage_keys = std::to_array<Keyword<ExprPtr StorageDefinition::*>>({
    {"PARTITION BY", &StorageDefinition::partition_by},
    {"PRIMARY KEY", &StorageDefinition::primary_key},
    {"ORDER BY", &StorageDefinition::order_by},
    {"SAMPLE BY", &StorageDefinition::sample_by},
});

inline constexpr auto fill_clauses = std::to_array<Keyword<ExprPtr Fill::*>>({
    {"FROM", &Fill::from},
    {"TO", &Fill::to},
    {"STEP", &Fill::step},
    {"STALENESS", &Fill::staleness},
});

inline constexpr auto ttl_moves = std::to_array<Keyword<TtlRule::Action>>({
    {"TO DISK", TtlRule::Action::to_disk},
    {"TO VOLUME", TtlRule::Action::to_volume},
});

inline constexpr auto object_kinds = std::to_array<Keyword<ObjectKind>>({
    {"TABLE", ObjectKind::table},
    {"VIEW", ObjectKind::view},
    {"DICTIONARY", ObjectKind::dictionary},
    {"DATABASE", ObjectKind::database},
});

inline constexpr auto show_kinds = std::to_array<Keyword<Show::Kind>>({
    {"DATABASES", Show::Kind::databases},
    {"TABLES", Show::Kind::tables},
    {"DICTIONARIES", Show::Kind::dictionaries},
    {"COLUMNS", Show::Kind::columns},
    {"FIELDS", Show::Kind::columns},
    {"SETTINGS", Show::Kind::settings},
    {"PROCESSLIST", Show::Kind::processlist},
});

inline constexpr auto kill_modes = std::to_array<Keyword<Kill::Mode>>({
    {"ASYNC", Kill::Mode::async},
    {"SYNC", Kill::Mode::sync},
    {"TEST", Kill::Mode::test},
});

inline constexpr auto system_kinds = std::to_array<Keyword<System::Kind>>({
    {"STOP MERGES", System::Kind::stop_merges},
    {"START MERGES", System::Kind::start_merges},
    {"STOP TTL MERGES", System::Kind::stop_ttl},
    {"START TTL MERGES", System::Kind::start_ttl},
    {"REFRESH VIEW", System::Kind::refresh_view},
    {"WAIT VIEW", System::Kind::wait_view},
    {"STOP VIEW", System::Kind::stop_view},
    {"STOP VIEWS", System::Kind::stop_view},
    {"START VIEW", System::Kind::start_view},
    {"START VIEWS", System::Kind::start_view},
    {"CANCEL VIEW", System::Kind::cancel_view},
    {"FLUSH ASYNC INSERT QUEUE", System::Kind::flush_async_inserts},
    {"FLUSH LOGS", System::Kind::flush_logs},
    {"FLUSH DISTRIBUTED", System::Kind::flush_distributed},
    {"SYNC REPLICA", System::Kind::sync_replica},
    {"RESTART REPLICA", System::Kind::restart_replica},
    {"RESTORE REPLICA", System::Kind::restore_replica},
    {"DROP REPLICA", System::Kind::drop_replica},
    {"RELOAD DICTIONARY", System::Kind::reload_dictionary},
    {"RELOAD DICTIONARIES", System::Kind::reload_dictionaries},
});

inline constexpr auto partition_kinds = std::to_array<Keyword<PartitionRef::Kind>>({
    {"PARTITION ID", PartitionRef::Kind::id},
    {"PARTITION ALL", PartitionRef::Kind::all},
    {"PARTITION", PartitionRef::Kind::value},
    {"PART", PartitionRef::Kind::part},
});

inline constexpr auto explain_kinds = std::to_array<Keyword<Explain::Kind>>({
    {"PLAN", Explain::Kind::plan},
    {"AST", Explain::Kind::ast},
    {"SYNTAX", Explain::Kind::syntax},
    {"QUERY TREE", Explain::Kind::query_tree},
    {"PIPELINE", Explain::Kind::pipeline},
    {"ESTIMATE", Explain::Kind::estimate},
});

}  // namespace stoa::sql
