#include <fmt/format.h>

#include "storage/pruning.h"

namespace stoa {
namespace {

PruningStep::Count count_left(const ScanRequest& request, const ScanShortcuts& shortcuts) {
  const Pruner pruner(*request.layout, shortcuts);
  PruningStep::Count left;
  for (const PartPtr& part : request.parts) {
    const size_t before = left.granules;
    for (const RowGroup& group : part->file()->footer().groups) {
      const GroupReader reader(part, 0, group, *request.layout, {});
      Buffer<uint8_t> all(reader.granules(), Outcomes::may_be_true);
      for (const ExpressionPtr& condition : request.conditions) {
        std::ranges::transform(all, pruner.outcomes(*condition, reader), all.begin(), std::bit_and());
      }
      for (size_t granule = 0; granule < all.size(); ++granule) {
        if (all[granule] == 0) continue;
        ++left.granules;
        left.rows += std::min(reader.granule_rows(), reader.rows() - (granule * reader.granule_rows()));
      }
    }
    left.parts += left.granules > before ? 1 : 0;
  }
  return left;
}

constexpr ScanShortcuts no_shortcuts{.partition_key = false, .primary_key = false, .min_max = false, .skip_indexes = 0};

bool can_use(const ScanRequest& request, const ScanShortcuts& shortcuts) {
  const Pruner pruner(*request.layout, shortcuts);
  return std::ranges::any_of(request.conditions,
                             [&](const ExpressionPtr& condition) { return pruner.can_judge(*condition); });
}

/// One side of an OR is enough, as zones or other indexes may judge the others.
bool can_judge_part(const Pruner& pruner, const Expression& condition) {
  if (pruner.can_judge(condition)) return true;
  return condition.kind == Expression::Kind::call && condition.function->logical_role() != LogicalRole::none &&
         std::ranges::any_of(condition.arguments,
                             [&](const ExpressionPtr& operand) { return can_judge_part(pruner, *operand); });
}

ScanShortcuts only_index(const ScanRequest& request, size_t place) {
  ScanShortcuts only = no_shortcuts;
  only.skip_indexes = request.shortcuts.skip_indexes & (uint64_t{1} << place);
  return only;
}

}  // namespace

bool index_serves(const ScanRequest& request, size_t place, const Expression& condition) {
  return can_judge_part(Pruner(*request.layout, only_index(request, place)), condition);
}

size_t count_granules(const ScanRequest& request) { return count_left(request, request.shortcuts).granules; }

bool can_use_index(const ScanRequest& request, size_t place) { return can_use(request, only_index(request, place)); }

std::string why_key_is_unused(const ScanRequest& request) {
  const PartLayout& layout = *request.layout;
  ScanShortcuts only = no_shortcuts;
  only.primary_key = true;
  if (can_use(request, only)) return "";
  if (request.conditions.empty()) return "the query has no condition on this table";
  const std::vector<size_t> key = used_columns(layout.sorting_key);
  for (const ExpressionPtr& condition : request.conditions) {
    const std::vector<size_t> read = used_columns(*condition);
    if (std::ranges::find_first_of(read, key) == read.end()) continue;
    return fmt::format("{} is not a comparison of the key with constants", to_string(*condition));
  }
  return "no condition reads a column of the key";
}

std::vector<PruningStep> explain_pruning(const ScanRequest& request) {
  const PartLayout& layout = *request.layout;
  const ScanShortcuts& wanted = request.shortcuts;
  ScanShortcuts allowed = no_shortcuts;
  PruningStep::Count before = count_left(request, allowed);
  std::vector<PruningStep> steps;
  const auto add_step = [&](const char* kind) -> PruningStep& {
    const PruningStep::Count after = count_left(request, allowed);
    return steps.emplace_back(kind, std::exchange(before, after), after);
  };
  allowed.partition_key = wanted.partition_key && !layout.partition_key.empty();
  if (allowed.partition_key) add_step("Partition");
  allowed.primary_key = wanted.primary_key && !layout.sorting_key.empty();
  if (allowed.primary_key) add_step("PrimaryKey");
  for (size_t place = 0; place < layout.indexes.size(); ++place) {
    if (!can_use_index(request, place)) continue;
    allowed.skip_indexes |= uint64_t{1} << place;
    add_step("Skip").index = &layout.indexes[place];
  }
  allowed.min_max = wanted.min_max;
  if (allowed.min_max || steps.empty()) add_step("MinMax");
  return steps;
}

}  // namespace stoa
