#include "engine/mutation.h"

#include "stoa/base/text.h"
#include "stoa/functions/evaluator.h"

namespace stoa {
namespace {

/// An update of at most this share of a large part moves the rows to a new one; a wider one rewrites its columns.
constexpr uint64_t sparse_update_share = 10;
constexpr uint64_t least_sparse_rows = 1 << 16;

/// Whether the rows of `plan` come as its scan gives them.
bool keeps_scan_order(const Plan& plan) {
  if (plan.inputs.empty()) return true;
  return (plan.as<step::Project>() != nullptr || plan.as<step::Filter>() != nullptr) && keeps_scan_order(plan.input());
}

/// Takes rows of a part's place, a row's number in it and the row's new values, and changes the parts.
class Updater {
 public:
  Updater(TableChange& change, std::span<const StoredPartPtr> parts, std::vector<size_t> columns)
      : change_(change), editor_(change.editor()), parts_(parts), columns_(std::move(columns)) {}

  /// Requires: the rows come in order.
  void add(const Batch& rows) {
    const Vector flat = rows.columns[0].flatten();
    const std::span<const uint64_t> places = flat.values<uint64_t>();
    for (size_t begin = 0, end = 0; begin < rows.rows; begin = end) {
      end = std::ranges::upper_bound(places, places[begin]) - places.begin();
      if (places[begin] != place_) finish_part();
      place_ = places[begin];
      pending_.push_back(rows.slice(begin, end - begin));
    }
  }

  void finish() {
    finish_part();
    finish_partition();
  }

 private:
  void finish_part() {
    if (pending_.empty()) return;
    const Batch rows = Batch::concat(std::exchange(pending_, {}));
    const Patch patch{.rows = Buffer<uint64_t>(rows.columns[1].flatten().values<uint64_t>()),
                      .columns = columns_,
                      .values = {rows.columns.begin() + 2, rows.columns.end()}};
    const StoredPart& part = *parts_[place_];
    if (part.size.rows >= least_sparse_rows && rows.rows * sparse_update_share <= part.part->live_rows())
      return move_rows(part, patch);
    change_.replace(part, editor_.rewrite(part.part, *change_.table()->layout, patch));
  }

  void move_rows(const StoredPart& part, const Patch& patch) {
    if (part.partition.id != partition_.id) finish_partition();
    partition_ = part.partition;
    RowMask moved;
    for (const uint64_t row : patch.rows) moved.add(row);
    const std::shared_ptr<const PartLayout>& layout = change_.table()->layout;
    const Resources& resources = change_.context().resources();
    const ScanRequest request{.layout = layout, .parts = {part.part->with_deleted(moved.inverted(part.size.rows))}};
    size_t done = 0;
    for (Batch& rows : collect_batches(request, layout->all_columns(), resources.workers, resources.control)) {
      for (size_t i = 0; i < patch.columns.size(); ++i)
        rows.columns[patch.columns[i]] = patch.values[i].slice(done, rows.rows);
      done += rows.rows;
      moved_.add(std::move(rows));
    }
    change_.delete_rows(part, moved);
  }

  void finish_partition() {
    const std::optional<WrittenPart> written = moved_.finish();
    if (!written) return;
    if (!number_) number_ = change_.new_number();
    change_.add(partition_, *number_, *written);
  }

  TableChange& change_;
  PartEditor editor_;
  std::span<const StoredPartPtr> parts_;
  std::vector<size_t> columns_;

  size_t place_ = 0;
  std::vector<Batch> pending_;

