#define THREADED
#include "stoa/cluster/zookeeper.h"

#include <fmt/ranges.h>
#include <zookeeper/zookeeper.h>

#include <algorithm>

#include "stoa/base/error.h"
#include "stoa/base/scope_exit.h"

namespace stoa {
namespace {

constexpr std::chrono::seconds connection_patience{3};

/// These say what the nodes are like, and nothing of the session.
bool is_refusal(int code) { return code == ZNONODE || code == ZNODEEXISTS || code == ZBADVERSION || code == ZNOTEMPTY; }

const ACL_vector* rights_for(const ZooKeeperConfig& config) {
  return config.identity.empty() ? &ZOO_OPEN_ACL_UNSAFE : &ZOO_CREATOR_ALL_ACL;
}

}  // namespace

ZooKeeper::ZooKeeper(Coordinator& coordinator) : coordinator_(coordinator) {
  const ZooKeeperConfig& config = coordinator.config_.value();
  zoo_set_debug_level(ZooLogLevel{});
  const std::string servers = fmt::format("{}{}", fmt::join(config.servers, ","), config.root);
  _zhandle* handle =
      zookeeper_init(servers.c_str(), on_event, static_cast<int>(config.session_timeout.count()), nullptr, this, 0);
  if (handle == nullptr) throw Error(ErrorCode::no_zookeeper, "Cannot find ZooKeeper at {}", servers);
  handle_ = std::shared_ptr<_zhandle>(handle, zookeeper_close);
  if (config.identity.empty()) return;
  zoo_add_auth(handle, "digest", config.identity.data(), static_cast<int>(config.identity.size()), nullptr, nullptr);
}

void ZooKeeper::on_event(_zhandle* /*handle*/, int type, int state, const char* path, void* self) {
  auto& session = *static_cast<ZooKeeper*>(self);
  if (type != ZOO_SESSION_EVENT) return session.coordinator_.announce(path);
  State before = State::connecting;
  if (state == ZOO_CONNECTED_STATE) {
    session.state_.compare_exchange_strong(before, State::live);
  } else if (session.is_live() || state == ZOO_EXPIRED_SESSION_STATE || state == ZOO_AUTH_FAILED_STATE) {
    session.state_ = State::ended;
  }
  session.coordinator_.announce({});
}

int ZooKeeper::call(const std::string& path, const std::function<int(_zhandle*)>& request) {
  const std::shared_ptr<_zhandle> handle = handle_;
  if (!handle || !is_live()) throw Error(ErrorCode::keeper_exception, "The session with ZooKeeper has ended");
  const auto start = std::chrono::steady_clock::now();
  ++coordinator_.outstanding_requests;
  const int code = request(handle.get());
  --coordinator_.outstanding_requests;
  ++coordinator_.requests;
  coordinator_.waited_microseconds += (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(1);
  if (code == ZOK || is_refusal(code)) return code;
  if (code != ZNOAUTH && code != ZBADARGUMENTS && code != ZINVALIDACL) {
    ++coordinator_.failed_requests;
    state_ = State::ended;
    coordinator_.announce({});
  }
  throw Error(ErrorCode::keeper_exception, "A request to ZooKeeper about {} failed: {}", path, zerror(code));
}

std::optional<ZooKeeper::Node> ZooKeeper::get(const std::string& path, Watch watch) {
  constexpr size_t usual_bytes = 1024;
  for (std::string data(usual_bytes, '\0');;) {
    Stat facts{};
    auto size = static_cast<int>(data.size());
    const int watches = watch == Watch::yes ? 1 : 0;
    // Only this request can watch a node that is not there yet.
    if (watch == Watch::yes &&
        call(path, [&](_zhandle* handle) { return zoo_exists(handle, path.c_str(), watches, &facts); }) != ZOK)
      return std::nullopt;
    if (call(path, [&](_zhandle* handle) { return zoo_get(handle, path.c_str(), 0, data.data(), &size, &facts); }) !=
        ZOK)
      return std::nullopt;
    const bool is_whole = facts.dataLength <= std::ssize(data);
    data.resize(facts.dataLength);
    if (!is_whole) continue;
    const auto time = [](int64_t count) { return decltype(Node::created_at)(std::chrono::milliseconds(count)); };
    return Node{std::move(data), facts.version, facts.czxid, time(facts.ctime), time(facts.mtime)};
  }
}

std::vector<std::string> ZooKeeper::children(const std::string& path, Watch watch) {
  String_vector found{};
  if (call(path, [&](_zhandle* handle) {
        return zoo_get_children(handle, path.c_str(), watch == Watch::yes ? 1 : 0, &found);
      }) != ZOK)
    return {};
  const ScopeExit release([&] { deallocate_String_vector(&found); });
  std::vector<std::string> names(found.data, found.data + found.count);
  std::ranges::sort(names);
  return names;
}

const ZooKeeper::Step* ZooKeeper::attempt(std::span<const Step> steps) {
  std::vector<zoo_op_t> operations(steps.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto& [kind, path, data, version] = steps[i];
    const auto size = static_cast<int>(data.size());
    if (kind == Step::Kind::check) {
      zoo_check_op_init(&operations[i], path.c_str(), version);
    } else if (kind == Step::Kind::remove) {
      zoo_delete_op_init(&operations[i], path.c_str(), version);
    } else if (kind == Step::Kind::set) {
      zoo_set_op_init(&operations[i], path.c_str(), data.data(), size, version, nullptr);
    } else {
      zoo_create_op_init(&operations[i], path.c_str(), data.data(), size, rights_for(coordinator_.config_.value()),
                         kind == Step::Kind::create ? ZOO_PERSISTENT : ZOO_EPHEMERAL, nullptr, 0);
    }
  }
  std::vector<zoo_op_result_t> results(steps.size());
  const auto request = [&](_zhandle* handle) {
    return zoo_multi(handle, static_cast<int>(steps.size()), operations.data(), results.data());
  };
  if (call(steps.front().path, request) == ZOK) return nullptr;
  const auto refused = std::ranges::find_if(results, is_refusal, &zoo_op_result_t::err);
  STOA_ASSERT(refused != results.end());
  return &steps[refused - results.begin()];
}

std::string ZooKeeper::create_numbered(const std::string& prefix, std::string_view data) {
  constexpr size_t room_for_number = 16;
  std::string path(coordinator_.config_.value().root.size() + prefix.size() + room_for_number, '\0');
  const int code = call(prefix, [&](_zhandle* handle) {
    return zoo_create(handle, prefix.c_str(), data.data(), static_cast<int>(data.size()),
                      rights_for(coordinator_.config_.value()), ZOO_PERSISTENT_SEQUENTIAL, path.data(),
                      static_cast<int>(path.size()));
  });
  if (code != ZOK) throw Error(ErrorCode::keeper_exception, "Cannot create {} in ZooKeeper: {}", prefix, zerror(code));
  return path.substr(0, path.find('\0'));
}

void ZooKeeper::create_folders(const std::string& path) {
  if (get(path)) return;
  if (const size_t slash = path.rfind('/'); slash != 0 && slash != std::string::npos)
    create_folders(path.substr(0, slash));
  if (!succeeds({Step::Kind::create, path}) && !get(path)) {
    throw Error(ErrorCode::keeper_exception, "Cannot create {} in ZooKeeper", path)
        .with_hint("Does <root> exist there?");
  }
}

void ZooKeeper::remove_tree(const std::string& path) {
  if (succeeds({Step::Kind::remove, path})) return;
  for (const std::string& child : children(path)) remove_tree(fmt::format("{}/{}", path, child));
  succeeds({Step::Kind::remove, path});
}

Coordinator::Subscription::Subscription(Coordinator& coordinator, Subscriber subscriber) : coordinator_(coordinator) {
  const std::scoped_lock lock(coordinator.subscribers_mutex_);
  place_ = coordinator.subscribers_.insert(coordinator.subscribers_.end(), std::move(subscriber));
}

Coordinator::Subscription::~Subscription() {
  const std::scoped_lock lock(coordinator_.subscribers_mutex_);
  coordinator_.subscribers_.erase(place_);
}

void Coordinator::announce(std::string_view path) {
  const std::scoped_lock lock(subscribers_mutex_);
  for (const Subscriber& subscriber : subscribers_) subscriber(path);
  if (path.empty()) announced_.notify_all();
}

bool Coordinator::has_session() const {
  const std::scoped_lock lock(session_mutex_);
  return session_ && session_->is_live();
}

std::shared_ptr<ZooKeeper> Coordinator::session() {
  if (!config_) {
    throw Error(ErrorCode::no_zookeeper, "This needs ZooKeeper, as it concerns other servers")
        .with_hint("Add <zookeeper> to the configuration.");
  }
  std::shared_ptr<ZooKeeper> ended;
  std::unique_lock lock(session_mutex_);
  if (!session_ || session_->state_ == ZooKeeper::State::ended) {
    ended = std::exchange(session_, std::make_shared<ZooKeeper>(*this));
  }
  std::shared_ptr<ZooKeeper> session = session_;
  lock.unlock();
  if (ended) ended->handle_ = nullptr;
  if (session->is_live()) return session;
  {
    std::unique_lock waiting(subscribers_mutex_);
    announced_.wait_until(waiting, session->opened_at_ + connection_patience,
                          [&] { return session->state_ != ZooKeeper::State::connecting; });
  }
  if (session->is_live()) return session;
  throw Error(ErrorCode::no_zookeeper, "ZooKeeper does not answer at {}",
              fmt::format("{}", fmt::join(config_->servers, ", ")));
}

}  // namespace stoa
