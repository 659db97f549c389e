#pragma once

#include "engine/statement_context.h"

namespace stoa {

/// Calls `work` as a statement with the rights and the settings of `access`, but for `settings`. It has no result.
void run_in_background(EngineState& engine, UserAccessPtr access, const std::string& database, QueryControl& control,
                       const std::function<void(StatementContext&)>& work, const sql::SettingList& settings = {});

}  // namespace stoa