  PartitionName partition_;
  PartEditor::Sorter moved_{editor_};
  std::optional<uint64_t> number_;
};

sql::ExprPtr cast_to(const sql::ExprPtr& value, const Type& type) {
  return sql::make_call("CAST", {value, sql::make_literal(sql::Literal::Kind::string, type.name())});
}

/// Another array of the Nested column that `column` belongs to, or null.
const TableColumn* sibling_of(const TableColumn& column, const Table& table) {
  const std::string prefix = column.name.substr(0, column.name.find('.') + 1);
  if (prefix.empty() || column.type.id() != TypeId::array) return nullptr;
  const auto found = std::ranges::find_if(table.columns, [&](const TableColumn& other) {
    return &other != &column && other.stored_at && other.name.starts_with(prefix) && other.type.id() == TypeId::array;
  });
  return found == table.columns.end() ? nullptr : &*found;
}

/// Conditions under which the assignments leave two arrays of a Nested column with different sizes.
sql::ExprList size_conflicts(std::span<const sql::Assignment> assignments, const Table& table) {
  const auto new_size = [&](const TableColumn& column) {
    const auto assigned = std::ranges::find(assignments, column.name, &sql::Assignment::column);
    return sql::make_call("length", {assigned == assignments.end() ? sql::make_identifier(column.name)
                                                                   : cast_to(assigned->value, column.type)});
  };
  sql::ExprList conflicts;
  for (const TableColumn& column : table.columns) {
    const TableColumn* sibling = column.stored_at ? sibling_of(column, table) : nullptr;
    if (sibling == nullptr) continue;
    const auto is_assigned = [&](const sql::Assignment& one) {
      return one.column == column.name || one.column == sibling->name;
    };
    if (std::ranges::any_of(assignments, is_assigned)) {
      conflicts.push_back(sql::make_call("notEquals", {new_size(column), new_size(*sibling)}));
    }
  }
  return conflicts;
}

void check_no_conflict(std::span<const Vector> conflicts) {
  for (const Vector& conflict : conflicts) {
    if (std::ranges::count(conflict.flatten().values<uint8_t>(), 1) == 0) continue;
    throw Error(ErrorCode::sizes_of_arrays_dont_match, "The arrays of a nested column would have different sizes");
  }
}

/// `plan` gives the places of rows, their new values, and then size_conflicts().
void update_rows(TableChange& change, std::span<const StoredPartPtr> parts, Plan plan,
                 std::span<const sql::Assignment> assignments) {
  const BindContext& context = change.context().bind();
  std::vector<size_t> columns;
  std::vector<ExpressionPtr> values = {make_column(0, TypeId::uint64), make_column(1, TypeId::uint64)};
  for (const sql::Assignment& assignment : assignments) {
    const TableColumn& column = *change.table()->find_column(assignment.column);
    columns.push_back(column.stored_at.value());
    ExpressionPtr value = make_column(values.size(), plan.schema[values.size()].type);
    try {
      // A NULL is an error here, and not the default as in an insert.
      if (value->type.nullable() && !column.type.nullable() && column.type.id() < TypeId::variant) {
        value =
            make_conversion(value, value->type.id() == TypeId::nothing ? column.type : value->type.with_nullable(false),
                            Conversion::cast, context);
      }
      values.push_back(make_conversion(value, column.type, Conversion::store, context));
    } catch (const Error& error) {
      throw error.at("Column " + quoted_name(column.name));
    }
  }
  if (!keeps_scan_order(plan)) {
    Schema schema = plan.schema;
    plan = {.step = step::Sort{.keys = {{.column = 0}, {.column = 1}}},
            .inputs = {std::move(plan)},
            .schema = std::move(schema)};
  }
  const Evaluator convert(std::move(values));
  Updater updater(change, parts, std::move(columns));
  execute(plan, change.context().resources(), [&](const Batch& batch) -> Delivery {
    check_no_conflict(std::span(batch.columns).subspan(2 + assignments.size()));
    return [&updater, rows = convert.evaluate(batch)] { updater.add(rows); };
  });
  updater.finish();
}

void delete_rows(TableChange& change, std::span<const StoredPartPtr> parts, const Plan& plan, bool whole_parts_only) {
  std::vector<RowMask> deleted(parts.size());
  execute(plan, change.context().resources(), [&](const Batch& batch) -> Delivery {
    return [&deleted, places = batch.columns[0].flatten(), rows = batch.columns[1].flatten()] {
      for (size_t i = 0; i < rows.size(); ++i) deleted[places.values<uint64_t>()[i]].add(rows.values<uint64_t>()[i]);
    };
  });
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!whole_parts_only || deleted[i].count() == parts[i]->part->live_rows())
      change.delete_rows(*parts[i], deleted[i]);
  }
}

/// Finds what becomes of the columns that are computed from those that an UPDATE assigns.
class Consequences {
 public:
  Consequences(const Table& table, std::span<const sql::Assignment> assignments) : table_(table) {
    for (const auto& [name, value] : assignments) values_[name] = cast_to(value, table.find_column(name)->type);
  }

