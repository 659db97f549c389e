#include "storage/scan_plan.h"

#include "stoa/columns/sort_bound.h"
#include "storage/pruning.h"

namespace stoa {
namespace {

/// With fewer pieces than this, reading them in the order of a sort is not worth the trouble.
constexpr size_t least_ordered_pieces = 8;

std::vector<ScanPiece> pieces_of(const GroupReader& group, std::span<const uint8_t> possible,
                                 std::span<const uint64_t> proven) {
  std::vector<ScanPiece> pieces;
  for (size_t granule = 0; granule < possible.size(); ++granule) {
    if (possible[granule] == 0) continue;
    const size_t end = std::min((granule + 1) * group.granule_rows(), group.rows());
    for (size_t row = granule * group.granule_rows(); row < end;) {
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

/// Prunes by zones first and by skip indexes after them, so that it is known what each index adds.
class ScanPruner {
 public:
  ScanPruner(const ScanRequest& request, ScanReport& report)
      : request_(request), report_(report), by_zones_(*request.layout, without_indexes(request.shortcuts)) {
    for (size_t place = 0; place < request.layout->indexes.size(); ++place) {
      for (size_t i = 0; i < request.conditions.size(); ++i) {
        if (!index_serves(request, place, *request.conditions[i])) continue;
        if (report.indexes.empty() || report.indexes.back().place != place) report.indexes.push_back({.place = place});
        served_[i].push_back(report.indexes.size() - 1);
      }
    }
    if (!request.layout->indexes.empty()) by_all_.emplace(*request.layout, request.shortcuts);
  }

  [[nodiscard]] const Pruner& by_zones() const { return by_zones_; }
  [[nodiscard]] const Pruner& by_all() const { return by_all_ ? *by_all_ : by_zones_; }

  /// The rows of `group` that may match, in pieces that never span a multiple of batch_rows. They have no reader yet.
  std::vector<ScanPiece> prune(const GroupReader& group) {
    report_.granules += group.granules();
    Buffer<uint8_t> possible(group.granules(), Outcomes::may_be_true);
    Buffer<uint64_t> proven(group.granules(), 0);
    size_t left = group.granules();
    const auto narrow = [&](const Buffer<uint8_t>& outcomes, size_t condition) {
      std::ranges::transform(possible, outcomes, possible.begin(), std::bit_and());
      left = possible.size() - std::ranges::count(possible, 0);
      if (left == 0 || condition >= 64) return;
      std::transform(proven.begin(), proven.end(), outcomes.begin(), proven.begin(),
                     [condition](uint64_t bits, uint8_t outcome) {
                       return bits | (static_cast<uint64_t>(outcome == Outcomes::may_be_true) << condition);
                     });
    };
    for (const ColumnHint& hint : request_.hints) narrow(by_all().outcomes(hint, group), SIZE_MAX);
    for (size_t i = 0; left > 0 && i < request_.conditions.size(); ++i) {
      narrow(by_zones_.outcomes(*request_.conditions[i], group), i);
    }
    for (const auto& [condition, indexes] : served_) {
      if (left == 0) break;
      const size_t before = left;
      narrow(by_all().outcomes(*request_.conditions[condition], group), condition);
      for (const size_t i : indexes) {
        ScanReport::Index& index = report_.indexes[i];
        if (!group.derived(request_.layout->indexes[index.place].signature)) continue;
        index.granules_before += before;
        index.granules_after += left;
      }
    }
    if (left == 0) return {};
    ++report_.groups_left;
    report_.granules_of_groups += group.granules();
    report_.granules_left += left;
    return pieces_of(group, possible, proven);
  }

 private:
  static ScanShortcuts without_indexes(ScanShortcuts shortcuts) {
    shortcuts.skip_indexes = 0;
    return shortcuts;
  }

  const ScanRequest& request_;
  ScanReport& report_;
  Pruner by_zones_;
  std::optional<Pruner> by_all_;

  /// For each condition that indexes serve, their places in the report.
  std::map<size_t, std::vector<size_t>> served_;
};

struct PrunedGroup {
  size_t part;
  const RowGroup* group;
  std::vector<ScanPiece> pieces;
};

/// The row groups of which something is left.
std::vector<PrunedGroup> prune_parts(const ScanRequest& request, ScanPruner& pruner) {
  std::vector<PrunedGroup> groups;
  for (size_t index = 0; index < request.parts.size(); ++index) {
    const PartPtr& part = request.parts[index];
    if (!part || part->live_rows() == 0) continue;
    const std::shared_ptr<const PartFile> file = part->file();
    for (const RowGroup& group : file->footer().groups) {
      std::vector<ScanPiece> pieces = pruner.prune(GroupReader(part, index, group, *request.layout, {}));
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
  plan.pieces = std::move(pieces);
  plan.earliest = earliest.take(sorted);
}

}  // namespace

ScanPlan plan_scan(const ScanRequest& request, ScanReport& report) {
  ScanPruner pruner(request, report);
  const bool bounded = request.bound && pruner.by_all().may_use_column(request.bounded_column);
  std::vector<PrunedGroup> groups = prune_parts(request, pruner);
  ScanPlan plan;
  for (const ExpressionPtr& condition : request.conditions)
    plan.is_judged.push_back(pruner.by_zones().can_judge(*condition));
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
