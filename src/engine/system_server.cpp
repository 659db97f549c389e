#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "engine/system_tables.h"
#include "stoa/base/server_memory.h"
#include "stoa/planner/input.h"
#include "stoa/sql/secrets.h"

// The system tables about the server's work and means.
namespace stoa {
namespace {

SystemRows process_rows(const StatementContext& context) {
  constexpr std::array<std::string_view, 3> kinds{"Select", "Insert", "Other"};
  SystemRows rows;
  const UserAccess& access = context.access();
  const bool sees_all = access.has("SELECT", {std::string(system_database), "processes"}) || access.has("KILL QUERY");
  context.session().engine.activity.for_each([&](const Process& process) {
    if (!sees_all && process.user != access.name()) return;
    const QueryControl& control = *process.control;
    rows.push_back({process.is_initial ? 1 : 0, process.user, process.id,
                    static_cast<double>(control.elapsed_ns()) / 1e9, process.is_killed, control.read_rows.load(),
                    control.read_bytes.load(), control.total_rows_to_read.load(), control.written_rows.load(),
                    control.written_bytes.load(), control.memory.used(), control.peak_memory(),
                    sql::hide_secrets(process.text), kinds[static_cast<size_t>(process.kind)], process.database});
  });
  return rows;
}

SystemRows event_rows(const StatementContext& context) {
  SystemRows rows;
  const auto add = [&](Event event, const char* name, const char* description) {
    rows.push_back({name, context.session().engine.activity.count(event), description, name});
  };
  add(Event::query, "Query", "Statements that have ended.");
  add(Event::select_query, "SelectQuery", "Those of them that were a SELECT.");
  add(Event::insert_query, "InsertQuery", "Those of them that were an INSERT.");
  add(Event::failed_query, "FailedQuery", "Those of them that failed.");
  add(Event::query_microseconds, "QueryTimeMicroseconds", "The time that they took.");
  add(Event::selected_rows, "SelectedRows", "The rows that they read.");
  add(Event::selected_bytes, "SelectedBytes", "The uncompressed bytes that they read.");
  add(Event::inserted_rows, "InsertedRows", "The rows that they wrote.");
  add(Event::inserted_bytes, "InsertedBytes", "The uncompressed bytes that they wrote.");
  const EngineState& engine = context.session().engine;
  const auto add_count = [&](const char* name, uint64_t count, const char* description) {
    rows.push_back({name, count, description, name});
  };
  add_count("ZooKeeperTransactions", engine.coordinator.requests, "Requests to ZooKeeper.");
  add_count("ZooKeeperWaitMicroseconds", engine.coordinator.waited_microseconds, "The time that they took.");
  add_count("ZooKeeperHardwareExceptions", engine.coordinator.failed_requests, "Those of them that lost the session.");
  add_count("DistributedNetworkBytes", engine.shards.traffic(), "The bytes to and from shards.");
  add_count("ReplicatedNetworkBytes", engine.replication.traffic(),
            "The bytes that were pushed to other replicas or copied from them.");
  return rows;
}

uint64_t resident_bytes() {
  uint64_t mapped = 0;
  uint64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
}

SystemRows metric_rows(const StatementContext& context) {
  size_t queries = 0;
  context.session().engine.activity.for_each([&](const Process&) { ++queries; });
  size_t parts = 0;
  for (const NamedTable& named : context.view().stored_tables())
    parts += context.view().parts(*named.table).all().size();
  SystemRows rows;
  const auto add = [&](const char* name, uint64_t value, const char* description) {
    rows.push_back({name, value, description, name});
  };
  add("Query", queries, "Statements that are running.");
  add("QueryPreempted", context.session().engine.admission.queued(), "Those of them that wait for memory.");
  add("Merge", context.merges().running().size(), "Merges that are running.");
  add("PartsActive", parts, "The parts of all tables.");
  add("MemoryTracking", server_memory_used(), "The bytes that count against the server's limit.");
  add("MemoryResident", resident_bytes(), "The resident bytes of the process, mapped parts included.");
  const EngineState& engine = context.session().engine;
  add("ZooKeeperSession", engine.coordinator.has_session() ? 1 : 0, "Whether there is a session with ZooKeeper.");
  add("ZooKeeperRequest", engine.coordinator.outstanding_requests, "Requests to it that await their answers.");
  add("ReadonlyReplica", engine.replication.read_only_replicas(), "Replicated tables that take no writes.");
  return rows;
}

SystemRows disk_rows(const StatementContext& context) {
  const std::filesystem::path folder = context.session().engine.spill_folder;
  const std::filesystem::space_info space = std::filesystem::space(folder);
  return {
      {"default", (folder / "").string(), space.available, space.capacity, space.available, 0, "Local", 0, 0, 0, 0}};
}

}  // namespace

std::vector<SystemTable> system_server() {
  return {
      {"disks", "SystemDisks",
       parse_structure("name String, path String, free_space UInt64, total_space UInt64, unreserved_space UInt64, "
                       "keep_free_space UInt64, type String, is_encrypted UInt8, is_read_only UInt8, is_remote UInt8, "
                       "is_broken UInt8"),
       disk_rows},
      {"events", "SystemEvents", parse_structure("event String, value UInt64, description String, name String"),
       event_rows},
      {"metrics", "SystemMetrics", parse_structure("metric String, value Int64, description String, name String"),
       metric_rows},
      {"processes", "SystemProcesses",
       parse_structure("is_initial_query UInt8, user String, query_id String, elapsed Float64, is_cancelled UInt8, "
                       "read_rows UInt64, read_bytes UInt64, total_rows_approx UInt64, written_rows UInt64, "
                       "written_bytes UInt64, memory_usage Int64, peak_memory_usage Int64, query String, "
                       "query_kind String, current_database String"),
       process_rows},
  };
}

}  // namespace stoa
