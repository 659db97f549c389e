#include "stoa/catalog/alteration.h"

#include <algorithm>

#include "stoa/base/settings.h"
#include "stoa/base/text.h"
#include "stoa/catalog/table_definition.h"
#include "stoa/sql/printer.h"
#include "stoa/storage/part_editor.h"

namespace stoa {
namespace {

using Command = sql::AlterCommand::Kind;
using Property = sql::ColumnProperty;

/// Adds an index, a projection or a constraint.
template <typename Item>
void add_item(std::vector<Item>& items, const Item& item, const sql::AlterCommand& command, std::string_view kind,
              ErrorCode code) {
  if (std::ranges::count(items, item.name, &Item::name) > 0) {
    if (command.if_needed) return;
    throw Error(code, "The table has the {} {} already", kind, quoted_name(item.name));
  }
  auto place = command.first ? items.begin() : items.end();
  if (!command.after.empty()) {
    place = std::ranges::find(items, command.after, &Item::name);
    if (place++ == items.end())
      throw Error(ErrorCode::bad_arguments, "The table has no {} {}", kind, quoted_name(command.after));
  }
  items.insert(place, item);
}

template <typename Item>
void drop_item(std::vector<Item>& items, const sql::AlterCommand& command, std::string_view kind, ErrorCode code) {
  if (std::erase_if(items, [&](const Item& item) { return item.name == command.name; }) > 0 || command.if_needed)
    return;
  throw Error(code, "The table has no {} {}", kind, quoted_name(command.name));
}

void remove_property(sql::ColumnDefinition& column, Property property) {
  bool had = false;
  if (property == Property::codec) {
    had = !std::exchange(column.codecs, {}).empty();
  } else if (property == Property::comment) {
    had = !std::exchange(column.comment, {}).empty();
  } else if (property == Property::ttl) {
    had = std::exchange(column.ttl, {}) != nullptr;
  } else {
    constexpr std::array kinds = {DefaultKind::default_, DefaultKind::materialized, DefaultKind::alias,
                                  DefaultKind::ephemeral};
    had = std::exchange(column.default_kind, DefaultKind::none) == kinds.at(static_cast<size_t>(property));
    column.default_expr = nullptr;
  }
  if (!had)
    throw Error(ErrorCode::bad_arguments, "Column {} has nothing of the kind to remove", quoted_name(column.name));
}

/// Calls `change` with each expression of a definition that names its columns. Some are null.
void for_each_expression(sql::CreateTable& create, const std::function<void(sql::ExprPtr&)>& change) {
  for (sql::ColumnDefinition& column : create.columns) {
    change(column.default_expr);
    change(column.ttl);
  }
  for (sql::IndexDefinition& index : create.indexes) change(index.expr);
  for (sql::ConstraintDefinition& constraint : create.constraints) change(constraint.expr);
  for (sql::ProjectionDefinition& projection : create.projections) {
    if (projection.query->as<sql::Select>() == nullptr) continue;
    sql::Select select = *projection.query->as<sql::Select>();
    std::ranges::for_each(select.with_expressions, change);
    std::ranges::for_each(select.columns, change);
    if (select.group_by) std::ranges::for_each(select.group_by->keys, change);
    for (sql::OrderItem& item : select.order_by) change(item.expr);
    projection.query = std::make_shared<const sql::Query>(std::move(select));
  }
  sql::StorageDefinition& storage = create.storage;
  std::ranges::for_each(storage.engine->arguments, change);
  for (sql::ExprPtr* key : {&storage.partition_by, &storage.primary_key, &storage.order_by, &storage.sample_by})
    change(*key);
  for (sql::TtlRule& rule : storage.ttl) {
    change(rule.expiry);
    change(rule.where);
    std::ranges::for_each(rule.group_by, change);
    for (sql::Assignment& assignment : rule.assignments) change(assignment.value);
  }
}

bool is_prefix(const sql::ExprPtr& shorter, const sql::ExprPtr& longer) {
  const sql::ExprList members = key_members(shorter);
  const auto is_same = [](const sql::ExprPtr& a, const sql::ExprPtr& b) { return sql::to_sql(*a) == sql::to_sql(*b); };
  return std::ranges::mismatch(members, key_members(longer), is_same).in1 == members.end();
}

/// Whether the column's values decide in which partition a row is, or how it is folded.
bool must_keep_values(const PartLayout& layout, size_t column) {
  return column == layout.folding.sign || std::ranges::binary_search(used_columns(layout.partition_key), column);
}

}  // namespace

Alteration::Alteration(const Table& table, bool flattens_nested)
    : table_(table), flattens_nested_(flattens_nested), create_(table.definition()), ids_(table.ids) {}

void Alteration::apply(const sql::AlterCommand& command) {
  switch (command.kind) {
    case Command::add_column:
      return add_column(command);
    case Command::drop_column:
      return drop_column(command);
    case Command::rename_column:
      return rename_column(command);
    case Command::modify_column:
      return modify_column(command);
    case Command::comment_column:
      for (sql::ColumnDefinition& column : find(command.name, command.if_needed)) column.comment = command.text;
      return;
    case Command::add_index:
      return add_item(create_.indexes, command.index, command, "index", ErrorCode::illegal_column);
    case Command::drop_index:

      return drop_item(create_.indexes, command, "index", ErrorCode::bad_arguments);
    case Command::add_projection:
      return add_item(create_.projections, command.projection, command, "projection", ErrorCode::illegal_projection);
    case Command::drop_projection:

      return drop_item(create_.projections, command, "projection", ErrorCode::no_such_projection_in_table);
    case Command::add_constraint:
      return add_item(create_.constraints, command.constraint, command, "constraint", ErrorCode::illegal_column);
    case Command::drop_constraint:
      return drop_item(create_.constraints, command, "constraint", ErrorCode::bad_arguments);
    case Command::modify_order_by:
      return modify_order_by(command.expr);
    case Command::modify_sample_by:
      create_.storage.sample_by = command.expr;
      return;
    case Command::modify_ttl:
      if (command.ttl.empty() && create_.storage.ttl.empty())
        throw Error(ErrorCode::bad_arguments, "The table has no TTL to remove");
      create_.storage.ttl = command.ttl;
      return;
    case Command::modify_setting:
    case Command::reset_setting:
      return change_settings(command.settings, command.kind == Command::reset_setting);
    case Command::modify_comment:
      create_.comment = command.text;
      return;
    default:
      throw Error(ErrorCode::not_implemented, "Only a materialized view has a query or a schedule to modify");
  }
}

std::span<sql::ColumnDefinition> Alteration::find(const std::string& name, bool if_exists) {
  Columns& columns = create_.columns;
  const auto exact = std::ranges::find(columns, name, &sql::ColumnDefinition::name);
  if (exact != columns.end()) return {exact, 1};
  const auto is_member = [prefix = name + '.'](const sql::ColumnDefinition& column) {
    return column.name.starts_with(prefix);
  };
  const auto first = std::ranges::find_if(columns, is_member);
  if (first != columns.end() || if_exists) return {first, std::find_if_not(first, columns.end(), is_member)};
  std::vector<std::string> names;
  for (const sql::ColumnDefinition& column : columns) names.push_back(column.name);
  throw Error(ErrorCode::not_found_column_in_block, "The table has no column {}", quoted_name(name))
      .with_hint(suggestion(name, names));
}

Alteration::Columns::iterator Alteration::place_for(const sql::AlterCommand& command) {
  Columns& columns = create_.columns;
  if (command.after.empty()) return command.first ? columns.begin() : columns.end();
  const std::span<sql::ColumnDefinition> before = find(command.after, true);
  if (before.empty())
    throw Error(ErrorCode::no_such_column_in_table, "The table has no column {} to go after",
                quoted_name(command.after));
  return columns.begin() + (before.data() + before.size() - columns.data());
}

void Alteration::refuse_key_column(const std::string& name, std::string_view verb) const {
  const auto id = ids_.columns.find(name);
  for (const TableColumn& column : table_.columns) {
    if (id == ids_.columns.end() || !column.stored_at || table_.layout->columns[*column.stored_at].id != id->second)
      continue;
    if (!table_.is_key_column(column)) return;
    throw Error(ErrorCode::alter_of_column_is_forbidden, "Cannot {} column {}, which a key or the engine uses", verb,
                quoted_name(name));
  }
}

void Alteration::add_column(const sql::AlterCommand& command) {
  const bool is_nested = command.column.type.starts_with("Nested(");
  if (is_nested ? !find(command.name, true).empty()
                : std::ranges::count(create_.columns, command.name, &sql::ColumnDefinition::name) > 0) {
    if (command.if_needed) return;
    throw Error(ErrorCode::duplicate_column, "The table has the column {} already", quoted_name(command.name));
  }
  Columns added = {command.column};
  if (flattens_nested_) flatten_nested(added);
  create_.columns.insert(place_for(command), added.begin(), added.end());
}

void Alteration::drop_column(const sql::AlterCommand& command) {
  for (auto dropped = find(command.name, command.if_needed); !dropped.empty(); dropped = find(command.name, true)) {
    const std::string name = dropped[0].name;
    refuse_key_column(name, "drop");
    ids_.columns.erase(name);
    create_.columns.erase(create_.columns.begin() + (dropped.data() - create_.columns.data()));
    if (name == command.name) return;
  }
}

void Alteration::rename_column(const sql::AlterCommand& command) {
  const std::span<sql::ColumnDefinition> found = find(command.name, command.if_needed);
  if (found.empty()) return;
  if (found[0].name != command.name)
    throw Error(ErrorCode::not_implemented, "Renaming a whole Nested column is not supported");
  if (std::ranges::count(create_.columns, command.text, &sql::ColumnDefinition::name) > 0) {
    throw Error(ErrorCode::duplicate_column, "The table has the column {} already", quoted_name(command.text));
  }
  const auto nested_name = [](const std::string& name) { return name.substr(0, name.find('.') + 1); };
  if (found[0].type.starts_with("Array(") && nested_name(command.name) != nested_name(command.text)) {
    throw Error(ErrorCode::bad_arguments, "Renaming cannot move {} into or out of a Nested column",
                quoted_name(command.name));
  }
  refuse_key_column(command.name, "rename");
  found[0].name = command.text;
  if (auto id = ids_.columns.extract(command.name)) ids_.columns[command.text] = id.mapped();
  const auto renamed = [&](const sql::Identifier& name) -> sql::ExprPtr {
    if (name.full_name() == command.name) return sql::make_identifier(command.text);
    if (name.parts[0] != command.name || !find(name.full_name(), true).empty()) return nullptr;
    sql::Identifier member = name;
    member.parts[0] = command.text;
    return sql::make_expr(std::move(member));
  };
  for_each_expression(create_, [&](sql::ExprPtr& expr) {
    if (expr) expr = sql::replace_identifiers(expr, renamed);
  });
  for (sql::TtlRule& rule : create_.storage.ttl) {
    for (sql::Assignment& assignment : rule.assignments) {
      if (assignment.column == command.name) assignment.column = command.text;
    }
  }
}

void Alteration::modify_column(const sql::AlterCommand& command) {
  const std::span<sql::ColumnDefinition> found = find(command.name, command.if_needed);
  if (found.empty()) return;
  if (found[0].name != command.name)
    throw Error(ErrorCode::not_implemented, "Modifying a whole Nested column is not supported");
  sql::ColumnDefinition& column = found[0];
  const sql::ColumnDefinition& wanted = command.column;
  if (command.removed) return remove_property(column, *command.removed);
  if (!wanted.type.empty()) column.type = wanted.type;
  column.null = wanted.null;
  column.not_null = wanted.not_null;
  if (wanted.default_kind != DefaultKind::none) {
    column.default_kind = wanted.default_kind;
    column.default_expr = wanted.default_expr;
  }
  if (!wanted.comment.empty()) column.comment = wanted.comment;
  if (!wanted.codecs.empty()) column.codecs = wanted.codecs;
  if (wanted.ttl) column.ttl = wanted.ttl;
  if (!wanted.settings.empty()) column.settings = wanted.settings;
  if (!command.first && (command.after.empty() || command.after == command.name)) return;
  const sql::ColumnDefinition moved = column;
  create_.columns.erase(create_.columns.begin() + (&column - create_.columns.data()));
  create_.columns.insert(place_for(command), moved);
}

void Alteration::modify_order_by(const sql::ExprPtr& key) {
  sql::StorageDefinition& storage = create_.storage;
  const sql::ExprPtr old = std::exchange(storage.order_by, key);
  const sql::ExprList members = key_members(key);
  for (const sql::ExprPtr& member :
       table_.layout->folding.kind == Folding::Kind::none ? sql::ExprList() : key_members(old)) {
    if (std::ranges::any_of(members, [&](const sql::ExprPtr& other) { return is_prefix(member, other); })) continue;
    throw Error(ErrorCode::bad_arguments, "The new sorting key lacks {}, so {} would take different rows for the same",
                sql::to_sql(*member), table_.engine())
        .with_hint("Its key can be reordered or extended.");
  }
  // As in ClickHouse, what is added at the end does not join the primary key.
  const sql::ExprPtr primary = storage.primary_key ? storage.primary_key : old;
  const bool stays = is_prefix(primary, key) && !is_prefix(key, primary) && !key_members(primary).empty();
  storage.primary_key = stays ? primary : nullptr;
}

void Alteration::change_settings(const sql::SettingList& changes, bool resets) {
  sql::SettingList& settings = create_.storage.settings;
  for (const sql::Setting& change : changes) {
    if (change.name == "index_granularity") {
      throw Error(ErrorCode::readonly, "The setting index_granularity of a table cannot be changed");
    }
    const auto known = std::ranges::find(settings, change.name, &sql::Setting::name);
    if (resets || !change.value) {
      if (known != settings.end()) settings.erase(known);
    } else if (known != settings.end()) {
      *known = change;
    } else {
      settings.push_back(change);
    }
  }
}

void Alteration::check(const Table& result) const {
  const PartLayout& before = *table_.layout;
  for (const TableColumn& column : result.columns) {
    if (!column.stored_at) continue;
    const StoredColumn& now = result.layout->columns[*column.stored_at];
    const auto was = std::ranges::find(before.columns, now.id, &StoredColumn::id);
    if (was == before.columns.end() || was->type == now.type) continue;
    const auto place = static_cast<size_t>(was - before.columns.begin());
    const bool is_alike = stores_alike(was->type, now.type);
    // Which rows are the same, and which is the latest, must not change either.
    const bool decides_folds =
        before.folding.kind != Folding::Kind::none && table_.is_key_column(*table_.find_column(was->name));
    const bool widens = was->type.is_integer() && now.type.is_integer() && now.type.nullable() == was->type.nullable();
    const bool changes_labels = was->type.is_enum() && now.type.is_enum() &&
                                !std::ranges::all_of(was->type.enum_entries(), [&](const EnumEntry& entry) {
                                  return std::ranges::count(now.type.enum_entries(), entry) > 0;
                                });
    const bool changes_computed_key =
        (was->type.zone() != now.type.zone() || changes_labels) &&
        std::ranges::binary_search(key_columns(before), place) &&
        std::ranges::any_of(std::array{&before.sorting_key, &before.partition_key}, [&](const auto* key) {
          return std::ranges::any_of(*key, [&](const ExpressionPtr& member) {
            return member->kind == Expression::Kind::call && std::ranges::binary_search(used_columns(*member), place);
          });
        });
    if (changes_computed_key || (!is_alike && (must_keep_values(before, place) || (decides_folds && !widens)))) {
      throw Error(ErrorCode::alter_of_column_is_forbidden,
                  "Column {} cannot become {}, as a key or the engine depends on its values", quoted_name(now.name),
                  now.type.name());
    }
    if (was->type.nullable() && !now.type.nullable() && !column.default_expr) {
      throw Error(ErrorCode::bad_arguments, "Column {} needs a DEFAULT to take the place of its NULLs",
                  quoted_name(now.name));
    }
    const Settings settings;
    std::ignore = make_conversion(make_column(0, was->type), now.type, Conversion::store,
                                  {.settings = settings, .zone = *result.zone});
  }
}

}  // namespace stoa
