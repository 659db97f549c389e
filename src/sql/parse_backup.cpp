// BACKUP and RESTORE.

#include "sql/grammar.h"

namespace stoa::sql {
namespace {

using Item = Backup::Item;

TableName parse_database(TokenStream& in) {
  const size_t offset = in.offset();
  return {.database = in.take_name("the name of a database"), .offset = offset};
}

/// A comma may go on with the list at hand, or begin the next item.
bool accept_comma_within_item(TokenStream& in) {
  return in.at(",") && !in.peek().is_any({"TABLE", "DICTIONARY", "VIEW", "TEMPORARY", "DATABASE", "ALL"}) &&
         in.skip(",");
}

void parse_exceptions(TokenStream& in, Item& item) {
  while (in.accept("EXCEPT")) {
    const bool of_databases = item.kind == Item::Kind::all && (in.accept("DATABASES") || in.skip("DATABASE"));
    if (!of_databases && !in.skip("TABLE")) in.expect("TABLES");
    for (bool has_more = true; has_more; has_more = accept_comma_within_item(in)) {
      item.except.push_back(of_databases ? parse_database(in) : parse_table_name(in));
    }
  }
}

Item parse_item(TokenStream& in) {
  refuse_any(in, "A backup of a", {"TEMPORARY TABLE"});
  Item item;
  if (in.accept("ALL")) {
    item.kind = Item::Kind::all;
  } else if (in.accept("DATABASE")) {
    item = {.kind = Item::Kind::database, .name = parse_database(in)};
    if (in.accept("AS")) item.new_name = parse_database(in);
  } else {
    if (!in.accept("DICTIONARY") && !in.accept("VIEW")) in.expect("TABLE");
    item.name = parse_table_name(in);
    if (in.accept("AS")) item.new_name = parse_table_name(in);
    for (bool has_more = in.accept("PARTITIONS") || in.skip("PARTITION"); has_more;
         has_more = accept_comma_within_item(in)) {
      item.partitions.push_back(parse_expr(in));
    }
    return item;
  }
  parse_exceptions(in, item);
  return item;
}

NamedCall parse_backup_place(TokenStream& in) {
  const size_t offset = in.offset();
  NamedCall place{.name = in.take_name("a place such as File('folder')"), .offset = offset};
  if (in.at("(")) place.arguments = parse_parenthesized_list(in, parse_expr);
  return place;
}

}  // namespace

void parse_backup(TokenStream& in, Statement& statement, bool restores) {
  Backup backup{.restores = restores, .items = parse_list(in, parse_item)};
  parse_on_cluster(in, statement);
  in.expect(restores ? "FROM" : "TO");
  backup.place = parse_backup_place(in);
  for (bool has_more = in.accept("SETTINGS"); has_more; has_more = in.accept(",")) {
    if (in.token().text == "base_backup") {
      in.take();
      in.expect("=");
      backup.base = parse_backup_place(in);
    } else {
      backup.options.push_back(parse_setting(in));
    }
  }
  refuse_any(in, restores ? "RESTORE ..." : "BACKUP ...", {"ASYNC"});
  in.skip("SYNC");
  statement.node = std::move(backup);
}

}  // namespace stoa::sql
