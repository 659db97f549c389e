#include "engine/background.h"

#include "engine/statements.h"

namespace stoa {

void run_in_background(EngineState& engine, UserAccessPtr access, const std::string& database, QueryControl& control,
                       const std::function<void(StatementContext&)>& work, const sql::SettingList& settings) {
  SessionState session{.engine = engine, .settings = access->settings(), .database = database};
  NoResult result;
  StatementIo io{.result = result};
  const sql::ParseOptions options;
  apply_settings(settings, session.settings);
  set_limits(session.settings, engine, control);
  const MemoryScope memory(&control.memory);
  StatementContext context(session, std::move(access), session.settings, {}, options, control, io);
  work(context);
}

}  // namespace stoa
