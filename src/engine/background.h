#pragma once

#include "engine/statement_context.h"

namespace stoa {

/// Calls `work` as a statement of the server's own, in `database` and with the default settings but for
/// `settings`. It has no result.
void run_in_background(EngineState& engine, const std::string& database, QueryControl& control,
                       const std::function<void(StatementContext&)>& work, const sql::SettingList& settings = {});

}  // namespace stoa
