#include "engine/system_tables.h"
#include "stoa/functions/registry.h"
#include "stoa/planner/input.h"

// The system tables about what the server can do.
namespace stoa {
namespace {

SystemRows setting_rows(const StatementContext& context) {
  SystemRows rows;
  for (const SettingDescription& setting : context.settings().describe_all()) {
    const SettingConstraint* found = context.settings().constraint(setting.name);
    const SettingConstraint rule = found != nullptr ? *found : SettingConstraint();
    const auto text_of = [](std::optional<double> bound) { return bound ? Value(fmt::format("{}", *bound)) : Value(); };
    rows.push_back({setting.name, setting.value, setting.changed, setting.description, text_of(rule.least),
                    text_of(rule.most),
                    rule.is_constant || (context.settings().readonly == 1 && !rule.is_changeable_in_readonly),
                    setting.type, setting.default_value, "", 0});
  }
  return rows;
}

SystemRows function_rows(const StatementContext& /*context*/) {
  SystemRows rows;
  const auto add = [&](const auto& function, bool is_aggregate, bool any_case) {
    const FunctionExample& example = function.example;
    rows.push_back({function.name, is_aggregate, any_case, "", function.doc,
                    example.sql.empty() ? ""
                                        : fmt::format("SELECT {}{}\n{}", example.sql,
                                                      is_aggregate ? " FROM numbers(10)" : "", example.result)});
    for (const std::string& alias : function.aliases) rows.push_back({alias, is_aggregate, 1, function.name, "", ""});
  };
  for (const FunctionDefinition& function : FunctionRegistry::instance().all()) add(function, false, function.any_case);
  for (const AggregateDefinition& function : aggregate_functions()) add(function, true, true);
  return rows;
}

SystemRows format_rows(const StatementContext& /*context*/) {
  SystemRows rows;
  for (const Format& format : Format::all()) rows.push_back({format.name, format.readable(), format.writable()});
  return rows;
}

SystemRows engine_rows(const StatementContext& /*context*/) {
  SystemRows rows;
  for (const std::string_view name :
       {"AggregatingMergeTree", "CollapsingMergeTree", "Dictionary", "Log", "MaterializedView", "Memory", "Merge",
        "MergeTree", "Null", "ReplacingMergeTree", "StripeLog", "SummingMergeTree", "TinyLog",
        "VersionedCollapsingMergeTree", "View"}) {
    const bool is_tree = name.ends_with("MergeTree");
    rows.push_back({name, is_tree, is_tree, is_tree, is_tree, is_tree, 0, 0, is_tree});
  }
  return rows;
}

}  // namespace

std::vector<SystemTable> system_reference() {
  return {
      {"formats", "SystemFormats", parse_structure("name String, is_input UInt8, is_output UInt8"), format_rows},
      {"functions", "SystemFunctions",
       parse_structure("name String, is_aggregate UInt8, case_insensitive UInt8, alias_to String, description String, "
                       "examples String"),
       function_rows},
      {"settings", "SystemSettings",
       parse_structure("name String, value String, changed UInt8, description String, min Nullable(String), "
                       "max Nullable(String), readonly UInt8, type String, `default` String, alias_for String, "
                       "is_obsolete UInt8"),
       setting_rows},
      {"table_engines", "SystemTableEngines",
       parse_structure(
           "name String, supports_settings UInt8, supports_skipping_indices UInt8, supports_projections UInt8, "
           "supports_sort_order UInt8, supports_ttl UInt8, supports_replication UInt8, "
           "supports_deduplication UInt8, supports_parallel_insert UInt8"),
       engine_rows},
  };
}

}  // namespace stoa
