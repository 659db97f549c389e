#include <unistd.h>

#include <fstream>

#include "engine/state.h"
#include "stoa/access/login.h"
#include "stoa/planner/planner.h"

namespace stoa {
namespace {

/// The memory of the machine, or of the container if that has less.
uint64_t available_memory() {
  auto bytes = static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (uint64_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

}  // namespace

ExpressionPtr bind_definition(const sql::Expr& expr, const Schema& columns, const BindContext& context) {
  return bind_expression(expr, columns, context);
}

EngineState::EngineState(const EngineOptions& options)
    : user_files(options.user_files_folder),
      spill_folder(options.data_folder ? *options.data_folder : std::filesystem::temp_directory_path()),
      default_memory_limit(available_memory() / 5 * 4),
      pool(TaskPool::available_cores()),
      catalog(options.data_folder.transform([](const std::filesystem::path& path) { return path.string(); }),
              bind_definition),
      access(catalog, options.configured_access),
      merges(catalog.store(), std::max<size_t>(1, TaskPool::available_cores() / 2)),
      query_log(options.data_folder.transform([](const std::filesystem::path& path) { return path / "query_log"; }),
                options.query_log) {}

Catalog& SessionState::temporary_catalog() {
  if (!temporary) temporary = std::make_unique<Catalog>(std::nullopt, bind_definition);
  return *temporary;
}

Engine::Engine(const EngineOptions& options) : state_(std::make_unique<EngineState>(options)) {}

Engine::~Engine() = default;

UserId Engine::authenticate(const Credentials& credentials) const { return state_->access.authenticate(credentials); }

bool Engine::takes_challenge(const std::string& user) const {
  const std::shared_ptr<const Entities> entities = state_->access.entities();
  const Entity* found = entities->find({sql::EntityKind::user, user.empty() ? "default" : user});
  return found != nullptr && !has_method(*found, sql::Password::Method::sha256);
}

std::unique_ptr<Session> Engine::open_session(UserId user) { return std::make_unique<Session>(*state_, user); }

std::unique_ptr<Session> Engine::open_own_session() { return std::make_unique<Session>(*state_, std::nullopt); }

}  // namespace stoa
