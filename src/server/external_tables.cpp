#include "server/external_tables.h"

#include <ranges>

#include "stoa/base/text.h"
#include "stoa/planner/input.h"

namespace stoa {
namespace {

void run(Session& session, const std::string& sql, Request request = {}) {
  request.sql = sql;
  request.is_internal = true;
  NoResult result;
  session.execute(request, result, std::make_shared<QueryControl>());
}

void fill(Session& session, const std::string& name, const ExternalTables::Table& table,
          std::span<const SettingChange> settings) try {
  if (table.rows.empty()) return;
  const auto is_about_formats = [](const SettingChange& change) { return change.name.contains("format"); };
  MemorySource rows({table.rows.data(), table.rows.size()});
  Request request{.settings = settings | std::views::filter(is_about_formats) | std::ranges::to<std::vector>(),
                  .ask_for_data = [&](const Schema&) { return InsertData{rows, table.format}; }};
  run(session, fmt::format("INSERT INTO {} FORMAT Native", stoa::quoted_text(name, '`')), std::move(request));
} catch (const Error& error) {
  throw error.at(fmt::format("External table {}", quoted_name(name)));
}

}  // namespace

ExternalTables::Table& ExternalTables::add_rows(const std::string& name, Buffer<char> rows) {
  Table& table = tables_[name];
  if (name.size() + rows.size() > room() || tables_.size() > max_tables) throw too_large();
  bytes_ += name.size() + rows.size();
  table.rows.empty() ? table.rows.swap(rows) : table.rows.append(rows);
  return table;
}

Error ExternalTables::too_large() {
  return {ErrorCode::too_many_bytes, "A query can bring at most {} external tables, of {} in all", max_tables,
          readable_size(max_bytes)};
}

void ExternalTables::use(Session& session, std::span<const SettingChange> settings,
                         const std::function<void()>& work) const {
  std::vector<std::string> made;
  std::exception_ptr failure;
  try {
    for (const auto& [plain_name, table] : tables_) {
      const std::string name = stoa::quoted_text(plain_name, '`');
      run(session, fmt::format("CREATE TEMPORARY TABLE {} ({})", name, structure_text(table.schema)));
      made.push_back(name);
      fill(session, plain_name, table, settings);
    }
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  for (const std::string& name : made) run(session, "DROP TEMPORARY TABLE IF EXISTS " + name);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace stoa
