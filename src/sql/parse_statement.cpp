// Every statement but SELECT and CREATE, and the clauses that end them all.

#include <fmt/core.h>

#include "sql/grammar.h"
#include "stoa/base/text.h"

namespace stoa::sql {
namespace {

using Kind = Token::Kind;

/// Takes `keyword` unless it is itself the name that the statement is about, as in `DESCRIBE table`.
bool accept_before_name(TokenStream& in, std::string_view keyword) {
  if (!in.at(keyword)) return false;
  const Token next = in.peek();
  return (next.is_name() || next.is_any({"{", "("})) && in.skip(keyword);
}

ObjectKind parse_optional_kind(TokenStream& in) {
  for (const auto& [keyword, kind] : object_kinds) {
    if (accept_before_name(in, keyword)) return kind;
  }
  return ObjectKind::table;
}

ObjectKind parse_kind(TokenStream& in, std::string_view verb) {
  if (const auto kind = in.accept_one_of(object_kinds)) return *kind;
  refuse_other_objects(in, verb);
  in.fail();
}

TableName parse_object_name(TokenStream& in, ObjectKind kind) {
  if (kind != ObjectKind::database) return parse_table_name(in);
  const size_t offset = in.offset();
  return {.database = in.take_name("the name of a database"), .offset = offset};
}

/// These ask to wait for the data to go, which every statement does.
void skip_sync(TokenStream& in) {
  if (!in.skip("SYNC")) in.skip("NO DELAY");
}

void parse_drop(TokenStream& in, Statement& statement) {
  if (in.skip("INDEX")) return parse_drop_index(in, statement);
  Drop drop;
  drop.temporary = in.accept("TEMPORARY");
  if (drop.temporary && !in.at("TABLE")) in.fail("TABLE");
  drop.kind = parse_kind(in, "DROP");
  drop.if_exists = in.accept("IF EXISTS");
  drop.if_empty = in.accept("IF EMPTY");
  drop.names = parse_list(in, [&drop](TokenStream& stream) { return parse_object_name(stream, drop.kind); });
  parse_on_cluster(in, statement);
  skip_sync(in);
  statement.node = std::move(drop);
}

template <bool detach>
void parse_attach(TokenStream& in, Statement& statement) {
  const std::string_view verb = detach ? "DETACH" : "ATTACH";
  refuse_any(in, verb, {"DATABASE", "MATERIALIZED VIEW"});
  statement.node =
      Attach{detach, parse_kind(in, verb), in.accept(detach ? "IF EXISTS" : "IF NOT EXISTS"), parse_table_name(in)};
  parse_on_cluster(in, statement);
  refuse_any(in, fmt::format("{} ...", verb), {"PERMANENTLY", "UUID", "FROM", "ENGINE", "AS", "("});
  skip_sync(in);
}

void parse_truncate(TokenStream& in, Statement& statement) {
  refuse_any(in, "TRUNCATE", {"DATABASE", "ALL TABLES", "TABLES FROM"});
  Truncate truncate;
  truncate.temporary = accept_before_name(in, "TEMPORARY");
  accept_before_name(in, "TABLE");
  truncate.if_exists = in.accept("IF EXISTS");
  truncate.name = parse_table_name(in);
  parse_on_cluster(in, statement);
  skip_sync(in);
  statement.node = std::move(truncate);
}

void parse_renamed_pairs(TokenStream& in, Statement& statement, Rename rename) {
  rename.pairs = parse_list(in, [&rename](TokenStream& stream) {
    Rename::Pair pair;
    pair.if_exists = stream.accept("IF EXISTS");
    pair.from = parse_object_name(stream, rename.kind);
    stream.expect(rename.exchange ? "AND" : "TO");
    pair.to = parse_object_name(stream, rename.kind);
    return pair;
  });
  parse_on_cluster(in, statement);
  statement.node = std::move(rename);
}

void parse_rename(TokenStream& in, Statement& statement) {
  parse_renamed_pairs(in, statement, {.kind = parse_optional_kind(in)});
}

void parse_exchange(TokenStream& in, Statement& statement) {
  const bool dictionaries = in.accept("DICTIONARIES");
  if (!dictionaries) in.expect("TABLES");
  parse_renamed_pairs(in, statement,
                      {.kind = dictionaries ? ObjectKind::dictionary : ObjectKind::table, .exchange = true});
}

template <typename About>
About parse_subject(TokenStream& in) {
  About about;
  about.temporary = accept_before_name(in, "TEMPORARY");
  about.kind = parse_optional_kind(in);
  about.name = parse_object_name(in, about.kind);
  return about;
}

bool accept_from(TokenStream& in) { return in.accept("FROM") || in.accept("IN"); }

void parse_show_filters(TokenStream& in, Show& show) {
  if (show.kind == Show::Kind::columns) {
    if (!accept_from(in)) in.fail();
    show.from = parse_table_name(in);
  }
  if (show.kind != Show::Kind::databases && show.kind != Show::Kind::settings && accept_from(in)) {
    show.from.database = in.take_name("the name of a database");
  }
  const bool negated = in.accept("NOT");
  const bool ignore_case = in.accept("ILIKE");
  if (ignore_case || in.accept("LIKE")) {
    show.like = Show::Like{in.take_string(), negated, ignore_case};
  } else if (negated) {
    in.fail();
  }
  if (in.accept("WHERE")) show.where = parse_expr(in);
  if (in.accept("LIMIT")) show.limit = parse_expr(in);
}

void parse_show(TokenStream& in, Statement& statement) {
  if (in.accept("CREATE") || in.token().is_any({"TABLE", "VIEW", "DICTIONARY", "DATABASE"})) {
    if (const Token next = in.peek(); next.is_name() && !is_reserved(next)) refuse_other_objects(in, "SHOW CREATE");
    statement.node = parse_subject<ShowCreate>(in);
    return;
  }
  refuse_any(in, "SHOW",
             {"SETTING", "QUOTA", "QUOTAS", "PRIVILEGES", "CLUSTER", "CLUSTERS", "ENGINES", "FUNCTIONS", "MERGES",
              "INDEX", "INDEXES", "INDICES", "KEYS", "EXTENDED", "FILESYSTEM"});
  Show show;
  show.full = in.skip("FULL");
  show.temporary = in.skip("TEMPORARY");
  show.changed = in.skip("CHANGED");
  const auto kind = in.accept_one_of(show_kinds);
  if (!kind) in.fail();
  show.kind = *kind;
  if (show.kind != Show::Kind::processlist) parse_show_filters(in, show);
  statement.node = std::move(show);
}

void parse_describe(TokenStream& in, Statement& statement) {
  accept_before_name(in, "TABLE");
  statement.node = Describe{at_query(in) ? Subquery{parse_query(in)} : parse_table_source(in)};
}

void parse_exists(TokenStream& in, Statement& statement) { statement.node = parse_subject<Exists>(in); }

void parse_use(TokenStream& in, Statement& statement) {
  accept_before_name(in, "DATABASE");
  statement.node = Use{in.take_name("the name of a database")};
}

void parse_set(TokenStream& in, Statement& statement) {
  if (!in.peek().is("=")) refuse_any(in, "SET", {"TRANSACTION"});
  statement.node = Set{parse_settings(in)};
}

std::optional<PartitionRef> accept_partition(TokenStream& in) {
  const auto kind = in.accept_one_of(partition_kinds);
  if (!kind) return std::nullopt;
  return PartitionRef{*kind, kind == PartitionRef::Kind::all ? nullptr : parse_expr(in)};
}

void parse_optimize(TokenStream& in, Statement& statement) {
  in.expect("TABLE");
  Optimize optimize{.name = parse_table_name(in)};
  parse_on_cluster(in, statement);
  optimize.partition = accept_partition(in);
  optimize.final = in.accept("FINAL") || in.skip("FORCE");
  optimize.cleanup = in.skip("CLEANUP");
  optimize.deduplicate = in.accept("DEDUPLICATE");
  if (optimize.deduplicate && in.accept("BY")) optimize.deduplicate_by = parse_list(in, parse_expr);
  statement.node = std::move(optimize);
}

void parse_check(TokenStream& in, Statement& statement) {
  refuse_any(in, "CHECK", {"GRANT", "DATABASE"});
  Check check;
  if (!in.accept("ALL TABLES")) {
    in.expect("TABLE");
    check = {.name = parse_table_name(in), .partition = accept_partition(in)};
  }
  statement.node = std::move(check);
}

/// The next two words, to name a command in an error.
std::string command_name(const TokenStream& in) {
  const Token next = in.peek();
  return to_upper(next.kind == Kind::word ? fmt::format("{} {}", in.token().text, next.text) : in.token().text);
}

void parse_system(TokenStream& in, Statement& statement) {
  const auto kind = in.accept_one_of(system_kinds);
  if (!kind && in.token().kind != Kind::word) in.fail();
  if (!kind) in.fail_unsupported("SYSTEM " + command_name(in));
  System system{.kind = *kind};
  parse_on_cluster(in, statement);
  refuse_any(in, "Stopping or starting merges", {"ON VOLUME"});
  if (system.kind == System::Kind::drop_replica) {
    system.replica = in.take_string();
    refuse_any(in, "SYSTEM DROP REPLICA", {"FROM DATABASE", "FROM ZKPATH"});
    if (in.accept("FROM TABLE")) system.table = parse_table_name(in);
  } else if (system.kind >= System::Kind::flush_distributed) {
    system.table = parse_table_name(in);
    // There is one way to wait, as a replica has no merges of its own to wait for.
    if (system.kind == System::Kind::sync_replica) in.accept("STRICT") || in.accept("LIGHTWEIGHT") || in.accept("PULL");
  } else if (in.at_name() && !in.token().is_any({"FORMAT", "SETTINGS"}))
    system.table = parse_table_name(in);
  if (system.kind == System::Kind::reload_dictionary && !system.table) {
    system.table = TableName{.table = in.take_string()};
  }
  parse_on_cluster(in, statement);
  statement.node = std::move(system);
}

void parse_kill(TokenStream& in, Statement& statement) {
  refuse_any(in, "KILL", {"MUTATION", "TRANSACTION", "PART_MOVE_TO_SHARD"});
  in.expect("QUERY");
  parse_on_cluster(in, statement);
  in.expect("WHERE");
  Kill kill{.where = parse_expr(in)};
  kill.mode = in.accept_one_of(kill_modes).value_or(Kill::Mode::async);
  statement.node = std::move(kill);
}

void parse_explain(TokenStream& in, Statement& statement) {
  const TokenStream::Nesting nesting(in);
  refuse_any(in, "EXPLAIN", {"TABLE OVERRIDE", "CURRENT TRANSACTION", "ANALYZE", "EXPLAIN"});
  Explain explain{.kind = in.accept_one_of(explain_kinds).value_or(Explain::Kind::plan)};
  if (in.peek().is("=")) explain.options = parse_settings(in);
  Statement explained = parse_one_statement(in);
  if (explained.as<Explain>() != nullptr) in.fail_unsupported("EXPLAIN of EXPLAIN");
  if (has_inline_data(explained)) in.fail_unsupported("EXPLAIN of an INSERT with data");
  statement.format = std::exchange(explained.format, {});
  statement.settings = std::exchange(explained.settings, {});
  explain.statement = std::make_shared<const Statement>(std::move(explained));
  statement.node = std::move(explain);
}

void parse_more_settings(TokenStream& in, Statement& statement) {
  std::ranges::move(parse_settings(in), std::back_inserter(statement.settings));
}

/// Data begins after the blanks that follow the current token and at most one line break.
size_t data_offset(const TokenStream& in) {
  const std::string_view text = in.text();
  size_t offset = std::min(text.find_first_not_of(" \t\f", in.token().end()), text.size());
  if (text.substr(offset).starts_with('\r')) ++offset;
  if (text.substr(offset).starts_with('\n')) ++offset;
  return offset;
}

/// Leaves the last token untaken, because taking it would read the first bytes of the data.
void parse_data_format(TokenStream& in, Insert& insert) {
  if (in.at("VALUES")) {
    insert.format = "Values";
  } else {
    if (!in.accept("FORMAT")) in.fail("VALUES, SELECT");
    if (!in.token().is_name()) in.fail("the name of a format");
    insert.format = token_value(in.token());
  }
  insert.data_offset = data_offset(in);
  // On the same line, they would pass for the first row.
  if (in.text()[insert.data_offset - 1] != '\n' && in.peek().is("SETTINGS") && in.peek(2).is_name() &&
      in.peek(3).is("=")) {
    in.fail_at(in.peek().offset, "the SETTINGS of an INSERT come before its FORMAT, as all that follows that is data");
  }
}

bool at_parenthesized_query(const TokenStream& in) { return in.at("(") && in.peek().is_any({"SELECT", "WITH", "("}); }

ExprList parse_insert_columns(TokenStream& in) {
  ExprList columns;
  while (!in.at(")")) {
    // Here a keyword such as `null` or `not` can only be a name.
    const size_t offset = in.offset();
    const bool bare = in.token().is_name() && in.peek().is_any({",", ")"});
    columns.push_back(bare ? make_identifier(in.take_name(), offset) : parse_operand(in));
    if (columns.back()->as<Identifier>() == nullptr && columns.back()->as<Asterisk>() == nullptr) {
      in.fail_at(offset, "expected the name of a column");
    }
    if (!in.accept(",")) break;
  }
  in.expect(")");
  return columns;
}

void parse_insert(TokenStream& in, Statement& statement) {
  Insert insert;
  in.expect("INTO");
  if (in.at("TABLE") && !in.peek().is_any({"(", ".", "VALUES", "FORMAT", "SELECT"})) in.take();
  if (in.at("FUNCTION") && !in.peek().is("VALUES") && in.peek().is_name() && in.peek(2).is("(")) {
    in.take();
    insert.target = parse_table_function(in);
  } else {
    insert.target = parse_table_name(in);
  }
  if (!at_parenthesized_query(in) && in.accept("(")) insert.columns = parse_insert_columns(in);
  refuse_any(in, "INSERT ...", {"FROM INFILE", "PARTITION BY"});
  if (in.accept("SETTINGS")) parse_more_settings(in, statement);
  if (at_query(in) || in.at("(")) insert.select = parse_query(in);
  if (!insert.select || (in.reads_input && in.token().is_any({"FORMAT", "VALUES"}))) parse_data_format(in, insert);
  statement.node = std::move(insert);
}

bool at_with_before_insert(const TokenStream& in) {
  if (!in.at("WITH")) return false;
  int depth = 0;
  for (Token token = in.peek(); token.kind != Kind::end && !token.is(";"); token = in.after(token)) {
    if (token.is("(")) ++depth;
    if (token.is(")")) --depth;
    if (depth == 0 && token.is("SELECT")) break;
    if (depth == 0 && token.is("INSERT") && in.after(token).is("INTO")) return true;
  }
  return false;
}

/// `query` with the WITH clause of `with` in its first SELECT.
QueryPtr prepend_with(TokenStream& in, const Query& query, Select& with, uint32_t with_height) {
  Query::Node node = query.node;
  uint32_t height = std::max(query.height, with_height);
  if (auto* select = std::get_if<Select>(&node)) {
    if (!select->with_tables.empty() || !select->with_expressions.empty()) {
      in.fail_at(query.offset, "WITH may stand before INSERT or before SELECT, but not both");
    }
    select->recursive = with.recursive;
    select->with_tables = std::move(with.with_tables);
    select->with_expressions = std::move(with.with_expressions);
  } else {
    QueryPtr& first = std::get<SetOperation>(node).operands[0];
    first = prepend_with(in, *first, with, with_height);
    height = std::max(height, first->height);
  }
  return in.make_query(std::move(node), query.offset, height);
}

void parse_with_and_insert(TokenStream& in, Statement& statement) {
  Select with;
  in.take();
  parse_with(in, with);
  const uint32_t with_height = in.exchange_tallest(0);
  in.expect("INSERT");
  parse_insert(in, statement);
  QueryPtr& query = std::get<Insert>(statement.node).select;
  if (!query) in.fail("SELECT, to go with the WITH clause");
  query = prepend_with(in, *query, with, with_height);
}

using ParseRest = void (*)(TokenStream&, Statement&);

constexpr auto statement_openings = std::to_array<Keyword<ParseRest>>({
    {"INSERT", parse_insert},
    {"DROP", parse_drop},
    {"ATTACH", parse_attach<false>},
    {"DETACH", parse_attach<true>},
    {"TRUNCATE", parse_truncate},
    {"RENAME", parse_rename},
    {"EXCHANGE", parse_exchange},
    {"SHOW", parse_show},
    {"DESCRIBE", parse_describe},
    {"DESC", parse_describe},
    {"EXISTS", parse_exists},
    {"USE", parse_use},
    {"SET", parse_set},
    {"OPTIMIZE", parse_optimize},
    {"CHECK", parse_check},
    {"BACKUP", [](TokenStream& in, Statement& statement) { parse_backup(in, statement, false); }},
    {"RESTORE", [](TokenStream& in, Statement& statement) { parse_backup(in, statement, true); }},
    {"SYSTEM", parse_system},
    {"ALTER", parse_alter},
    {"DELETE", parse_delete},
    {"UPDATE", parse_update},
    {"KILL", parse_kill},
    {"EXPLAIN", parse_explain},
});

void parse_output_clauses(TokenStream& in, Statement& statement) {
  refuse_any(in, "The clause", {"INTO OUTFILE", "PARALLEL WITH"});
  if (in.accept("SETTINGS")) parse_more_settings(in, statement);
  if (statement.format.empty() && in.accept("FORMAT")) statement.format = in.take_name("the name of a format");
  if (in.accept("SETTINGS")) parse_more_settings(in, statement);
}

}  // namespace

PartitionRef expect_partition(TokenStream& in) {
  std::optional<PartitionRef> partition = accept_partition(in);
  if (!partition) in.fail();
  return std::move(*partition);
}

void parse_on_cluster(TokenStream& in, Statement& statement) {
  if (!in.skip("ON CLUSTER")) return;
  statement.cluster = in.token().kind == Kind::string ? in.take_string() : in.take_name("the name of a cluster");
}

void refuse_any(const TokenStream& in, std::string_view prefix, std::initializer_list<std::string_view> phrases) {
  for (const std::string_view phrase : phrases) {
    if (in.at(phrase)) in.fail_unsupported(fmt::format("{} {}", prefix, phrase));
  }
}

void refuse_other_objects(const TokenStream& in, std::string_view verb) {
  refuse_any(in, verb, {"QUOTA", "FUNCTION", "UNIQUE INDEX", "NAMED COLLECTION", "WORKLOAD", "RESOURCE"});
}

bool has_inline_data(const Statement& statement) {
  const auto* insert = statement.as<Insert>();
  return insert != nullptr && !insert->format.empty();
}

Statement parse_one_statement(TokenStream& in) {
  Statement statement{.offset = in.offset()};
  if (accept_access_statement(in, statement)) {
    parse_on_cluster(in, statement);
  } else if (at_with_before_insert(in)) {
    parse_with_and_insert(in, statement);
  } else if (in.token().is_any({"SELECT", "WITH", "FROM", "("})) {
    statement.node = parse_query(in);
  } else if (in.token().is_any({"CREATE", "REPLACE"})) {
    parse_create(in, statement);
  } else if (const auto parse_rest = in.accept_one_of(statement_openings)) {
    (*parse_rest)(in, statement);
  } else {
    refuse_any(in, "The statement",
               {"UNDROP", "WATCH", "MOVE", "BEGIN", "START TRANSACTION", "COMMIT", "ROLLBACK", "EXECUTE AS"});
    // These were looked for above; they are offered so that a misspelling finds them.
    for (const std::string_view keyword : {"SELECT", "WITH", "CREATE"}) in.accept(keyword);
    in.fail();
  }
  if (!has_inline_data(statement)) parse_output_clauses(in, statement);
  return statement;
}

}  // namespace stoa::sql