  /// Null if it stays as it is.
  sql::ExprPtr new_value(const TableColumn& column) {
    if (const auto known = values_.find(column.name); known != values_.end()) return known->second;
    if (column.default_kind != DefaultKind::materialized && column.default_kind != DefaultKind::alias) return nullptr;
    bool changes = false;
    bool reads_ephemeral = false;
    const sql::ExprPtr value =
        sql::replace_identifiers(column.default_expr, [&](const sql::Identifier& name) -> sql::ExprPtr {
          const std::vector<size_t> named = named_columns(sql::Expr{.node = name}, table_);
          if (named.empty()) return nullptr;
          const TableColumn& source = table_.columns[named[0]];
          reads_ephemeral |= source.default_kind == DefaultKind::ephemeral;
          sql::ExprPtr other = new_value(source);
          changes |= other != nullptr;
          if (!other || name.full_name() == source.name) return other;
          return sql::make_call(
              "getSubcolumn",
              {other, sql::make_literal(sql::Literal::Kind::string, name.full_name().substr(source.name.size() + 1))});
        });
    return values_[column.name] = changes && !reads_ephemeral ? cast_to(value, column.type) : nullptr;
  }

 private:
  const Table& table_;
  std::map<std::string, sql::ExprPtr> values_;
};

void check_updatable(const TableColumn& column, const Table& table) {
  if (!table.is_key_column(column)) return;
  throw Error(ErrorCode::cannot_update_column, "Cannot update column {}, which a key or the engine uses",
              quoted_name(column.name));
}

}  // namespace

void mutate_stored_rows(TableChange& change, const Mutation& mutation) {
  const std::vector<StoredPartPtr> parts = change.parts(mutation.parts);
  sql::Select select{.where = mutation.where, .qualify = mutation.qualify};
  for (const sql::Assignment& assignment : mutation.assignments) select.columns.push_back(assignment.value);
  std::ranges::move(size_conflicts(mutation.assignments, *change.table()), std::back_inserter(select.columns));
  Plan plan = change.plan(std::move(select), parts, PartReading::with_places);
  if (mutation.assignments.empty()) return delete_rows(change, parts, plan, mutation.whole_parts_only);
  update_rows(change, parts, std::move(plan), mutation.assignments);
}

void mutate(TableChange& change, const Mutation& mutation) {
  if (change.table()->layout->folding.kind != Folding::Kind::none && !mutation.whole_parts_only)
    settle_keys(change, mutation);
  mutate_stored_rows(change, mutation);
}

sql::ExprPtr default_value(const TableColumn& column, const Table& table) {
  if (!column.default_expr) {
    sql::ExprPtr value =
        sql::make_call("defaultValueOfTypeName", {sql::make_literal(sql::Literal::Kind::string, column.type.name())});
    if (sibling_of(column, table) == nullptr || !column.stored_at) return value;
    return sql::make_call("arrayResize", {value, sql::make_call("length", {sql::make_identifier(column.name)})});
  }

  return sql::replace_identifiers(column.default_expr, [&](const sql::Identifier& name) {
    const TableColumn* other = table.find_column(name.full_name());
    return other != nullptr && other->default_kind == DefaultKind::ephemeral
               ? cast_to(default_value(*other, table), other->type)
               : nullptr;
  });
}

void fill_missing_column(TableChange& change, const TableColumn& column, const PartFilter& parts) {
  const uint32_t id = change.table()->layout->columns[column.stored_at.value()].id;
  const auto lacks_it = [&](const StoredPart& part) { return (!parts || parts(part)) && !has_column(*part.part, id); };
  if (change.parts(lacks_it).empty()) return;
  mutate_stored_rows(change,
                     {.assignments = {{column.name, default_value(column, *change.table())}}, .parts = lacks_it});
}

std::vector<sql::Assignment> complete_assignments(std::vector<sql::Assignment> assignments, const Table& table) {
  for (const sql::Assignment& assignment : assignments) {
    const TableColumn& column = table.stored_column(assignment.column);
    check_updatable(column, table);
    if (std::ranges::count(assignments, column.name, &sql::Assignment::column) > 1) {
      throw Error(ErrorCode::bad_arguments, "Column {} is assigned twice", quoted_name(column.name));
    }
  }
  Consequences consequences(table, assignments);
  for (const TableColumn& column : table.columns) {
    if (!column.stored_at || std::ranges::count(assignments, column.name, &sql::Assignment::column) > 0) continue;
    if (sql::ExprPtr value = consequences.new_value(column)) {
      check_updatable(column, table);
      assignments.push_back({column.name, std::move(value)});
    }
  }
  return assignments;
}

}  // namespace stoa
