#include "planner/forced_indexes.h"

#include <ranges>

#include "planner/steps.h"
#include "stoa/base/settings.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

void check_scan(const step::Scan& scan, const Settings& settings) {
  const std::vector<std::string>& matching = scan.matching_projections;
  const std::string& wanted = settings.force_optimize_projection_name;
  if (settings.force_optimize_projection && settings.optimize_use_projections && matching.empty()) {
    throw Error(ErrorCode::projection_not_used, "No projection of {} matches the query (force_optimize_projection)",
                scan.table);
  }
  if (!wanted.empty() && std::ranges::count(matching, wanted) == 0) {
    throw Error(ErrorCode::incorrect_data,
                "The projection {} does not match the query (force_optimize_projection_name)", quoted_name(wanted));
  }
  if (!scan.projection.empty()) return;
  if (settings.force_primary_key && !why_key_is_unused(scan.request).empty()) {
    throw Error(ErrorCode::index_not_used, "The primary key of {} is of no use to the query (force_primary_key): {}",
                scan.table, why_key_is_unused(scan.request));
  }
  for (const std::string& name : listed_names(settings.force_data_skipping_indices)) {
    const std::vector<SkipIndex>& indexes = scan.request.layout->indexes;
    const size_t place = std::ranges::find(indexes, name, &SkipIndex::name) - indexes.begin();
    if (place < indexes.size() && can_use_index(scan.request, place)) continue;
    throw Error(ErrorCode::index_not_used, "The index {} is of no use to the query (force_data_skipping_indices)",
                quoted_name(name));
  }
}

}  // namespace

std::vector<std::string> listed_names(std::string_view list) {
  std::vector<std::string> names;
  for (const auto piece : std::views::split(list, ',')) {
    std::string name(piece.begin(), piece.end());
    std::erase_if(name, [](char c) { return std::string_view(" `'\"").contains(c); });
    if (!name.empty()) names.push_back(std::move(name));
  }
  return names;
}

void check_forced_indexes(Plan& plan, const Settings& settings) {
  for_each_scan(plan, [&](const step::Scan& scan) { check_scan(scan, settings); });
}

}  // namespace stoa
