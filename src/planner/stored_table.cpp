#include "planner/stored_table.h"

#include "planner/forced_indexes.h"
#include "planner/steps.h"
#include "stoa/base/settings.h"

namespace stoa {
namespace {

/// A smaller ReplacingMergeTree is sorted for FINAL as the other engines are, and so comes in the order of its key.
constexpr uint64_t least_masked_rows = 1 << 16;

uint64_t usable_indexes(const PartLayout& layout, const Settings& settings) {
  const std::vector<std::string> ignored = listed_names(settings.ignore_data_skipping_indices);
  uint64_t usable = 0;
  for (size_t place = 0; settings.use_skip_indexes && place < layout.indexes.size(); ++place) {
    if (std::ranges::count(ignored, layout.indexes[place].name) == 0) usable |= uint64_t{1} << place;
  }
  return usable;
}

/// Puts FINAL on top of a scan of all columns.
Plan add_final(Plan plan, const Table& table, const BindContext& context) {
  auto& scan = *plan.as<step::Scan>();
  const PartLayout& layout = *table.scan_layout;
  const bool by_partition = context.settings.do_not_merge_across_partitions_select_final;
  uint64_t rows = 0;
  for (const PartPtr& part : scan.request.parts) rows += part->size().rows;
  if (layout.folding.kind == Folding::Kind::replacing && rows >= least_masked_rows &&
      context.settings.query_plan_enable_optimizations) {
    scan.latest = table.latest_rows;
    scan.across_partitions = !by_partition && !keys_stay_in_partition(layout);
    if (!layout.folding.sign) return plan;
    return add_step(std::move(plan),
                    step::Filter{make_call(
                        "equals", {layout.column(*layout.folding.sign), make_constant(0, TypeId::uint8)}, context)});
  }

  step::Fold fold{.folding = layout.folding, .keys = layout.sorting_key};
  if (by_partition) fold.keys.insert(fold.keys.begin(), layout.column(layout.place_of(ColumnOrigin::partition_id)));
  step::Sort sort;
  for (const size_t column : append_columns(plan, fold.keys)) sort.keys.push_back({.column = column});
  for (const ColumnOrigin origin : {ColumnOrigin::part_index, ColumnOrigin::part_offset})
    sort.keys.push_back({.column = layout.place_of(origin)});
  return add_step(add_step(std::move(plan), std::move(sort)), std::move(fold));
}

}  // namespace

StoredTable StoredTable::of(std::string name, TablePtr definition, std::span<const StoredPartPtr> parts) {
  StoredTable table{.name = std::move(name), .definition = std::move(definition)};
  table.parts.reserve(parts.size());
  for (const StoredPartPtr& part : parts) table.parts.push_back(part->part);
  return table;
}

Relation open_stored(StoredTable table, bool final, const BindContext& context) {
  const Settings& settings = context.settings;
  const Table& definition = *table.definition;
  const PartLayout& layout = *definition.scan_layout;
  ScanRequest request{.layout = definition.scan_layout, .parts = std::move(table.parts)};

  request.shortcuts = {.partition_key = settings.use_partition_pruning,
                       .primary_key = settings.use_primary_key,
                       .min_max = settings.use_skip_indexes,
                       .skip_indexes = usable_indexes(layout, settings),
                       .reorder_conditions = settings.optimize_move_to_prewhere};

  Relation relation{.plan = scan_of_all_columns({.table = std::move(table.name), .request = std::move(request)})};
  for (const TableColumn& column : definition.columns) {
    if (column.default_kind == DefaultKind::ephemeral) continue;
    const bool is_included =
        column.stored_at ? settings.asterisk_include_materialized_columns : settings.asterisk_include_alias_columns;
    relation.columns.push_back({.name = column.name,
                                .type = column.type,
                                .position = column.stored_at.value_or(0),
                                .computed = column.stored_at ? nullptr : column.default_expr,
                                .in_asterisk = column.is_ordinary() || is_included});
  }
  for (size_t place = definition.layout->columns.size(); place < layout.columns.size(); ++place) {
    relation.add_virtual(layout.columns[place].name, layout.columns[place].type, place);
  }
  relation.sample_key = definition.storage.sample_by;
  relation.add_virtual("_sample_factor", TypeId::float64, sql::make_literal(sql::Literal::Kind::integer, "1"));
  if (final && layout.folding.kind != Folding::Kind::none)
    relation.plan = add_final(std::move(relation.plan), definition, context);
  return relation;
}

}  // namespace stoa
