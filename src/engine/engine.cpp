#include "engine/state.h"
#include "stoa/access/login.h"
#include "stoa/base/server_memory.h"
#include "stoa/planner/planner.h"

namespace stoa {
namespace {

uint64_t limit_memory(const EngineOptions& options) {
  const auto share = static_cast<uint64_t>(static_cast<double>(available_memory()) * options.memory_share);
  const uint64_t bytes = options.memory_bytes == 0 ? share : std::min(options.memory_bytes, share);
  set_server_memory_limit(bytes);
  return bytes;
}

StoreOptions store_options(const EngineOptions& options) {
  StoreOptions store{.folder = options.data_folder, .files = options.files};
  store.checkpoint_bytes = options.checkpoint_bytes.value_or(store.checkpoint_bytes);
  return store;
}

}  // namespace

ExpressionPtr bind_definition(const sql::Expr& expr, const Schema& columns, const BindContext& context) {
  return bind_expression(expr, columns, context);
}

EngineState::EngineState(const EngineOptions& options)
    : user_files(options.user_files_folder),
      files(*options.files),
      spill_folder(options.data_folder ? *options.data_folder : std::filesystem::temp_directory_path()),
      memory_limit(limit_memory(options)),
      admission(memory_limit),
      backups(*options.files, options.backups_folder),
      pool(TaskPool::available_cores()),
      catalog(store_options(options), bind_definition),
      access(catalog, options.configured_access),
      cluster(options.cluster),
      merges(catalog.store(), std::max<size_t>(1, TaskPool::available_cores() / 2)),
      activity(options.max_statements),
      query_log(options),
      tasks(cluster, coordinator, std::bind_front(run_task, std::ref(*this))) {}

Catalog& SessionState::temporary_catalog() {
  if (!temporary) temporary = std::make_unique<Catalog>(StoreOptions(), bind_definition);
  return *temporary;
}

Engine::Engine(const EngineOptions& options) : state_(std::make_unique<EngineState>(options)) {}

Engine::~Engine() = default;

UserId Engine::authenticate(const Credentials& credentials) const {
  const bool is_vouched_for =
      credentials.challenge.empty() && state_->cluster.accepts_voucher(credentials.user, credentials.password);
  return is_vouched_for ? state_->access.entities()->get({sql::EntityKind::user, credentials.user}).id
                        : state_->access.authenticate(credentials);
}

bool Engine::takes_challenge(const std::string& user) const {
  const std::shared_ptr<const Entities> entities = state_->access.entities();
  const Entity* found = entities->find({sql::EntityKind::user, user.empty() ? "default" : user});
  return found != nullptr && !has_method(*found, sql::Password::Method::sha256);
}

std::unique_ptr<Session> Engine::open_session(UserId user) { return std::make_unique<Session>(*state_, user); }

std::unique_ptr<Session> Engine::open_own_session() { return std::make_unique<Session>(*state_, std::nullopt); }

}  // namespace stoa
