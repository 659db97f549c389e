#include <algorithm>

#include "engine/authorization.h"
#include "engine/script_input.h"
#include "engine/statements.h"
#include "stoa/sql/from_settings.h"

namespace stoa {
namespace {

/// What max_query_size = 0 stands for, as that much of an INSERT is held in memory to be parsed.
constexpr size_t largest_query_bytes = 64 << 20;

template <typename... Kinds>
bool is_any(const sql::Statement& statement) {
  return (std::holds_alternative<Kinds>(statement.node) || ...);
}

bool only_reads(const sql::Statement& statement) {
  if (const auto* access = statement.as<sql::Access>()) {
    const auto* set = std::get_if<sql::SetRole>(&access->statement->node);
    return set != nullptr ? set->users.empty() : std::holds_alternative<sql::ShowAccess>(access->statement->node);
  }
  return is_any<sql::QueryPtr, sql::Explain, sql::Show, sql::ShowCreate, sql::Describe, sql::Exists, sql::Use, sql::Set,
                sql::Check>(statement);
}

bool makes_backup(const sql::Statement& statement) {
  const auto* backup = statement.as<sql::Backup>();
  return backup != nullptr && !backup->restores;
}

Process::Kind kind_of(const sql::Statement& statement) {
  if (is_any<sql::QueryPtr>(statement)) return Process::Kind::select;
  return is_any<sql::Insert>(statement) ? Process::Kind::insert : Process::Kind::other;
}

const sql::Insert* insert_with_data(const sql::Statement& statement) {
  const auto* insert = statement.as<sql::Insert>();
  return insert != nullptr && !insert->format.empty() ? insert : nullptr;
}

std::chrono::milliseconds queue_patience(const Settings& settings) {
  using std::chrono::milliseconds;
  constexpr milliseconds usual = std::chrono::minutes(1);
  constexpr milliseconds longest = std::chrono::days(1);
  const uint64_t wanted = settings.number("queue_max_wait_ms");
  return wanted == 0 ? usual : milliseconds(std::min<uint64_t>(wanted, longest.count()));
}

/// Appends from `body` until `text` is longer than `limit`. Returns whether the body has ended.
bool read_head(ByteSource& body, size_t limit, std::string& text) {
  constexpr size_t first_read_bytes = 1024;
  size_t size = text.size();
  bool ended = false;
  while (!ended && size <= limit) {
    if (size == text.size()) text.resize(std::max(2 * size, first_read_bytes));
    const size_t count = body.read(std::span(text).subspan(size));
    size += count;
    ended = count == 0;
  }
  text.resize(size);
  return ended;
}

/// A statement from its text to its end.
class StatementRun {
 public:
  StatementRun(SessionState& session, const Request& request)
      : session_(session),
        request_(request),
        settings_(session.settings),
        access_(session.engine.access.access_of(session.user, session.roles)) {
    if (request.roles) {
      const sql::RoleSet roles{.names = *request.roles};
      check_granted(roles, *access_);
      access_ = session.engine.access.access_of(session.user, roles);
    }
    settings_.apply(request.settings);
    if (!session.parameters.empty()) {
      parameters_ = request.parameters;
      parameters_.insert(session.parameters.begin(), session.parameters.end());
    }
    parse_options_ = sql::options_from(settings_, parameters_.empty() ? &request.parameters : &parameters_);
    parse_options_.max_query_size = settings_.max_query_size == 0 ? largest_query_bytes : settings_.max_query_size;
  }

  [[nodiscard]] const sql::ParseOptions& parse_options() const { return parse_options_; }

  /// `text` is all that was read of the request, and `rest` has what follows it, if anything does.
  [[nodiscard]] sql::Statement parse(const std::string& text, ByteSource* rest, const QueryControl& control) const {
    try {
      sql::Statement statement = sql::parse_statement(text, parse_options_);
      if (char next = 0; insert_with_data(statement) == nullptr && rest != nullptr && rest->read({&next, 1}) > 0) {
        throw Error(ErrorCode::syntax_error, "Max query size exceeded: the statement has more than {} bytes",
                    parse_options_.max_query_size)
            .with_hint("Raise max_query_size.");
      }
      return statement;
    } catch (...) {
      if (LoggedStatementPtr entry = begin_entry(before_any_data(text))) {
        entry->has_data = entry->text.size() < text.size();
        end_entry(std::move(entry), current_error(), control);
      }
      throw;
    }
  }

