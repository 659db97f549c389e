#include "stoa/execution/trace.h"

#include <algorithm>

namespace stoa {
namespace {

constexpr size_t most_names = 256;
constexpr size_t most_scans = 64;

void add_columns(const Expression& expression, std::vector<size_t>& columns) {
  if (expression.kind == Expression::Kind::column && !std::ranges::contains(columns, expression.column)) {
    columns.push_back(expression.column);
  }
  for (const ExpressionPtr& argument : expression.arguments) add_columns(*argument, columns);
}

}  // namespace

void Trace::add_name(const EntryKey& key, TableId id) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = std::ranges::find(names_, key, &Name::key); known != names_.end()) {
    if (id != 0) known->id = id;
  } else if (names_.size() < most_names) {
    names_.push_back({key, id});
  }
}

ScanReport* Trace::add_scan(const std::string& table, const ScanRequest& request) {
  const std::scoped_lock lock(mutex_);
  if (scans_.size() == most_scans) return nullptr;
  Scan& scan = scans_.emplace_back(table, request.columns);
  for (const ExpressionPtr& condition : request.conditions) add_columns(*condition, scan.columns);
  scan.report.layout = request.layout;
  return &scan.report;
}

}  // namespace stoa
