#include "stoa/cluster/tasks.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "cluster/crypto.h"
#include "stoa/base/bytes.h"

// A task is a numbered node with a child for each host that has begun it. That is empty until the host has finished.
namespace stoa {
namespace {

using TaskStep = ZooKeeper::Step;

constexpr uint8_t task_version = 1;

/// A host that is down for longer misses the statement.
constexpr std::chrono::days task_lifetime{7};

/// Whoever has submitted a task reads its outcomes well within this.
constexpr std::chrono::minutes finished_task_lifetime{1};

/// For so long a task is tried again while its table is read-only.
constexpr std::chrono::seconds task_retry_period{60};

struct QueuedTask {
  ClusterTask task;
  std::vector<HostOutcome> hosts;

  [[nodiscard]] std::string encode() const {
    std::string bytes;
    ByteWriter out(bytes);
    out.put(task_version);
    for (const std::string* text : {&task.sql, &task.user, &task.database, &task.seed}) out.put_string(*text);
    const auto put_pairs = [&](const auto& pairs) {
      out.put_varint(pairs.size());
      for (const auto& [name, value] : pairs) {
        out.put_string(name);
        out.put_string(value);
      }
    };
    put_pairs(task.settings);
    put_pairs(task.parameters);
    out.put_varint(hosts.size());
    for (const HostOutcome& host : hosts) {
      out.put_string(host.host);
      out.put(host.port);
    }
    return bytes;
  }

