#include <fmt/format.h>

#include "stoa/planner/planner.h"

namespace stoa {
namespace {

std::string list_of(std::span<const ExpressionPtr> expressions) {
  std::vector<std::string> texts;
  for (const ExpressionPtr& expression : expressions) texts.push_back(to_string(*expression));
  return fmt::format("{}", fmt::join(texts, ", "));
}

std::string why_key_skips_nothing(const ScanRequest& request) {
  if (std::string reason = why_key_is_unused(request); !reason.empty()) return reason;
  const ExpressionPtr& first = request.layout->sorting_key[0];
  const std::vector<size_t> read = used_columns(request.conditions);
  const bool reads_first = std::ranges::find_first_of(read, used_columns(*first)) != read.end();
  return reads_first ? "every granule may have matching rows"
                     : fmt::format("no condition is on {}, by which the rows are sorted first", to_string(*first));
}

/// Writes the lines of one step.
struct Explainer {
  const Plan& plan;
  const ExplainOptions& options;
  std::vector<std::string>& lines;
  size_t depth = 0;

  void run() const {
    std::visit(*this, plan.step);
    for (size_t i = 0; options.header && i < plan.schema.size(); ++i) {
      line(0, fmt::format("{} {} {}", i == 0 ? "Header:" : "       ", plan.schema[i].name, plan.schema[i].type.name()));
    }
    for (const Plan& input : plan.inputs) Explainer{input, options, lines, depth + 1}.run();
  }

  void line(size_t indent, std::string_view text) const {
    lines.push_back(std::string(2 * (depth + indent), ' ').append(text));
  }

  void action(std::string_view label, const std::string& text) const {
    if (options.actions && !text.empty()) line(0, fmt::format("{}: {}", label, text));
  }

  void rows_action(uint64_t offset, uint64_t limit) const {
    if (limit != no_limit) action("Limit", std::to_string(limit));
    if (offset != 0) action("Offset", std::to_string(offset));
  }

  void indexes(const ScanRequest& request) const {
    line(0, "Indexes:");
    for (const PruningStep& step : explain_pruning(request)) {
      line(1, step.kind);
      if (step.index != nullptr) {
        line(2, "Name: " + step.index->name);
        line(2, fmt::format("Description: {} on {}", step.index->type, list_of(step.index->expressions)));
      } else if (step.kind != "MinMax") {
        line(2, "Keys: " +
                    list_of(step.kind == "Partition" ? request.layout->partition_key : request.layout->sorting_key));
      }
      line(2, "Condition: " + (request.conditions.empty() ? "true" : list_of(request.conditions)));
      line(2, fmt::format("Parts: {}/{}", step.after.parts, step.before.parts));
      line(2, fmt::format("Granules: {}/{}", step.after.granules, step.before.granules));
      const bool is_idle =
          step.kind == "PrimaryKey" && !request.conditions.empty() && step.after.granules == step.before.granules;
      if (is_idle) line(2, "Unused: " + why_key_skips_nothing(request));
    }
  }

  void operator()(const step::Scan& step) const {
    line(0, fmt::format("ReadFromMergeTree ({})", step.projection.empty() ? step.table : step.projection));
    action("Conditions", list_of(step.request.conditions));
    if (options.indexes) indexes(step.request);
  }

  void operator()(const step::Read& step) const { line(0, fmt::format("ReadFrom ({})", step.name)); }
  void operator()(const step::Distinct& /*step*/) const { line(0, "Distinct"); }
  void operator()(const step::UnionAll& /*step*/) const { line(0, "Union"); }

  void operator()(const step::Intersect& /*step*/) const { line(0, "IntersectOrExcept"); }
  void operator()(const step::ArrayJoin& /*step*/) const { line(0, "ArrayJoin"); }
  void operator()(const step::LimitBy& /*step*/) const { line(0, "LimitBy"); }
  void operator()(const step::Slice& /*step*/) const { line(0, "Slice"); }
  void operator()(const step::Fill& /*step*/) const { line(0, "Filling"); }
  void operator()(const step::Window& /*step*/) const { line(0, "Window"); }
  void operator()(const step::Fold& /*step*/) const { line(0, "Final"); }
  void operator()(const step::Tally& /*step*/) const { line(0, "Tally"); }

  void operator()(const step::Join& step) const {
    line(0, "Join");
    for (const step::Join::Key& key : step.keys) {
      action("Key", fmt::format("{} = {}", to_string(*key.left), to_string(*key.right)));
    }
    action("Conditions", list_of(step.conditions));
  }

  void operator()(const step::Filter& step) const {
    line(0, "Filter");
    action("Condition", to_string(*step.condition));
  }

  void operator()(const step::Project& step) const {
    line(0, "Expression");
    action("Actions", list_of(step.expressions));
  }

  void operator()(const step::Aggregate& step) const {
    line(0, "Aggregating");
    action("Keys", list_of(step.keys));
    for (const AggregateCall& call : step.aggregates) {
      action("Aggregate", fmt::format("{}({})", call.name, list_of(call.arguments)));
    }
  }

  void operator()(const step::Sort& step) const {
    line(0, "Sorting");
    for (const step::SortKey& key : step.keys) {
      action("Key", plan.input().schema[key.column].name + (key.order.descending ? " DESC" : " ASC"));
    }
    rows_action(step.offset, step.limit);
  }

  void operator()(const step::Limit& step) const {
    line(0, "Limit");
    rows_action(step.offset, step.limit);
  }
};

}  // namespace

std::vector<std::string> explain_plan(const Plan& plan, const ExplainOptions& options) {
  std::vector<std::string> lines;
  Explainer{plan, options, lines}.run();
  return lines;
}

}  // namespace stoa