  /// `end` is where the statement ends in `io.text`, or where its data starts.
  void execute(const sql::Statement& statement, size_t end, StatementIo io, QueryControl& control) {
    const std::string_view text = io.text.substr(statement.offset, end - statement.offset);
    LoggedStatementPtr entry = begin_entry(text);
    if (!entry) return perform(statement, text, std::move(io), control);
    entry->kind = kind_of(statement);
    entry->has_data = insert_with_data(statement) != nullptr;
    io.trace = &entry->trace;
    try {
      perform(statement, text, std::move(io), control);
    } catch (...) {
      end_entry(std::move(entry), current_error(), control);
      throw;
    }
    end_entry(std::move(entry), std::nullopt, control);
  }

 private:
  /// Null if no statement of this request is logged.
  [[nodiscard]] LoggedStatementPtr begin_entry(std::string_view text) const {
    if (!session_.user || request_.is_internal || !session_.engine.query_log.is_kept()) return nullptr;
    auto entry = std::make_unique<LoggedStatement>();
    entry->id = request_.query_id;
    entry->user = access_->name();
    entry->database = database();
    entry->interface = request_.client.interface;
    entry->address = request_.client.address;
    entry->program = request_.client.program;
    entry->is_initial = is_initial();
    entry->text = text;
    return entry;
  }

  void end_entry(LoggedStatementPtr entry, std::optional<Error> error, const QueryControl& control) const {
    entry->error = std::move(error);
    if (entry->finish(settings_, control)) session_.engine.query_log.add(std::move(entry));
  }

  [[nodiscard]] bool is_initial() const { return request_.client.depth == 0 && !request_.task; }

  [[nodiscard]] const std::string& database() const {
    return request_.database.empty() ? session_.database : request_.database;
  }

  void perform(const sql::Statement& statement, std::string_view text, StatementIo io, QueryControl& control) {
    apply_settings(sql::statement_settings(statement), settings_);
    check_allowed(statement);
    if (const sql::Insert* insert = insert_with_data(statement)) io.data_format = insert->format;
    io.result_format = Format::named(statement.format.empty() ? request_.default_format : statement.format);

    // A client that has gone no longer wants an answer, but may well want its writes.
    if (!only_reads(statement) && !request_.probe_during_writes) control.set_disconnect_probe({});
    set_limits(settings_, session_.engine, control);
    Process process{.id = request_.query_id,
                    .user = access_->name(),
                    .kind = kind_of(statement),
                    .text = text,
                    .database = database(),
                    .control = &control,
                    .is_urgent = is_any<sql::Kill, sql::Show>(statement),
                    .is_initial = is_initial()};
    io.task = request_.task;
    io.depth = request_.client.depth;
    session_.engine.activity.run(std::move(process), [&] {
      const Admission::Turn turn(session_.engine.admission, control, queue_patience(settings_));
      const MemoryScope memory(&control.memory);
      StatementContext context(session_, access_, settings_, request_.database, parse_options_, control, io);
      if (!request_.is_internal) authorize(statement, context);
      const auto run_here = [&] { dispatch(statement, context); };
      if (statement.cluster.empty() || request_.task != nullptr) return run_here();
      run_on_cluster(statement, text, *parse_options_.parameters, run_here, context);
    });
  }

  void dispatch(const sql::Statement& statement, StatementContext& context) const {
    EngineState& engine = session_.engine;
    try {
      std::visit([&](const auto& node) { run(node, context); }, statement.node);
    } catch (const Error& error) {
      engine.replication.repair_parts_named_in(error);
      throw;
    }
    if (only_reads(statement) || is_any<sql::Insert>(statement)) return;
    engine.replication.follow_catalog();
    engine.refresher.follow_catalog();
    engine.kafka.follow_catalog();
  }