  /// One that ClickHouse has left in the same queue is for no host.
  static QueuedTask decode(std::string_view bytes) {
    QueuedTask queued;
    ByteReader in(bytes);
    if (in.at_end() || in.get<uint8_t>() != task_version) return queued;
    const auto text = [&] { return std::string(in.get_string()); };
    queued.task = {.sql = text(), .user = text(), .database = text(), .seed = text()};
    for (uint64_t left = in.get_varint(); left > 0; --left) queued.task.settings.push_back({text(), text()});
    for (uint64_t left = in.get_varint(); left > 0; --left) queued.task.parameters.insert({text(), text()});
    for (uint64_t left = in.get_varint(); left > 0; --left) queued.hosts.push_back({text(), in.get<uint16_t>()});
    return queued;
  }
};

std::string outcome_path(const std::string& task, const HostOutcome& host) {
  return fmt::format("{}/{}:{}", task, host.host, host.port);
}

/// The code, a space and the message.
std::string outcome_text(const std::optional<Error>& error) {
  constexpr size_t longest = 4096;
  return error ? fmt::format("{} {}", std::to_underlying(error->code()), error->what()).substr(0, longest) : "0 ";
}

/// Returns whether all have finished.
bool read_outcomes(ZooKeeper& keeper, const std::string& task, std::span<HostOutcome> hosts) {
  for (HostOutcome& host : hosts) {
    const std::optional<ZooKeeper::Node> node = host.has_finished ? std::nullopt : keeper.get(outcome_path(task, host));
    if (!node || node->data.empty()) continue;
    host.has_finished = true;
    if (const int code = std::stoi(node->data); code != 0) {
      host.error = Error(static_cast<ErrorCode>(code), "{}", node->data.substr(node->data.find(' ') + 1));
    }
  }
  return std::ranges::all_of(hosts, &HostOutcome::has_finished);
}

bool is_long_finished(ZooKeeper& keeper, const std::string& task, std::span<const HostOutcome> hosts) {
  return std::ranges::all_of(hosts, [&](const HostOutcome& host) {
    const std::optional<ZooKeeper::Node> node = keeper.get(outcome_path(task, host));
    return node && !node->data.empty() && std::chrono::system_clock::now() - node->modified_at > finished_task_lifetime;
  });
}

/// In one step, so that no host takes the task for one that it has yet to run.
void remove_task(ZooKeeper& keeper, const std::string& task) {
  std::vector<TaskStep> steps;
  for (const std::string& child : keeper.children(task))
    steps.push_back({TaskStep::Kind::remove, fmt::format("{}/{}", task, child)});
  steps.push_back({TaskStep::Kind::remove, task});
  keeper.attempt(steps);
}

}  // namespace

bool ClusterTask::is_up_to(std::string_view other) const {
  return other.starts_with(mark.substr(0, mark.find(' ') + 1)) && mark <= other;
}

ClusterTasks::ClusterTasks(const ClusterConfig& config, Coordinator& coordinator, Runner run)
    : config_(config),
      coordinator_(coordinator),
      run_(std::move(run)),
      queue_(config.task_queue_path),
      subscription_(coordinator, [this](std::string_view path) {
        if (!path.empty() && path != queue_) return;
        const std::scoped_lock lock(mutex_);
        is_woken_ = true;
        changed_.notify_all();
      }) {
  if (config.zookeeper) thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

ClusterTasks::~ClusterTasks() = default;

std::vector<HostOutcome> ClusterTasks::submit(ClusterTask task, const ClusterDefinition& cluster,
                                              std::chrono::seconds patience, QueryControl& control) {
  QueuedTask queued{std::move(task)};
  queued.task.seed = random_token();
  for (const Shard& shard : cluster.shards) {
    for (const ShardReplica& replica : shard.replicas) {
      const auto is_same = [&](const HostOutcome& host) {
        return host.host == replica.address.host && host.port == replica.address.port;
      };
      if (std::ranges::none_of(queued.hosts, is_same))
        queued.hosts.push_back({replica.address.host, replica.address.port});
    }
  }
  std::shared_ptr<ZooKeeper> keeper = coordinator_.session();
  keeper->create_folders(queue_);
  const std::string path = keeper->create_numbered(queue_ + "/query-", queued.encode());
  const auto start = std::chrono::steady_clock::now();
  for (std::chrono::nanoseconds waited{}; waited < patience; waited = std::chrono::steady_clock::now() - start) {
    control.check();
    std::this_thread::sleep_for(std::clamp<std::chrono::nanoseconds>(waited / 10, std::chrono::milliseconds(2),
                                                                     std::chrono::milliseconds(200)));
    try {
      keeper = coordinator_.session();
      if (!read_outcomes(*keeper, path, queued.hosts)) continue;
      remove_task(*keeper, path);
      break;
    } catch (const Error& error) {
      spdlog::debug("Waiting for the hosts of {}: {}", path, error.what());
    }
  }
  return std::move(queued.hosts);
}

void ClusterTasks::work(const std::stop_token& stop) {
  std::chrono::seconds pause{};
  while (!stop.stop_requested()) {
    {
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, stop, pause, [&] { return is_woken_; });
      is_woken_ = false;
    }
    try {
      if (!stop.stop_requested()) look_at_queue(stop);
      pause = finished_task_lifetime;
    } catch (...) {
      spdlog::debug("Cannot read the queue of ON CLUSTER: {}", current_error().what());
      pause = std::chrono::seconds(1);
    }
  }
}

void ClusterTasks::look_at_queue(const std::stop_token& stop) {
  const std::shared_ptr<ZooKeeper> keeper = coordinator_.session();
  keeper->create_folders(queue_);
  const int64_t queue_id = keeper->get(queue_).value().created_at.time_since_epoch().count();
  bool removes_old = true;
  for (const std::string& name : keeper->children(queue_, ZooKeeper::Watch::yes)) {
    if (unreported_) keeper->succeeds({TaskStep::Kind::set, unreported_->first, unreported_->second});
    unreported_.reset();
    const std::string mark = fmt::format("{} {}", queue_id, name);
    const bool is_done = ClusterTask{.mark = mark}.is_up_to(last_mark_);
    const std::string path = fmt::format("{}/{}", queue_, name);
    const std::optional<ZooKeeper::Node> node = is_done && !removes_old ? std::nullopt : keeper->get(path);
    if (!node) continue;
    auto [task, hosts] = QueuedTask::decode(node->data);
    if (hosts.empty()) continue;
    if (is_done) {
      const auto age = std::chrono::system_clock::now() - node->created_at;
      removes_old = age > finished_task_lifetime;
      if (removes_old && (age > task_lifetime || is_long_finished(*keeper, path, hosts))) remove_task(*keeper, path);
      continue;
    }
    const auto own = std::ranges::find_if(
        hosts, [&](const HostOutcome& host) { return config_.is_this_server(host.host, host.port); });
    if (own != hosts.end()) {
      const std::string outcome = outcome_path(path, *own);
      task.mark = mark;
      task.is_rerun = !keeper->succeeds({TaskStep::Kind::create, outcome});
      if (const auto begun = keeper->get(outcome); begun && begun->data.empty()) {
        const std::optional<Error> error = run_patiently(task, stop);
        if (error && stop.stop_requested()) return;
        unreported_.emplace(outcome, outcome_text(error));
      }
    }
    last_mark_ = mark;
  }
  if (unreported_) keeper->succeeds({TaskStep::Kind::set, unreported_->first, unreported_->second});
  unreported_.reset();
}

std::optional<Error> ClusterTasks::run_patiently(const ClusterTask& task, const std::stop_token& stop) {
  for (const auto start = std::chrono::steady_clock::now();;) {
    const auto control = std::make_shared<QueryControl>();
    const std::stop_callback cancel(stop, [&] { control->cancel(); });
    try {
      run_(task, control);
      return std::nullopt;
    } catch (...) {
      using enum ErrorCode;
      const Error error = current_error();
      const bool may_pass = std::ranges::contains(
          std::array{table_is_read_only, no_zookeeper, keeper_exception, unknown_status_of_insert}, error.code());
      if (may_pass && !stop.stop_requested() && std::chrono::steady_clock::now() - start < task_retry_period) {
        std::this_thread::sleep_for(std::chrono::milliseconds(250));
        continue;
      }
      spdlog::warn("The statement {} of ON CLUSTER failed: {}", task.mark, error.what());
      return error;
    }
  }
}

}  // namespace stoa
