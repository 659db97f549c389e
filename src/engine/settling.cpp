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

class Settler {
 public:
  Settler(TableChange& change, const Mutation& mutation)
      : change_(change),
        mutation_(mutation),
        layout_(*change.table()->layout),
        resources_(change.context().resources()) {}

  void run() {
    const std::vector<StoredPartPtr> all = change_.parts(mutation_.parts);
    if (all.empty()) return;
    const bool deletes_versions = layout_.folding.kind == Folding::Kind::replacing && mutation_.assignments.empty() &&
                                  !keys_stay_in_partition(layout_) &&
                                  all.front()->partition.id != all.back()->partition.id;
    if (deletes_versions) {
      const Batch keys = keys_where(all, PartReading::final, false, false);
      for (size_t i = 0; keys.rows > 0 && i < all.size(); ++i) {
        if (i == 0) conditions_ = conditions_for(keys);
        change_.delete_rows(*all[i], take_rows(*all[i], nullptr));
      }
    }
    fold(unsettled_parts());
  }

 private:
  /// Those of the partitions in which a key may have rows that are not folded.
  [[nodiscard]] std::vector<StoredPartPtr> unsettled_parts() const {
    std::map<std::string, size_t> counts;
    for (const StoredPartPtr& part : change_.parts(mutation_.parts))
      counts[part->partition.id] += is_folded(*part->part) ? 1 : 2;
    return change_.parts([&](const StoredPart& part) { return counts[part.partition.id] > 1; });
  }

  void fold(const std::vector<StoredPartPtr>& parts) {
    if (parts.empty()) return;
    std::vector<Batch> found = {keys_where(parts, PartReading::stored, true, true)};
    if (layout_.folding.computes()) found.push_back(keys_where(parts, PartReading::final, true, true));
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

  /// The sorting keys of the rows that the mutation is about; with `limited`, of most_keys of them at most.
  [[nodiscard]] Batch keys_where(std::span<const StoredPartPtr> parts, PartReading reading, bool by_partition,
                                 bool limited) const {
    const std::vector<size_t> columns = used_columns(layout_.sorting_key);
    const auto number = [](size_t value) { return sql::Literal{sql::Literal::Kind::integer, std::to_string(value)}; };
    sql::Select select{
        .columns = {sql::make_expr(number(1))},
        .where = mutation_.where,
        .limit = {.count = limited ? sql::make_expr(number(most_keys)) : nullptr},
        .settings = {{.name = "do_not_merge_across_partitions_select_final", .value = number(by_partition ? 1 : 0)}}};
    for (const size_t column : columns) select.columns.push_back(sql::make_identifier(layout_.columns[column].name));
    const Plan plan = change_.plan(std::move(select), parts, reading);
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

}  // namespace stoa
