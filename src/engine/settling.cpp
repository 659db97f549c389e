// On an engine that folds rows, what a condition finds must not depend on which merges have run. So before a change,
// the keys that it could touch are folded as a merge would; after that their stored rows are their true ones.
#include "engine/mutation.h"
#include "stoa/columns/runs.h"
#include "stoa/columns/sort.h"
#include "stoa/functions/evaluator.h"
#include "stoa/functions/membership.h"

namespace stoa {
namespace {

/// With more keys than this to fold, whole partitions are merged instead.
constexpr size_t most_keys = 1 << 20;

RowSet distinct_rows(Schema schema, const Batch& rows) {
  std::vector<SortColumn> columns;
  columns.reserve(rows.columns.size());
  for (const Vector& column : rows.columns) columns.push_back({.values = column});
  const Batch sorted = rows.take(sort_rows(columns, rows.rows));
  Batch distinct = sorted.filter(Selection(mark_changes(sorted.columns, sorted.rows)));
  for (Vector& column : distinct.columns) column = column.flatten_deep();
  return {.schema = std::move(schema), .rows = std::move(distinct)};
}

/// Whether a scan's rows pass the steps of `plan` alike each time.
bool is_repeatable(const Plan& plan) {
  const auto* filter = plan.as<step::Filter>();
  const auto* project = plan.as<step::Project>();
  if (filter != nullptr && !filter->condition->is_deterministic) return false;
  if (project != nullptr && !std::ranges::all_of(project->expressions, &Expression::is_deterministic)) return false;
  return std::ranges::all_of(plan.inputs, is_repeatable);
}

/// Whether a row may be replaced by one in another partition.
bool has_versions_apart(const PartLayout& layout, std::span<const StoredPartPtr> parts) {
  return layout.folding.kind == Folding::Kind::replacing && !keys_stay_in_partition(layout) && !parts.empty() &&
         parts.front()->partition.id != parts.back()->partition.id;
}

enum class KeyUse : uint8_t {
  deleting,  ///< All are needed, and FINAL looks across partitions.
  folding,   ///< `most_keys` are enough, and FINAL takes each partition apart.
};

class Settler {
 public:
  Settler(TableChange& change, const Mutation& mutation)
      : change_(change),
        mutation_(mutation),
        layout_(*change.table()->layout),
        resources_(change.context().resources()) {}

  void run() {
    const std::vector<StoredPartPtr> all = change_.parts(mutation_.parts);
    if (mutation_.assignments.empty() && mutation_.crosses_partitions && layout_.folding.version &&
        has_versions_apart(layout_, all) && !change_.context().settings().do_not_merge_across_partitions_select_final) {
      const Batch latest = keys_where(mutation_.where, all, PartReading::final, KeyUse::deleting);
      delete_keys(layout_.folding.sign ? Batch::concat(std::array{latest, buried_keys(all)}) : latest, all);
    }
    fold(unsettled_parts());
  }

 private:
  void delete_keys(const Batch& keys, std::span<const StoredPartPtr> parts) {
    if (keys.rows == 0) return;
    conditions_ = conditions_for(keys);
    for (const StoredPartPtr& part : parts) change_.delete_rows(*part, take_rows(*part, nullptr));
  }

  /// The keys that FINAL does not show, because of a row with is_deleted that is to go.
  [[nodiscard]] Batch buried_keys(std::span<const StoredPartPtr> parts) const {
    sql::ExprPtr where = sql::make_identifier(layout_.columns[layout_.folding.sign.value()].name);
    if (mutation_.where) where = sql::make_call("and", {where, mutation_.where});
    Batch marked = keys_where(where, parts, PartReading::stored, KeyUse::deleting);
    if (marked.rows == 0) return marked;
    const BindContext& context = change_.context().bind();
    Schema schema;
    std::vector<ExpressionPtr> members;
    for (const ExpressionPtr& member : layout_.sorting_key) {
      members.push_back(make_column(schema.size(), member->type));
      schema.push_back({.type = member->type});
    }
    const Batch shown = keys_where(nullptr, parts, PartReading::final, KeyUse::deleting);
    if (members.empty()) return marked.slice(0, shown.rows == 0 ? 1 : 0);
    const ExpressionPtr key = members.size() == 1 ? members[0] : make_call("tuple", members, context);
    const Evaluator is_hidden({make_membership("notNullIn", key, distinct_rows(schema, shown), context)});
    return marked.filter(Selection(is_hidden.evaluate(marked).columns[0].flatten().values<uint8_t>()));
  }

  /// Those of the partitions in which a key may have rows that are not folded.
  [[nodiscard]] std::vector<StoredPartPtr> unsettled_parts() const {
    std::map<std::string, size_t> counts;
    for (const StoredPartPtr& part : change_.parts(mutation_.parts))
      counts[part->partition.id] += is_folded(*part->part) ? 1 : 2;
    return change_.parts([&](const StoredPart& part) { return counts[part.partition.id] > 1; });
  }

