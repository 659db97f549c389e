#include "engine/statements.h"
#include "stoa/sql/from_settings.h"

namespace stoa {

void apply_settings(const sql::SettingList& list, Settings& settings) {
  std::vector<SettingChange> changes;
  for (const sql::Setting& setting : list) changes.push_back(sql::change_of(setting, settings));
  settings.apply(changes);
  for (const sql::Setting& setting : list) {
    const SettingDescription now = setting.value ? SettingDescription{} : settings.describe(setting.name);
    if (now.changed && now.value == now.default_value) settings.reset(setting.name);
  }
}

void run(const sql::Use& use, StatementContext& context) {
  context.session().database = context.view().database(use.database).name;
}

sql::SettingList apply_parameters(const sql::Set& set, sql::ParameterValues& parameters) {
  constexpr std::string_view parameter_prefix = "param_";
  sql::SettingList changes;
  for (const sql::Setting& setting : set.settings) {
    if (!setting.name.starts_with(parameter_prefix)) {
      changes.push_back(setting);
    } else if (const std::string name = setting.name.substr(parameter_prefix.size()); setting.value) {
      parameters[name] = setting.value->kind == sql::Literal::Kind::null ? "\\N" : setting.value->text;
    } else {
      parameters.erase(name);
    }
  }
  return changes;
}

void run(const sql::Set& set, StatementContext& context) {
  SessionState& session = context.session();
  sql::ParameterValues parameters = session.parameters;
  const sql::SettingList changes = apply_parameters(set, parameters);
  // The request's own settings may forbid what the session's allow.
  Settings of_request = context.settings();
  apply_settings(changes, of_request);
  std::ignore = session_zone(of_request);

  apply_settings(changes, session.settings);
  session.parameters = std::move(parameters);
}

}  // namespace stoa
