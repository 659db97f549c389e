#include "engine/system_tables.h"
#include "stoa/catalog/engine_names.h"
#include "stoa/columns/type_spellings.h"
#include "stoa/functions/combinator_names.h"
#include "stoa/functions/registry.h"
#include "stoa/planner/input.h"
#include "stoa/planner/table_function_names.h"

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

/// The call that a description begins with, if it does.
std::string_view syntax_in(std::string_view doc, const std::string& name) {
  return doc.starts_with('`' + name + '(') ? doc.substr(1, doc.find('`', 1) - 1) : std::string_view();
}

SystemRows function_rows(const StatementContext& /*context*/) {
  SystemRows rows;
  const auto add = [&](const auto& function, bool is_aggregate, bool any_case) {
    const FunctionExample& example = function.example;
    const std::string examples =
        example.sql.empty()
            ? ""
            : fmt::format("SELECT {}{}\n{}", example.sql, is_aggregate ? " FROM numbers(10)" : "", example.result);
    const char* category = is_aggregate ? "Aggregate Functions" : "";
    rows.push_back({function.name, is_aggregate, any_case, "", "", 0, function.doc,
                    syntax_in(function.doc, function.name), "", "", "", examples, category});
    for (const std::string& alias : function.aliases) {
      rows.push_back({alias, is_aggregate, 1, function.name, "", 0, "", "", "", "", "", "", category});
    }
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
  std::vector<std::string> names = storing_engine_names();
  // What system.tables shows for the definitions that keep no rows.
  names.insert(names.end(), {"Dictionary", "MaterializedView", "Merge", "View"});
  std::ranges::sort(names);
  for (const std::string& name : names) {
    const bool is_tree = name.ends_with("MergeTree");
    const bool is_replicated = name.starts_with("Replicated");
    rows.push_back({name, is_tree, is_tree, is_tree, is_tree, is_tree, is_replicated, is_replicated, is_tree});
  }
  return rows;
}

SystemRows type_rows(const StatementContext& /*context*/) {
  SystemRows rows;
  for (const TypeSpelling& type : type_spellings()) rows.push_back({type.name, type.any_case, type.alias_of});
  return rows;
}

SystemRows table_function_rows(const StatementContext& /*context*/) {
  SystemRows rows;
  for (const std::string& name : table_function_names()) rows.emplace_back(1, name);
  return rows;
}

SystemRows combinator_rows(const StatementContext& /*context*/) {
  SystemRows rows;
  for (const std::string_view name : combinator_names()) rows.push_back({name, 0});
  return rows;
}

}  // namespace

std::vector<SystemTable> system_reference() {
  return {
      {"aggregate_function_combinators", "SystemAggregateFunctionCombinators",
       parse_structure("name String, is_internal UInt8"), combinator_rows},
      {"data_type_families", "SystemDataTypeFamilies",
       parse_structure("name String, case_insensitive UInt8, alias_to String"), type_rows},
      {"table_functions", "SystemTableFunctions", parse_structure("name String"), table_function_rows},
      {"formats", "SystemFormats", parse_structure("name String, is_input UInt8, is_output UInt8"), format_rows},
      {"functions", "SystemFunctions",
       parse_structure("name String, is_aggregate UInt8, case_insensitive UInt8, alias_to String, create_query String, "
                       "origin Enum8('System' = 0, 'SQLUserDefined' = 1, 'ExecutableUserDefined' = 2), "
                       "description String, syntax String, arguments String, parameters String, "
                       "returned_value String, examples String, categories String"),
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
