#include "storage/projection.h"

#include "stoa/columns/hash.h"
#include "stoa/columns/runs.h"
#include "stoa/columns/sort.h"
#include "stoa/functions/evaluator.h"
#include "stoa/storage/scan.h"
#include "storage/part_file.h"

namespace stoa {
namespace {

bool has_floats(const Type& type) { return type.is_float() || std::ranges::any_of(type.children(), has_floats); }

Batch aggregated(const Projection& projection, const Batch& rows, const Workers& workers) {
  Batch keys = Evaluator(projection.keys).evaluate(rows);
  // GROUP BY tells floats apart by their bits, where a sort takes -0 for 0.
  for (size_t i = 0; i < projection.keys.size(); ++i) {
    const Type& type = projection.keys[i]->type;
    if (has_floats(type)) keys.columns.push_back(serialize_rows(type, keys.columns[i]));
  }
  std::vector<SortColumn> by_keys;
  by_keys.reserve(keys.columns.size());
  for (const Vector& column : keys.columns) by_keys.push_back({.values = column});
  const Buffer<uint32_t> order = sort_rows(by_keys, rows.rows, workers);
  const Batch sorted = keys.take(order);
  const Buffer<uint8_t> starts = mark_changes(sorted.columns, sorted.rows);
  Batch groups = sorted.filter(Selection(starts));
  groups.columns.resize(projection.keys.size() + projection.functions.size());
  workers.run(projection.functions.size(), [&](size_t i, size_t) {
    const AggregateCall& call = projection.functions[i].state;
    groups.columns[projection.keys.size() + i] =
        aggregate_runs(*call.function, Evaluator(call.arguments).evaluate(rows).take(order).columns, starts);
  });
  return groups;
}

}  // namespace

std::string encode_projection(const Projection& projection, const Batch& rows, const PartTarget& target) {
  Batch own{.rows = rows.rows};
  if (projection.aggregates) {
    own = aggregated(projection, rows, target.workers);
  } else {
    for (const size_t column : projection.inputs) own.columns.push_back(rows.columns[column]);
  }

  StringSink out;
  write_part({&own, 1}, {.layout = *projection.layout,
                         .out = out,
                         .effort = target.effort,
                         .workers = target.workers,
                         .control = target.control});
  return out.text();
}

std::vector<PartPtr> projected_parts(const Part& part, const Projection& projection) {
  std::vector<PartPtr> parts;
  if (!part.deleted().empty()) return parts;
  const std::shared_ptr<const PartFile> file = part.file();
  for (const RowGroup& group : file->footer().groups) {
    const auto found = group.derived.find(projection.signature);
    if (found == group.derived.end()) return {};
    parts.push_back(file->inner_part(found->second, part.name()));
  }
  return parts;
}

}  // namespace stoa
