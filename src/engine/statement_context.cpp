#include "engine/statement_context.h"

#include "engine/system_tables.h"
#include "stoa/base/text.h"
#include "stoa/functions/evaluator.h"

namespace stoa {
namespace {

int64_t now_ns() { return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

/// `path` from `folder` on, with all links followed. Throws if that leads out of the folder.
std::filesystem::path inside(const std::filesystem::path& folder, const std::string& path) {
  const auto resolved = [](const std::filesystem::path& any) {
    std::error_code error;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(any, error), error);
  };
  const std::filesystem::path root = resolved(folder);
  // A missing folder followed by ".." ends the first resolution early, and leaves the links after it for the second.
  std::filesystem::path file = resolved(resolved(root / path));
  const std::filesystem::path relative = file.lexically_relative(root);
  if (relative.empty() || *relative.begin() == "..") {
    throw Error(ErrorCode::database_access_denied, "File {} is not inside the user files folder {}", stoa::quoted(path),
                stoa::quoted(root.string()));
  }
  return file;
}

}  // namespace

const TimeZone& session_zone(const Settings& settings) {
  return settings.session_timezone.empty() ? TimeZone::system() : TimeZone::named(settings.session_timezone);
}

Value evaluate_once(const ExpressionPtr& expression) {
  if (expression->kind == Expression::Kind::constant) return expression->value;
  return Evaluator({expression}).evaluate({.rows = 1}).columns.front().value(0);
}

StatementContext::StatementContext(SessionState& session, const Settings& settings, const std::string& database,
                                   const sql::ParseOptions& parse_options, QueryControl& control, StatementIo& io)
    : session_(session),
      parse_options_(parse_options),
      view_(session.engine.catalog.view()),
      bind_{settings, session_zone(settings), database.empty() ? session.database : database, now_ns()},
      resources_{Workers(session.engine.pool, settings.max_threads), control, session.engine.spill_folder},
      io_(io) {
  if (!database.empty()) std::ignore = view_.database(database);
}

EntryKey StatementContext::qualify(const sql::TableName& name) const {
  return {name.database.empty() ? bind_.database : name.database, name.table};
}

TablePtr StatementContext::stored_table(const sql::TableName& name) const {
  const EntryKey key = qualify(name);
  if (key.database != system_database) return view_.table(key);
  std::ignore = system_table(key.name, *this);
  throw Error(ErrorCode::not_implemented, "{} is a system table, which can only be read", full_name(key));
}

ResolvedTable StatementContext::resolve_table(const sql::TableName& name) {
  const EntryKey key = qualify(name);
  if (key.database == system_database) return system_table(key.name, *this);
  if (io_.open_input_table && name.database.empty() && name.table == "table" && !view_.find_table(key)) {
    return io_.open_input_table(input_options());
  }
  StoredTable table{.name = full_name(key), .definition = view_.table(key)};
  for (const StoredPartPtr& part : view_.parts(*table.definition).all()) table.parts.push_back(part->part);
  return table;
}

std::unique_ptr<ByteSource> StatementContext::open_file(const std::string& path) {
  if (path.contains('\0')) throw Error(ErrorCode::bad_arguments, "The path {} holds a zero byte", stoa::quoted(path));
  const auto& folder = session_.engine.user_files_folder;
  return file_source(folder ? inside(*folder, path).string() : path);
}

InputOptions StatementContext::input_options() {
  InputOptions options{.settings = settings(), .zone = &bind_.zone};
  options.evaluate = [this](std::string_view text, const Type& type) {
    const auto [expr, length] = sql::parse_leading_expression(text, parse_options_);
    // NULL has to stay NULL, as the reader decides what it means.
    ExpressionPtr value = bind_expression(*expr, {}, bind_, this);
    if (value->type.nullable()) {
      Value result = evaluate_once(value);
      if (result.is_null()) return EvaluatedField{.length = length};
      value = make_constant(std::move(result), value->type.with_nullable(false));
    }
    return EvaluatedField{evaluate_once(make_conversion(value, type, Conversion::store, bind_)), length};
  };
  options.convert = [this](const Vector& values, const Type& from, const Type& to) {
    const Evaluator conversion({make_conversion(make_column(0, from), to, Conversion::store, bind_)});
    return conversion.evaluate({{values}, values.size()}).columns.front();
  };
  return options;
}

}  // namespace stoa
