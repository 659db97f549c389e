#include "engine/table_change.h"

#include "engine/mutation.h"
#include "stoa/base/scope_exit.h"

namespace stoa {
namespace {

/// A part with fewer rows is written again instead of keeping its deleted ones.
constexpr uint64_t least_masked_rows = 1 << 14;

/// Inserts wait while a change catches up with at most this many rows of theirs, or with more after this many rounds.
constexpr uint64_t rows_with_inserts_held = 1 << 16;
constexpr size_t most_rounds = 8;

/// The note with the mark of the last statement with ON CLUSTER that has changed a table.
constexpr const char* task_note = "task";

}  // namespace

void require_own_rows(const Table& table) {
  if (!table.distributed && !table.kafka) return;
  throw Error(ErrorCode::not_implemented, "A {} table has no rows of its own to change", table.engine())
      .with_hint(table.distributed ? "Run the statement ON CLUSTER for the table that it stands for." : "");
}

TablePtr allowing_missing_columns(const Table& table) {
  PartLayout layout = *table.layout;
  for (StoredColumn& column : layout.columns) column.needs_values = false;
  auto lenient = std::make_shared<Table>(table);
  lenient->set_layout(std::move(layout));
  return lenient;
}

void extend_until_held(Claim& claim, const std::function<void(std::span<const StoredPartPtr>)>& take) {
  bool holds_inserts = false;
  for (uint64_t round = 1, rows = rows_with_inserts_held; !holds_inserts; ++round) {
    holds_inserts = rows < rows_with_inserts_held || round == most_rounds;
    const std::vector<StoredPartPtr> newer = claim.extend(holds_inserts);
    rows = 0;
    for (const StoredPartPtr& part : newer) rows += part->size.rows;
    if (!newer.empty()) take(newer);
  }
}

TableChange::TableChange(const sql::TableName& name, uint64_t new_parts, StatementContext& context)
    : context_(context),
      name_(name),
      table_(context.stored_table(name)),
      store_(context.store_of(*table_)),
      claim_(store_, table_->id, new_parts, context.resources().control) {
  context.move_to(claim_.snapshot(), table_->temporary);
  original_ = context.stored_table(name);
  if (original_->id != table_->id)
    throw Error(ErrorCode::aborted, "The table was replaced by another before it could be changed");
  table_ = original_;
  track(context.parts_of(*table_).all());
}

bool TableChange::is_repeat() const {
  const ClusterTask* task = context_.io().task;
  return task != nullptr && task->is_up_to(claim_.snapshot()->note(table_->id, task_note));
}

void TableChange::track(std::span<const StoredPartPtr> parts) {
  for (const StoredPartPtr& part : parts)
    drafts_[{part->partition.id, part->first_number}] = {.table = table_->id, .before = part, .after = part};
}

PartEditor TableChange::editor() const {
  return {store_, *table_->layout, context_.resources().workers, context_.resources().control};
}

std::vector<StoredPartPtr> TableChange::parts(const PartFilter& filter) const {
  std::vector<StoredPartPtr> parts;
  for (const auto& [place, draft] : drafts_) {
    if (draft.after && (!filter || filter(*draft.after))) parts.push_back(draft.after);
  }
  return parts;
}

Plan TableChange::plan(sql::Select select, std::span<const StoredPartPtr> parts, PartReading reading) const {
  StoredTable stored = StoredTable::of(full_name(context_.qualify(name_)), table_, parts);
  select.from = sql::TableExpr{.source = name_};
  return plan_over_parts(select, std::move(stored), reading, context_.plan_context());
}

void TableChange::replace(const StoredPart& part, const std::optional<WrittenPart>& written) {
  draft_of(part).after = written ? with_contents(part, *written) : nullptr;
}

void TableChange::delete_rows(const StoredPart& part, const RowMask& rows) {
  if (rows.empty()) return;
  const StoredPartPtr masked = with_deletions(part, rows);
  if (masked->part->live_rows() == 0) return replace(part, std::nullopt);
  if (part.size.rows >= least_masked_rows) {
    draft_of(part).after = masked;
    return;
  }
  replace(part, editor().compact(masked->part));
}

void TableChange::add(const PartitionName& partition, uint64_t number, const WrittenPart& written) {
  StoredPart part{written};
  part.partition = partition;
  part.first_number = part.last_number = number;
  part.written_at = part.oldest_insert_at = wall_time_now();
  drafts_[{partition.id, number}] = {.table = table_->id, .after = place_part(std::move(part))};
}

void TableChange::redefine(TablePtr table) {
  table_ = std::move(table);
  conform({});
}

void TableChange::conform(const PartFilter& filter) {
  const TablePtr wanted = std::exchange(table_, allowing_missing_columns(*table_));
  const ScopeExit restore([&] { table_ = wanted; });
  for (const StoredPartPtr& part : parts(filter)) {
    if (!editor().fits(*part->part)) replace(*part, editor().conform(part->part));
  }
  for (const TableColumn& column : wanted->columns) {
    if (column.stored_at && wanted->layout->columns[*column.stored_at].needs_values)
      fill_missing_column(*this, column, filter);
  }
}

void TableChange::commit() {
  // The rows that were inserted meanwhile must fit the new definition too.
  if (table_ != original_) {
    extend_until_held(claim_, [&](std::span<const StoredPartPtr> newer) {
      track(newer);
      const uint64_t first = (*std::ranges::min_element(newer, {}, &StoredPart::first_number))->first_number;
      conform([&](const StoredPart& part) { return part.first_number >= first; });
    });
  }
  for (auto& [place, draft] : drafts_) {
    if (draft.before != draft.after) edit_.changed.push_back(std::move(draft));
  }
  edit_.claim = &claim_;
  edit_.sharing.control = &context_.resources().control;
  if (const ClusterTask* task = context_.io().task) edit_.notes.push_back({table_->id, task_note, task->mark});
  context_.resources().control.check();
  if (table_ != original_ && claim_.turn() != nullptr) edit_.sharing.definition = Catalog::saved_bytes(table_);
  if (table_ == original_ || claim_.turn() != nullptr) {
    store_.commit(std::move(edit_));
  } else {
    context_.catalog_of(*table_).alter_table(original_, table_, std::move(edit_));
  }
}

}  // namespace stoa
