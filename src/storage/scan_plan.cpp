#include "storage/scan_plan.h"

#include "stoa/columns/sort_bound.h"
#include "storage/pruning.h"

namespace stoa {
namespace {

/// With fewer pieces than this, reading them in the order of a sort is not worth the trouble.
constexpr size_t least_ordered_pieces = 8;

/// The rows of `group` that may match, in pieces that never span a multiple of batch_rows. They have no reader yet.
std::vector<ScanPiece> prune(const ScanRequest& request, const Pruner& pruner, const GroupReader& group) {
  Buffer<uint8_t> possible(group.granules(), Outcomes::may_be_true);
  Buffer<uint64_t> proven(group.granules(), 0);
  for (const ColumnHint& hint : request.hints) {
    std::ranges::transform(possible, pruner.outcomes(hint, group), possible.begin(), std::bit_and());
  }
  for (size_t i = 0; i < request.conditions.size(); ++i) {
    const Buffer<uint8_t> outcomes = pruner.outcomes(*request.conditions[i], group);
    std::ranges::transform(possible, outcomes, possible.begin(), std::bit_and());
    if (std::ranges::count(possible, 0) == std::ssize(possible)) return {};
    for (size_t granule = 0; i < 64 && granule < outcomes.size(); ++granule) {
      proven[granule] |= static_cast<uint64_t>(outcomes[granule] == Outcomes::may_be_true) << i;
    }
  }

  std::vector<ScanPiece> pieces;
  for (size_t granule = 0; granule < possible.size(); ++granule) {
    const size_t end = std::min((granule + 1) * group.granule_rows(), group.rows());
    for (size_t row = granule * group.granule_rows(); possible[granule] != 0 && row < end;) {
      if (row % batch_rows == 0 || pieces.empty() || pieces.back().begin + pieces.back().rows != row) {
        pieces.push_back({.begin = static_cast<uint32_t>(row), .proven = ~uint64_t{0}});
      }
      const size_t rows = std::min(end - row, batch_rows - (row % batch_rows));
      pieces.back().rows += rows;
      pieces.back().proven &= proven[granule];
      row += rows;
    }
  }
  return pieces;
}

struct PrunedGroup {
  size_t part;
  const RowGroup* group;
  std::vector<ScanPiece> pieces;
};

/// The row groups of which something is left.
std::vector<PrunedGroup> prune_parts(const ScanRequest& request, const Pruner& pruner) {
  std::vector<PrunedGroup> groups;
  for (size_t index = 0; index < request.parts.size(); ++index) {
    const PartPtr& part = request.parts[index];
    if (!part || part->live_rows() == 0) continue;
    const std::shared_ptr<const PartFile> file = part->file();
    for (const RowGroup& group : file->footer().groups) {
      std::vector<ScanPiece> pieces = prune(request, pruner, GroupReader(part, index, group, *request.layout, {}));
      if (!pieces.empty()) groups.push_back({.part = index, .group = &group, .pieces = std::move(pieces)});
    }
  }
  return groups;
}

/// For each granule, a value that none of its rows sorts before. NULL stands for NaN too.
Vector earliest_in_granules(const Zones& zones, SortOrder order) {
  const Vector& bound = order.descending ? zones.max : zones.min;
  if (!order.nulls_first) return bound;
  Buffer<uint8_t> marks(zones.contents.values<uint8_t>());
  for (uint8_t& mark : marks) mark = static_cast<uint8_t>(mark != Zones::has_value);
  return bound.with_nulls(Vector(std::move(marks)));
}

/// Of the granules that each piece spans, the one that `earliest` puts first.
Vector earliest_in_pieces(const Vector& earliest, std::span<const ScanPiece> pieces, size_t granule_rows,
                          SortOrder order) {
  const Vector keys = earliest.is_coded() ? earliest.code_vector() : earliest;
  Buffer<uint32_t> granules;
  for (const ScanPiece& piece : pieces) {
    size_t best = piece.begin / granule_rows;
    for (size_t next = best + 1; next * granule_rows < piece.begin + piece.rows; ++next) {
      if (compare_rows(keys, next, keys, best, order) < 0) best = next;
    }
    granules.push_back(static_cast<uint32_t>(best));
  }
  return earliest.take(granules);
}

/// Puts first the pieces that promise the earliest rows, so that the bound soon excludes the others.
void order_by_promise(ScanPlan& plan, const Vector& earliest, SortOrder order) {
  const SortColumn column{.values = earliest, .order = order};
  const Buffer<uint32_t> sorted = sort_rows({&column, 1}, earliest.size());
  std::vector<ScanPiece> pieces;
  pieces.reserve(sorted.size());
  for (const uint32_t index : sorted) pieces.push_back(std::move(plan.pieces[index]));
  plan = {.pieces = std::move(pieces), .earliest = earliest.take(sorted)};
}

}  // namespace

ScanPlan plan_scan(const ScanRequest& request) {
  const Pruner pruner(*request.layout, request.shortcuts);
  const bool bounded = request.bound && pruner.may_use_column(request.bounded_column);
  std::vector<PrunedGroup> groups = prune_parts(request, pruner);
  ScanPlan plan;
  std::vector<Vector> earliest;
  for (auto& [part, group, pieces] : groups) {
    ReadForecast forecast{.alone = groups.size() == 1};
    for (const ScanPiece& piece : pieces) forecast.rows += piece.rows;
    const auto reader = std::make_shared<GroupReader>(request.parts[part], part, *group, *request.layout, forecast);
    if (const auto zones = bounded ? reader->column_zones(request.bounded_column) : std::nullopt) {
      const SortOrder order = request.bound->order();
      earliest.push_back(
          earliest_in_pieces(earliest_in_granules(*zones, order), pieces, reader->granule_rows(), order));
    }
    for (ScanPiece& piece : pieces) {
      piece.group = reader;
      plan.pieces.push_back(std::move(piece));
    }
  }
  if (earliest.size() == groups.size() && plan.pieces.size() >= least_ordered_pieces) {
    order_by_promise(plan, Vector::concat(earliest), request.bound->order());
  }
  return plan;
}

}  // namespace stoa
