#include "stoa/server/mysql_server.h"

#include "server/mysql_dialect.h"
#include "server/mysql_login.h"
#include "server/mysql_result.h"
#include "server/mysql_statement.h"
#include "stoa/base/scope_exit.h"
#include "stoa/base/text.h"
#include "stoa/network/listener.h"

namespace stoa {
namespace mysql {
namespace {

constexpr std::chrono::minutes transfer_timeout{5};

/// For all the prepared statements of one connection.
constexpr size_t max_prepared = 16'384;
constexpr size_t max_prepared_bytes = 4 * max_command_bytes;

enum class Command : uint8_t {
  quit = 1,
  use_database = 2,
  query = 3,
  list_fields = 4,
  ping = 14,
  prepare = 22,
  execute = 23,
  long_data = 24,
  close_statement = 25,
  reset_statement = 26,
  reset_connection = 31,
};

/// Sends a statement's result, or without a channel only notes its columns.
class Answer final : public ResultSink {
 public:
  Answer(Channel* channel, RowForm form) : channel_(channel), form_(form) {}

  void begin(const ResultInfo& info) override { columns = info.columns; }
  void write(std::string_view /*bytes*/) override {}

  std::unique_ptr<FormatWriter> open_writer(const ResultInfo& info) override {
    return channel_ == nullptr ? nullptr : write_result(*channel_, form_, info.columns, info.text);
  }

  /// Empty if the statement has no result.
  Schema columns;

 private:
  Channel* channel_;
  RowForm form_;
};

/// Serves the commands of a client that has logged in.
class Dialogue {
 public:
  Dialogue(Connection& connection, Channel& channel, Engine& engine, const Login& login)
      : connection_(connection),
        channel_(channel),
        engine_(engine),
        query_id_(query_id_of(std::to_string(login.connection))),
        user_(login.user),
        database_(login.database) {
    reset();
  }

  /// False if it was the last.
  bool answer_command() {
    channel_.flush();
    channel_.start_command();
    std::string payload;
    if (!connection_.await_input(Connection::idle_limit) || !channel_.receive(payload, max_command_bytes)) return false;
    ByteReader in(payload);
    const auto command = in.get<Command>();
    if (command == Command::long_data || command == Command::close_statement) {
      take_note(command, in);
    } else if (command != Command::quit) {
      try {
        answer(command, in);
      } catch (...) {
        if (channel_.is_broken()) throw;
        channel_.send_error(current_error());
      }
    }
    return command != Command::quit;
  }

 private:
  void answer(Command command, ByteReader& in) {
    switch (command) {
      case Command::query:
        return run(std::string(in.rest()), RowForm::text);
      case Command::list_fields:
        return list_fields(get_terminated(in));
      case Command::prepare:
        return prepare(in.rest());
      case Command::execute:
        return execute(in);
      case Command::use_database:
        session_->use_database(std::string(in.rest()));
        database_ = in.rest();
        break;
      case Command::reset_statement:
        change(statement(in), [](PreparedStatement& prepared) { prepared.forget_long_data(); });
        break;
      case Command::reset_connection:
        reset();
        break;
      case Command::ping:
        break;
      default:
        throw Error(ErrorCode::not_implemented, "MySQL's command {} is not supported", static_cast<int>(command));
    }
    channel_.send_ok();
  }

  /// These commands have no answer, so an error ends the connection.
  void take_note(Command command, ByteReader& in) {
    if (command == Command::long_data) {
      PreparedStatement& prepared = statement(in);
      const auto parameter = in.get<uint16_t>();
      reserve(in.remaining());
      prepared.append_long_data(parameter, in.rest());
    } else if (const auto closed = statements_.extract(in.get<uint32_t>())) {
      prepared_bytes_ -= closed.mapped().bytes();
    }
  }

  void reset() {
    statements_.clear();
    prepared_bytes_ = 0;
    is_read_only_ = false;
    session_ = engine_.open_session(user_);
    if (!database_.empty()) session_->use_database(database_);
  }

  void run(std::string text, RowForm form) {
    is_read_only_ = asks_for_read_only(text).value_or(is_read_only_);
    const std::optional<std::string> sql = translate(std::move(text));
    if (!sql) return channel_.send_ok();
    Answer result(&channel_, form);
    const std::shared_ptr<QueryControl> control = connection_.start_query();
    session_->execute({.sql = *sql,
                       .query_id = query_id_,
                       .read_only = is_read_only_,
                       .client = {ClientInfo::Interface::mysql, connection_.peer_address()}},
                      result, control);
    result.columns.empty() ? channel_.send_ok(control->written_rows) : channel_.send_end_of_rows();
  }