  void check_allowed(const sql::Statement& statement) const {
    if (only_reads(statement) || request_.is_internal) return;
    const bool is_ddl = !is_any<sql::Insert, sql::Kill, sql::System>(statement) && !makes_backup(statement);
    if (is_ddl && !settings_.flag("allow_ddl"))
      throw Error(ErrorCode::query_is_prohibited, "DDL is prohibited for the user, by allow_ddl");
    // Users can always stop their own statements.
    if (!request_.read_only && (settings_.readonly == 0 || is_any<sql::Kill>(statement))) return;
    throw Error(ErrorCode::readonly, "Cannot execute query in readonly mode")
        .with_hint(request_.read_only && request_.client.interface == ClientInfo::Interface::http
                       ? "Over HTTP, send a statement that writes with POST."
                       : "");
  }

  SessionState& session_;
  const Request& request_;
  Settings settings_;
  UserAccessPtr access_;
  sql::ParameterValues parameters_;
  sql::ParseOptions parse_options_;
};

}  // namespace

void set_limits(const Settings& settings, const EngineState& engine, QueryControl& control) {
  control.set_time_limit(settings.max_execution_time);
  control.set_read_limit(settings.max_rows_to_read);
  control.memory.set_limit(settings.max_memory_usage == 0 ? engine.memory_limit : settings.max_memory_usage);
}

Session::Session(EngineState& engine, std::optional<UserId> user)
    : state_(std::make_unique<SessionState>(engine, user)) {
  if (!user) return;
  const UserAccessPtr access = engine.access.access_of(user);
  state_->settings = access->settings();
  const std::string& database = access->entities().get({sql::EntityKind::user, access->name()}).default_database;
  if (!database.empty()) state_->database = database;
}

Session::~Session() = default;

void Session::use_database(const std::string& name) {
  require_database(name, *state_->engine.access.access_of(state_->user, state_->roles));
  state_->database = state_->engine.catalog.view().database(name).name;
}

void Session::execute(const Request& request, ResultSink& result, const std::shared_ptr<QueryControl>& control) {
  StatementRun run(*state_, request);
  const size_t max_size = run.parse_options().max_query_size;
  std::string text(request.sql);
  ByteSource* rest = request.body != nullptr && !read_head(*request.body, max_size, text) ? request.body : nullptr;
  const sql::Statement statement = run.parse(text, rest, *control);

  const sql::Insert* insert = insert_with_data(statement);
  const std::string_view own_data = std::string_view(text).substr(insert == nullptr ? 0 : insert->data_offset);
  MemorySource data(own_data, rest);
  StatementIo io{.result = result, .data = &data, .text = text};
  if (request.body == nullptr && own_data.find_first_not_of(" \t\r\n;") == std::string_view::npos) {
    io.ask_for_data = request.ask_for_data;
  }
  run.execute(statement, insert == nullptr ? text.size() : insert->data_offset, std::move(io), *control);
}

void Session::execute_script(const Request& request, const ScriptInput& input, ResultSink& results) {
  // These go to the session, so that the script's own SET and USE can change them.
  state_->settings.apply(request.settings);
  if (!request.database.empty()) use_database(request.database);
  Request each = request;
  each.settings.clear();
  each.database.clear();

  ScriptInputReader reader(input);
  for (size_t offset = 0;;) {
    StatementRun run(*state_, each);
    const auto parsed = sql::parse_next_statement(request.sql, offset, run.parse_options());
    if (!parsed) return;
    offset = parsed->end;

    StatementIo io{.result = results, .text = request.sql};
    MemorySource own_data({});
    if (const sql::Insert* insert = insert_with_data(parsed->value)) {
      const std::string_view data = data_in_script(request.sql.substr(offset), Format::named(insert->format));
      offset += data.size();
      own_data = MemorySource(data);
      io.data = data.find_first_not_of(" \t\r\n") == std::string_view::npos ? &reader.take() : &own_data;
    }
    if (reader.has_table()) io.open_input_table = [&](const BindContext& context) { return reader.table(context); };
    QueryControl control;
    run.execute(parsed->value, parsed->end, std::move(io), control);
  }
}

}  // namespace stoa
