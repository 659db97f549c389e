#pragma once

#include "sql/token_stream.h"

// The rules that one file of the grammar needs from another. Each takes the tokens of its construct or throws.
// None backtracks: choices are made by looking ahead.
namespace stoa::sql {

// parse_operators.cpp
ExprPtr parse_expr(TokenStream& in);
/// An expression whose operators all bind at least as tightly as `loosest`.
ExprPtr parse_expr_from(TokenStream& in, Precedence loosest);
/// An expression with an optional `AS alias`.
ExprPtr parse_aliased(TokenStream& in);
/// The alias, with or without AS, that comes next; empty if none does.
std::string parse_alias(TokenStream& in);
/// `expr` under that alias.
ExprPtr accept_alias(TokenStream& in, const ExprPtr& expr);

// parse_operands.cpp
ExprPtr parse_operand(TokenStream& in);
/// Whether `token` could begin an expression, which tells a keyword before it from a column of the same name.
bool starts_operand(const TokenStream& in, const Token& token);
/// Takes the literal that comes next, with its sign, if one does.
std::optional<Literal> accept_literal(TokenStream& in);
Parameter parse_parameter(TokenStream& in);
/// One item between brackets: an expression with an optional alias, or a query without parentheses of its own.
ExprPtr parse_element(TokenStream& in);

// parse_calls.cpp
/// A call, from the parenthesis after its name.
ExprPtr parse_call(TokenStream& in, std::string name, size_t offset);
ExprList parse_arguments(TokenStream& in);
Window parse_window(TokenStream& in);

// parse_special_forms.cpp
/// CASE, INTERVAL, DATE '...', CAST, EXTRACT, TRIM and the like; null if the current word begins none of them.
ExprPtr accept_special_form(TokenStream& in);

// parse_type.cpp
std::string parse_type(TokenStream& in);

// parse_query.cpp
/// Whether SELECT, WITH or a leading FROM clause is next.
bool at_query(const TokenStream& in);
QueryPtr parse_query(TokenStream& in);
/// Goes on with a query whose first operand is already parsed.
QueryPtr parse_set_operations(TokenStream& in, QueryPtr first);
/// What follows WITH.
void parse_with(TokenStream& in, Select& select);
OrderItem parse_order_item(TokenStream& in);
Setting parse_setting(TokenStream& in);
SettingList parse_settings(TokenStream& in);

// parse_tables.cpp
std::string parse_name(TokenStream& in);
TableName parse_table_name(TokenStream& in);
TableFunction parse_table_function(TokenStream& in);
TableSource parse_table_source(TokenStream& in);
/// What follows FROM.
void parse_tables(TokenStream& in, Select& select);

// parse_create.cpp
/// A name that may have dots.
std::string parse_column_name(TokenStream& in);
/// What follows a column's name. All of it is optional.
void parse_column_clauses(TokenStream& in, ColumnDefinition& column);
ColumnDefinition parse_column_definition(TokenStream& in);
// These three go on from the name.
IndexDefinition parse_index(TokenStream& in);
ProjectionDefinition parse_projection(TokenStream& in);
ConstraintDefinition parse_constraint(TokenStream& in);
/// What follows an index's name.
void parse_index_body(TokenStream& in, IndexDefinition& index);
ExprPtr parse_key(TokenStream& in);
std::vector<TtlRule> parse_ttl_rules(TokenStream& in);
/// A statement that begins with CREATE or REPLACE.
void parse_create(TokenStream& in, Statement& statement);

// parse_view.cpp
/// What follows REFRESH.
RefreshSchedule parse_refresh(TokenStream& in);

// parse_alter.cpp, each from after the statement's first words
void parse_alter(TokenStream& in, Statement& statement);
void parse_delete(TokenStream& in, Statement& statement);
void parse_update(TokenStream& in, Statement& statement);
void parse_create_index(TokenStream& in, Statement& statement);
void parse_drop_index(TokenStream& in, Statement& statement);

// parse_access.cpp
/// Takes a statement about users or their rights, if one is next.
bool accept_access_statement(TokenStream& in, Statement& statement);

// parse_backup.cpp
/// What follows BACKUP or RESTORE.
void parse_backup(TokenStream& in, Statement& statement, bool restores);

// parse_dictionary.cpp
/// From the dictionary's name on.
CreateDictionary parse_create_dictionary(TokenStream& in, Statement& statement, CreateMode mode);

// parse_statement.cpp
PartitionRef expect_partition(TokenStream& in);
void parse_on_cluster(TokenStream& in, Statement& statement);
/// Throws error 48 if one of `phrases` is next, naming it after `prefix`.
void refuse_any(const TokenStream& in, std::string_view prefix, std::initializer_list<std::string_view> phrases);
/// Throws error 48 if a kind of object that Stoa does not have is next.
void refuse_other_objects(const TokenStream& in, std::string_view verb);
/// Stops at the last token before the data of an INSERT, and otherwise after the statement.
Statement parse_one_statement(TokenStream& in);
bool has_inline_data(const Statement& statement);

}  // namespace stoa::sql