  void list_fields(std::string_view table) {
    Answer result(nullptr, RowForm::text);
    const std::string sql = fmt::format("SELECT * FROM {} LIMIT 0", quoted_text(table, '`'));
    session_->execute({.sql = sql}, result, connection_.start_query());
    for (const Field& field : result.columns) {
      channel_.send_packet([&](PacketWriter& out) {
        put_column(out, field, table);
        out.put_string("");  // Its default.
      });
    }
    channel_.send_end_of_rows();
  }

  void reserve(size_t bytes) {
    if (prepared_bytes_ + bytes > max_prepared_bytes) {
      throw Error(ErrorCode::memory_limit_exceeded, "The prepared statements of a connection may take {} in all",
                  readable_size(max_prepared_bytes));
    }
    prepared_bytes_ += bytes;
  }

  /// For a `use` that frees what was sent in pieces.
  template <typename Use>
  std::invoke_result_t<Use, PreparedStatement&> change(PreparedStatement& prepared, const Use& use) {
    prepared_bytes_ -= prepared.bytes();
    const ScopeExit count_again([&] { prepared_bytes_ += prepared.bytes(); });
    return use(prepared);
  }

  /// The columns follow from the values, so they are told only by each execution.
  void prepare(std::string_view sql) {
    if (statements_.size() == max_prepared) {
      throw Error(ErrorCode::bad_arguments, "A connection may have {} prepared statements", max_prepared);
    }
    PreparedStatement prepared{std::string(sql)};
    const uint16_t parameters = prepared.parameters();
    reserve(prepared.bytes());
    statements_.emplace(++last_statement_, std::move(prepared));
    channel_.send_packet([&](PacketWriter& out) {
      out.put(uint8_t{0});
      out.put(last_statement_);
      out.put(uint16_t{0});
      out.put(parameters);
      out.put(std::array<char, 3>{});
    });
    for (size_t i = 0; i < parameters; ++i) {
      channel_.send_packet([](PacketWriter& out) { put_column(out, {.name = "?", .type = TypeId::string}); });
    }
    if (parameters > 0) channel_.send_end_of_columns();
  }

  void execute(ByteReader& in) {
    PreparedStatement& found = statement(in);
    std::ignore = in.get_bytes(5);  // A wish for a cursor, which clients can do without, and a count that is always 1.
    run(change(found, [&](PreparedStatement& prepared) { return prepared.bind(in); }), RowForm::binary);
  }

  PreparedStatement& statement(ByteReader& in) {
    const auto id = in.get<uint32_t>();
    const auto found = statements_.find(id);
    if (found == statements_.end()) throw Error(ErrorCode::bad_arguments, "There is no prepared statement {}", id);
    return found->second;
  }

  Connection& connection_;
  Channel& channel_;
  Engine& engine_;
  std::string query_id_;
  UserId user_;
  std::string database_;
  std::unique_ptr<Session> session_;
  bool is_read_only_ = false;
  std::map<uint32_t, PreparedStatement> statements_;
  uint32_t last_statement_ = 0;
  size_t prepared_bytes_ = 0;
};

void serve(Connection& connection, Engine& engine, const MysqlServerOptions& options) {
  Channel channel(connection);
  try {
    const std::optional<Login> login = log_in(connection, channel, engine, options);
    if (!login) return;
    Dialogue dialogue(connection, channel, engine, *login);
    channel.send_ok();
    connection.set_timeout(transfer_timeout);
    while (dialogue.answer_command()) {
    }
  } catch (...) {
    if (channel.is_broken()) throw;
    channel.send_error(current_error());
    channel.flush();
    connection.linger();
  }
}

}  // namespace
}  // namespace mysql

MysqlServer::MysqlServer(Engine& engine, const MysqlServerOptions& options) {
  if (!options.endpoint) return;
  listener_ = std::make_unique<Listener>(
      *options.endpoint, [&engine, options](Connection& connection) { mysql::serve(connection, engine, options); });
}

MysqlServer::~MysqlServer() = default;

}  // namespace stoa
