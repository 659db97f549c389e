#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stoa/base/file_system.h"
#include "stoa/base/query_control.h"
#include "stoa/base/revision.h"
#include "stoa/base/settings.h"
#include "stoa/base/stream.h"
#include "stoa/cluster/config.h"
#include "stoa/columns/value_text.h"
#include "stoa/formats/format.h"

namespace stoa {

/// Past either, system.query_log loses its oldest rows.
struct QueryLogLimits {
  std::chrono::seconds age = std::chrono::days(30);
  /// With 0 there is no log.
  uint64_t bytes = 1 << 30;
};

struct ClusterTask;

struct EngineOptions {
  /// Where tables live; made if missing. Without it they last only as long as the engine.
  std::optional<std::filesystem::path> data_folder;
  /// The folder that file() reads from and cannot leave. Without it, file() reads any path.
  std::optional<std::filesystem::path> user_files_folder;
  /// The folder that BACKUP and RESTORE cannot leave. Without it, they take any path.
  std::optional<std::filesystem::path> backups_folder;
  /// The statements that make the users, roles, profiles and policies of the configuration files, which SQL cannot
  /// change. Without them there is the user `default`, who may do everything.
  std::optional<std::string> configured_access;
  /// It is kept in the data folder, of the statements of users: not of those of the program's own sessions.
  QueryLogLimits query_log;
  /// The most memory for all that the process does. 0 is `memory_share` of the machine's or the container's.
  uint64_t memory_bytes = 0;
  double memory_share = 0.9;
  /// A statement that finds so many running is refused. 0 is no limit.
  uint64_t max_statements = 0;
  /// The disk under the data folder and the backups.
  FileSystem* files = &posix_file_system();
  /// If set, the size of the commit log at which a checkpoint replaces it.
  std::optional<uint64_t> checkpoint_bytes;
  ClusterConfig cluster;
};

/// What a client offers to get in.
struct Credentials {
  /// Empty is `default`.
  std::string user;
  std::string password;
  /// If not empty, `password` is not the password but mysql_native_password's answer to this.
  std::string challenge;
  /// The client's IP address.
  std::string address;
};

/// Names a user while the server runs, also after a rename, and is not given out again.
using UserId = uint64_t;

/// Who sent a request, for the log.
struct ClientInfo {
  /// As ClickHouse numbers them.
  enum class Interface : uint8_t { native = 1, http = 2, mysql = 4, local = 6 };
  Interface interface = Interface::local;
  std::string_view address;
  /// The program's name, or an HTTP User-Agent.
  std::string_view program;
  /// How many servers the statement has come through.
  uint64_t depth = 0;
};

/// The rows of an INSERT, as a client sends them.
struct InsertData {
  ByteSource& bytes;   ///< Lasts as long as the request.
  std::string format;  ///< Empty is the one that the statement names.
};

/// SQL and how to run it. What it points to must last until the call that takes it returns.
struct Request {
  std::string_view sql;
  /// Read as if it came straight after `sql`: the rest of the statement, the data of an INSERT, or both.
  ByteSource* body = nullptr;
  std::string query_id;
  /// The values of {name:Type}, escaped as in TabSeparated.
  std::map<std::string, std::string, std::less<>> parameters;
  /// For this request only, in place of the session's.
  std::optional<std::vector<std::string>> roles;
  /// Applied as one batch, for this request only.
  std::vector<SettingChange> settings;
  /// For this request only; empty is the session's.
  std::string database;
  /// For a statement without a FORMAT clause.
  std::string default_format = "TabSeparated";
  /// Refuses statements that write, whatever the settings say.
  bool read_only = false;
  /// For an INSERT whose data is neither in `sql` nor in a body: tells the client the columns and gives its rows.
  /// Called at most once, on the calling thread. `columns` is empty if they are to be inferred from the data.
  std::function<InsertData(const Schema& columns)> ask_for_data;
  /// Whether the control's disconnect probe is asked during a statement that writes, too.
  bool probe_during_writes = false;
  ClientInfo client;
  /// Whether a protocol made the statement to hold a client's external table. It is not logged, and may make and fill a
  /// temporary table whatever the user's rights and settings.
  bool is_internal = false;
  /// Set if the statement is this server's share of one with ON CLUSTER.
  const ClusterTask* task = nullptr;
};

struct ResultInfo {
  std::string_view format;
  std::string_view content_type;
  std::string_view time_zone;
  const Settings& settings;  ///< The statement's own, with its SETTINGS clause applied.
  const Schema& columns;
  const TextOptions& text;  ///< How the settings have values written as text.
};

/// Takes a result. Calls come from one thread at a time; what they throw fails the statement.
class ResultSink : public ByteSink {
 public:
  /// Called once before the bytes of each result, and not at all for a statement that has none.
  virtual void begin(const ResultInfo& info) = 0;

  /// Called after begin(). A writer takes the result as typed batches, in place of the format and of write(), and its
  /// finish() gets the totals, extremes and statistics. `info` lasts as long as the writer.
  [[nodiscard]] virtual std::unique_ptr<FormatWriter> open_writer(const ResultInfo& /*info*/) { return nullptr; }
};

class NoResult final : public ResultSink {
 public:
  void begin(const ResultInfo& /*info*/) override {}
  void write(std::string_view /*bytes*/) override {}
};

class TextResult final : public ResultSink {
 public:
  void begin(const ResultInfo& /*info*/) override {}
  void write(std::string_view bytes) override { text += bytes; }

  std::string text;
};

/// Where an INSERT of a script finds its rows when the script does not hold them.
struct ScriptInput {
  ByteSource* data = nullptr;
  /// With either of these, `data` can also be read, once, as the table named `table`.
  std::string format;     ///< Empty is TabSeparated.
  std::string structure;  ///< Such as "id UInt64, name String"; empty is inferred from the data.
};

struct EngineState;
struct SessionState;

/// Settings and a current database that last from one statement to the next. Cheap to open.
/// Used by one thread at a time, and destroyed before its engine.
class Session {
 public:
  Session(EngineState& engine, std::optional<UserId> user);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// As USE does. Throws Error if there is no such database.
  void use_database(const std::string& name);

  /// Runs one statement to its end on the calling thread, with the engine's workers helping. Throws Error.
  /// An INSERT reads the body to its end before it commits, so a body that throws leaves nothing behind.
  /// Other threads may use `control` meanwhile; it serves one call only.
  void execute(const Request& request, ResultSink& result, const std::shared_ptr<QueryControl>& control);

  /// Runs the statements of `request.sql`, separated by semicolons, and stops at the first that throws.
  /// The request's settings and database become the session's. Requires: `request.body` is null.
  void execute_script(const Request& request, const ScriptInput& input, ResultSink& results);

 private:
  std::unique_ptr<SessionState> state_;
};

/// The database: its catalog, storage and workers. Thread-safe.
class Engine {
 public:
  /// Locks the data folder and recovers what it holds. Throws Error if another process has it.
  explicit Engine(const EngineOptions& options);
  /// Stops background work and unlocks the folder. Requires: no session is left.
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// Throws authentication_failed.
  [[nodiscard]] UserId authenticate(const Credentials& credentials) const;

  /// Whether the user's password is kept in the form that mysql_native_password needs.
  [[nodiscard]] bool takes_challenge(const std::string& user) const;

  [[nodiscard]] std::unique_ptr<Session> open_session(UserId user);

  /// A session of the program's own, which may do everything.
  [[nodiscard]] std::unique_ptr<Session> open_own_session();

 private:
  std::unique_ptr<EngineState> state_;
};

}  // namespace stoa
