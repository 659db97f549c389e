#pragma once

#include "stoa/formats/format.h"
#include "stoa/sql/parser.h"

// What a program that runs a script statement by statement has in common with the engine.
namespace stoa {

/// The start of `rest` that is the data of an INSERT in a script. Values end at a semicolon, and other formats at an
/// empty line. There is no data if a semicolon comes first.
[[nodiscard]] std::string_view data_in_script(std::string_view rest, const Format& format);

/// Makes all the changes of a SETTINGS clause, or none.
void apply_settings(const sql::SettingList& list, Settings& settings);

/// Changes `parameters` as `set` says, and returns its other entries, which are settings.
[[nodiscard]] sql::SettingList apply_parameters(const sql::Set& set, sql::ParameterValues& parameters);

}  // namespace stoa
