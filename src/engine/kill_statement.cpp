#include <thread>

#include "engine/statements.h"
#include "engine/system_tables.h"
#include "stoa/base/text.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

/// The id, user and text of each other statement that meets the condition.
std::vector<Value::List> find_victims(const sql::Expr& condition, StatementContext& context) {
  std::string own_id;
  context.session().engine.activity.for_each([&](const Process& process) {
    if (process.control == &context.resources().control) own_id = process.id;
  });
  return select_rows(fmt::format("SELECT query_id, user, query FROM system.processes WHERE query_id != {} AND ({})",
                                 stoa::quoted_text(own_id), sql::to_sql(condition)),
                     context);
}

}  // namespace

void run(const sql::Kill& kill, StatementContext& context) {
  using Mode = sql::Kill::Mode;
  Activity& activity = context.session().engine.activity;
  std::vector<Value::List> rows = find_victims(*kill.where, context);
  for (const Value::List& row : rows) {
    if (row[1].text() != context.access().name()) context.access().require("KILL QUERY");
  }
  if (kill.mode != Mode::test) {
    for (const Value::List& row : rows) activity.kill(row[0].text());
  }
  for (Value::List& row : rows) {
    while (kill.mode == Mode::sync && activity.is_ending(row[0].text())) {
      context.resources().control.check();
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    const char* status = activity.is_ending(row[0].text()) ? "waiting" : "finished";
    row.insert(row.begin(), kill.mode == Mode::test ? "unknown_status" : status);
  }
  Schema schema;
  for (const char* name : {"kill_status", "query_id", "user", "query"}) schema.push_back({name, TypeId::string});
  send_rows(std::move(schema), rows, context);
}

}  // namespace stoa
