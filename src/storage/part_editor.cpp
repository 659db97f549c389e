#include "stoa/storage/part_editor.h"

#include <numeric>
#include <ranges>
#include <set>

#include "stoa/base/settings.h"
#include "stoa/base/text.h"
#include "stoa/encoding/column_writer.h"
#include "stoa/storage/scan.h"
#include "stoa/storage/store.h"
#include "storage/group_reader.h"
#include "storage/merge_policy.h"
#include "storage/row_group_writer.h"

namespace stoa {
namespace {

constexpr uint64_t run_rows = 1 << 20;
constexpr uint64_t run_bytes = 128 << 20;

/// The type that `footer` has for `column`, if it has the column and that is not good as it is.
std::optional<Type> outdated_type(const PartFooter& footer, const StoredColumn& column) {
  const PartFooter::Column* stored = footer.find(column.id);
  if (stored == nullptr || stored->type == column.type.name()) return std::nullopt;
  Type type = Type::parse(stored->type);
  return stores_alike(type, column.type) ? std::nullopt : std::optional(std::move(type));
}

/// `layout`, in which each column that the part has in another type is computed from a further one of that type.
PartLayout converting(const PartFooter& footer, PartLayout layout) {
  const Settings settings;
  const BindContext context{.settings = settings, .zone = *layout.zone};
  for (size_t i = 0, count = layout.columns.size(); i < count; ++i) {
    StoredColumn& column = layout.columns[i];
    if (column.needs_values && footer.find(column.id) == nullptr) {
      throw Error(ErrorCode::aborted,
                  "Column {} was added after these rows were written, and its default cannot be computed now",
                  quoted_name(column.name))
          .with_hint("Nothing was changed. If this was an insert, send it again.");
    }
    const std::optional<Type> type = outdated_type(footer, column);
    if (!type) continue;
    const ExpressionPtr old = make_column(layout.columns.size(), *type);
    ExpressionPtr value = make_conversion(old, column.type, Conversion::store, context);
    if (type->nullable() && !column.type.nullable() && column.if_missing) {
      value = make_call("if", {make_call("isNull", {old}, context), column.if_missing, value}, context);
    }
    column.if_missing = make_conversion(value, column.type, Conversion::cast, context);
    layout.columns.push_back({.id = std::exchange(column.id, 0), .type = *type});
  }
  return layout;
}

/// Whether the order of a part's rows, or the zones of its keys, are not those of `layout`.
bool has_other_key(const PartFooter& footer, const PartLayout& layout) {
  return footer.key != key_signature(layout) || std::ranges::any_of(key_columns(layout), [&](size_t column) {
           return outdated_type(footer, layout.columns[column]).has_value();
         });
}

/// A whole column of a row group, with the values of `patch` at `index`, if that is one of its columns.
Vector patched_column(const GroupReader& group, size_t column, const Patch& patch) {
  const size_t index = std::ranges::find(patch.columns, column) - patch.columns.begin();
  const auto* first = std::ranges::lower_bound(patch.rows, group.first_row());
  const auto* last = std::ranges::lower_bound(patch.rows, group.first_row() + group.rows());
  const bool is_patched = index < patch.columns.size() && first != last;
  std::vector<Vector> pieces;
  if (!is_patched || static_cast<size_t>(last - first) < group.rows())
    pieces.push_back(group.read_all(column, 0, group.rows()));
  if (!is_patched) return join_for_writing(pieces);
  const size_t old_rows = pieces.empty() ? 0 : group.rows();
  pieces.push_back(patch.values[index].slice(first - patch.rows.begin(), last - first));
  Buffer<uint32_t> sources(group.rows());
  std::iota(sources.begin(), sources.end(), 0);
  for (const auto* row = first; row != last; ++row) sources[*row - group.first_row()] = old_rows + (row - first);
  // Joining again leaves the replaced strings out of the dictionary.
  return join_for_writing(std::array{join_for_writing(pieces).take(sources)});
}

std::optional<WrittenPart> unless_empty(WrittenPart part) {
  return part.size.rows == 0 ? std::nullopt : std::optional(std::move(part));
}

size_t memory_limit_for(uint64_t rows) { return rows < run_rows ? small_part_bytes : 0; }

}  // namespace

bool stores_alike(const Type& from, const Type& to) {
  if (from.nullable() != to.nullable()) return false;
  if (from.is_enum() && to.is_integer()) return from.physical() == to.physical();
  if (from.id() != to.id()) return false;
  if (from.is_enum()) {
    return std::ranges::all_of(from.enum_entries(), [&](const EnumEntry& entry) {
      // A label may be renamed, but not be given another value.
      const EnumEntry* same_label = to.find_enum(entry.label);
      return same_label != nullptr
                 ? same_label->value == entry.value
                 : to.find_enum(entry.value) != nullptr && from.find_enum(to.find_enum(entry.value)->label) == nullptr;
    });
  }
  if (from.is_datetime()) return from.scale() == to.scale();
  if (is_scalar(from.physical())) return from.bare() == to.bare();
  return std::ranges::equal(from.member_names(), to.member_names()) &&
         std::ranges::equal(from.children(), to.children(), stores_alike);
}

bool has_column(const Part& part, uint32_t id) { return part.file()->footer().find(id) != nullptr; }

bool is_folded(const Part& part) { return part.file()->footer().folded; }

WrittenPart PartEditor::write_merged(std::span<const PartPtr> parts, Effort effort, bool folds) const {
  uint64_t rows = 0;
  for (const PartPtr& part : parts) rows += part->live_rows();
  return store_.write(effort, memory_limit_for(rows), [&](ByteSink& out) {
    return merge_parts(
        parts,
        {.layout = layout_, .out = out, .effort = effort, .workers = workers_, .control = control_, .folds = folds});
  });
}

std::optional<WrittenPart> PartEditor::merge(std::vector<PartPtr> parts) const {
  while (parts.size() > max_merge_width) {
    std::vector<PartPtr> fewer;
    for (size_t first = 0; first < parts.size(); first += max_merge_width) {
      fewer.push_back(write_merged(std::span(parts).subspan(first, std::min(max_merge_width, parts.size() - first)),
                                   Effort::light, true)
                          .open());
    }
    parts = std::move(fewer);
  }
  return unless_empty(write_merged(parts, Effort::full, true));
}

std::optional<WrittenPart> PartEditor::compact(const PartPtr& part) const {
  return unless_empty(write_merged({&part, 1}, Effort::full, is_folded(*part)));
}

WrittenPart PartEditor::rewrite(const PartPtr& part, const PartLayout& from, const Patch& patch) const {
  const std::shared_ptr<const PartFile> file = part->file();
  const PartLayout reading = converting(file->footer(), from);
  WrittenPart written = store_.write(Effort::full, memory_limit_for(part->size().rows), [&](ByteSink& out) {
    PartLayout layout = layout_;
    layout.granule_rows = file->footer().granule_rows;
    const PartTarget target{.layout = layout,
                            .out = out,
                            .effort = Effort::full,
                            .workers = workers_,
                            .control = control_,
                            .folds = file->footer().folded};
    RowGroupWriter writer(target);
    for (const RowGroup& group : file->footer().groups) {
      const GroupReader reader(part, 0, group, reading, {.rows = group.rows});
      const bool is_touched = std::ranges::lower_bound(patch.rows, reader.first_row()) !=
                              std::ranges::lower_bound(patch.rows, reader.first_row() + group.rows);
      writer.copy({.file = *file,
                   .group = group,
                   .unchanged =
                       [&](size_t column) {
                         return is_touched && std::ranges::count(patch.columns, column) > 0
                                    ? nullptr
                                    : file->find_chunk(group, reading.columns[column].id);
                       },
                   .fetch = [&](size_t column) { return patched_column(reader, column, patch); }});
    }
    return writer.finish();
  });
  written.deleted = part->deleted();
  return written;
}

bool PartEditor::fits(const Part& part) const {
  const std::shared_ptr<const PartFile> file = part.file();
  const PartFooter& footer = file->footer();
  return footer.key == key_signature(layout_) && std::ranges::none_of(layout_.columns, [&](const StoredColumn& column) {
           return outdated_type(footer, column) || (column.needs_values && footer.find(column.id) == nullptr);
         });
}

bool PartEditor::is_complete(const Part& part) const {
  const PartFooter& footer = part.file()->footer();
  std::set<uint64_t> wanted;
  for (const SkipIndex& index : layout_.indexes) wanted.insert(index.signature);
  for (const Projection& projection : layout_.projections) wanted.insert(projection.signature);
  return std::ranges::is_permutation(footer.columns, layout_.columns, {}, &PartFooter::Column::id, &StoredColumn::id) &&
         std::ranges::all_of(footer.groups, [&](const RowGroup& group) {
           return std::ranges::equal(std::views::keys(group.derived), wanted);
         });
}

std::optional<WrittenPart> PartEditor::conform(const PartPtr& part) const {
  const std::shared_ptr<const PartFile> file = part->file();
  if (!has_other_key(file->footer(), layout_)) return rewrite(part, layout_);
  auto reading = std::make_shared<PartLayout>(converting(file->footer(), layout_));
  reading->sorting_key.clear();
  reading->partition_key.clear();
  Sorter sorter(*this);
  for_each_batch({.layout = std::move(reading), .parts = {part}}, layout_.all_columns(), control_,
                 [&](Batch rows) { sorter.add(std::move(rows)); });
  return sorter.finish();
}

void PartEditor::Sorter::add(Batch rows) {
  rows_ += rows.rows;
  bytes_ += rows.byte_size();
  block_.push_back(std::move(rows));
  if (rows_ >= run_rows || bytes_ >= run_bytes) write_run();
}

void PartEditor::Sorter::write_run() {
  if (rows_ == 0) return;
  WrittenPart run = editor_.store_.write(Effort::light, small_part_bytes, [&](ByteSink& out) {
    return write_part(
        block_, {.layout = editor_.layout_, .out = out, .workers = editor_.workers_, .control = editor_.control_});
  });
  if (run.size.rows > 0) runs_.push_back(std::move(run));
  block_.clear();
  rows_ = bytes_ = 0;
}

std::optional<WrittenPart> PartEditor::Sorter::finish() {
  write_run();
  const std::vector<WrittenPart> runs = std::exchange(runs_, {});
  if (runs.size() <= 1) return runs.empty() ? std::nullopt : std::optional(runs[0]);
  std::vector<PartPtr> parts;
  parts.reserve(runs.size());
  for (const WrittenPart& run : runs) parts.push_back(run.open());
  return editor_.merge(std::move(parts));
}

}  // namespace stoa