  void fold(const std::vector<StoredPartPtr>& parts) {
    if (parts.empty()) return;
    std::vector<Batch> found = {keys_where(mutation_.where, parts, PartReading::stored, KeyUse::folding)};
    if (layout_.folding.computes())
      found.push_back(keys_where(mutation_.where, parts, PartReading::final, KeyUse::folding));
    const Batch keys = Batch::concat(found);
    if (keys.rows == 0) return;
    const bool whole = keys.rows >= most_keys;
    if (!whole) conditions_ = conditions_for(keys);
    const PartEditor editor = change_.editor();
    const uint64_t number = change_.new_number();
    for (auto first = parts.begin(); first != parts.end();) {
      const PartitionName& partition = (*first)->partition;
      PartEditor::Sorter sorter(editor);
      std::vector<PartPtr> merged;
      for (; first != parts.end() && (*first)->partition.id == partition.id; ++first) {
        if (whole) {
          merged.push_back((*first)->part);
          change_.replace(**first, std::nullopt);
        } else {
          change_.delete_rows(**first, take_rows(**first, &sorter));
        }
      }
      if (const auto written = whole ? editor.merge(std::move(merged)) : sorter.finish())
        change_.add(partition, number, *written);
    }
  }

  /// The sorting keys of the rows that meet `where`, which may be null.
  [[nodiscard]] Batch keys_where(const sql::ExprPtr& where, std::span<const StoredPartPtr> parts, PartReading reading,
                                 KeyUse use) const {
    const bool folds = use == KeyUse::folding;
    const std::vector<size_t> columns = used_columns(layout_.sorting_key);
    const auto number = [](size_t value) { return sql::Literal{sql::Literal::Kind::integer, std::to_string(value)}; };
    sql::Select select{
        .columns = {sql::make_expr(number(1))},
        .where = where,
        .limit = {.count = folds ? sql::make_expr(number(most_keys)) : nullptr},
        .settings = {{.name = "do_not_merge_across_partitions_select_final", .value = number(folds ? 1 : 0)}}};
    for (const size_t column : columns) select.columns.push_back(sql::make_identifier(layout_.columns[column].name));
    const Plan plan = change_.plan(std::move(select), parts, reading);
    if (!is_repeatable(plan)) {
      throw Error(ErrorCode::not_implemented, "On an engine that folds rows, a change cannot have a random condition")
          .with_hint("Use a hash of the key instead.");
    }
    const Batch rows = concat_or_empty(collect(plan, resources_), plan.schema);
    Batch placed{.columns = std::vector<Vector>(layout_.columns.size()), .rows = rows.rows};
    for (size_t i = 0; i < columns.size(); ++i) placed.columns[columns[i]] = rows.columns[i + 1];
    return Evaluator(layout_.sorting_key).evaluate(placed);
  }

  /// That a row's sorting key is among `keys`. The first condition is the one that prunes.
  [[nodiscard]] std::vector<ExpressionPtr> conditions_for(const Batch& keys) const {
    const BindContext& context = change_.context().bind();
    const std::vector<ExpressionPtr>& key = layout_.sorting_key;
    if (key.empty()) return {};
    Schema schema;
    for (const ExpressionPtr& member : key) schema.push_back({.type = member->type});
    std::vector<ExpressionPtr> conditions = {make_membership(
        "nullIn", key[0], distinct_rows({schema[0]}, {.columns = {keys.columns[0]}, .rows = keys.rows}), context)};
    if (key.size() > 1)
      conditions.push_back(
          make_membership("nullIn", make_call("tuple", key, context), distinct_rows(schema, keys), context));
    return conditions;
  }

  /// The rows of `part` that meet the conditions. They go to `sorter` too, unless it is null.
  RowMask take_rows(const StoredPart& part, PartEditor::Sorter* sorter) const {
    const std::shared_ptr<const PartLayout>& layout = change_.table()->scan_layout;
    std::vector<ExpressionPtr> values = sorter != nullptr ? layout->all_columns() : std::vector<ExpressionPtr>();
    values.push_back(layout->column(layout->place_of(ColumnOrigin::part_offset)));
    RowMask taken;
    for (Batch& rows : collect_batches({.layout = layout, .parts = {part.part}, .conditions = conditions_}, values,
                                       resources_.workers, resources_.control)) {
      const Vector offsets = rows.columns.back().flatten();
      for (const uint64_t row : offsets.values<uint64_t>()) taken.add(row);
      rows.columns.pop_back();
      if (sorter != nullptr) sorter->add(std::move(rows));
    }
    return taken;
  }

  TableChange& change_;
  const Mutation& mutation_;
  const PartLayout& layout_;
  const Resources& resources_;
  std::vector<ExpressionPtr> conditions_;
};

}  // namespace

void settle_keys(TableChange& change, const Mutation& mutation) { Settler(change, mutation).run(); }

void settle_before_new_key(TableChange& change, const Table& after) {
  const PartLayout& old = *change.table()->layout;
  const PartLayout& wanted = *after.layout;
  const auto tells_rows_apart = [&](const ExpressionPtr& member) {
    const auto is_same = [&](const ExpressionPtr& other) {
      return text_by_ids(other, old) == text_by_ids(member, wanted);
    };
    const auto is_old = [&](size_t column) {
      return std::ranges::count(old.columns, wanted.columns[column].id, &StoredColumn::id) > 0;
    };
    return std::ranges::none_of(old.sorting_key, is_same) && std::ranges::any_of(used_columns(*member), is_old);
  };
  if (old.folding.kind == Folding::Kind::none || std::ranges::none_of(wanted.sorting_key, tells_rows_apart)) return;
  if (has_versions_apart(old, change.parts())) {
    throw Error(ErrorCode::alter_of_column_is_forbidden,
                "A longer key would bring back the rows that those of other partitions replace")
        .with_hint("Copy the table with INSERT ... SELECT ... FINAL.");
  }
  settle_keys(change, {});
}

}  // namespace stoa
