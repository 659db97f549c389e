// How a replica comes to be one of a table's, and ceases to.
#include <spdlog/spdlog.h>

#include "cluster/crypto.h"
#include "cluster/replication/replica.h"
#include "cluster/replication/share.h"
#include "stoa/base/text.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

using Step = ZooKeeper::Step;

/// What two replicas must agree on.
std::string essence_of(const Table& table) {
  sql::StorageDefinition keys{.engine = without_replication(table.storage.engine.value()),
                              .partition_by = table.storage.partition_by,
                              .order_by = table.storage.order_by};
  std::string text = sql::to_sql(keys);
  for (const StoredColumn& column : table.layout->columns)
    text += fmt::format(", {} {}", quoted_name(column.name), column.type.name());
  return text;
}

Step definition_node(const Table& table, const TableNodes& nodes) {
  constexpr size_t longest = 4096;
  const std::string essence = essence_of(table);
  return {Step::Kind::create, fmt::format("{}/{}", nodes.definitions(), in_hex(sha256_of(essence))),
          essence.substr(0, longest)};
}

/// What ZooKeeper has at a table's path.
struct Occupancy {
  Occupancy(ZooKeeper& keeper, const ReplicaName& name) {
    // The check makes the reads after it current.
    keeper.succeeds({Step::Kind::check, name.path});
    node = keeper.get(name.path);
    root = node ? TableRoot::decode(node->data) : std::nullopt;
    if (node && !root && keeper.get(name.path + "/metadata")) {
      throw Error(ErrorCode::bad_arguments, "The path {} in ZooKeeper is that of a table of ClickHouse", name.path)
          .with_hint("Stoa cannot be a replica of it. Choose another path.");
    }
    if (!root) return;
    nodes = {fmt::format("{}/{}", name.path, root->incarnation)};
    others = keeper.children(nodes.replicas());
    std::erase_if(others,
                  [&](const std::string& other) { return other == name.name || keeper.get(nodes.lack(other)); });
  }

  void check_vacancy(ZooKeeper& keeper, const ReplicaName& name, const Table& table, bool has_rows) const {
    if (root && std::ranges::contains(Peer::read_all(keeper, nodes, ZooKeeper::Watch::no), name.name, &Peer::name)) {
      throw Error(ErrorCode::replica_already_exists, "The replica {} of {} is running already", quoted_text(name.name),
                  name.path)
          .with_hint("Each table needs a path of its own, and each of its replicas a name of its own.");
    }
    if (others.empty()) return;
    if (has_rows) {
      throw Error(ErrorCode::table_not_empty, "A table that has had rows cannot join {}, which the replica {} holds",
                  name.path, quoted_text(others[0]))
          .with_hint("Create it empty, and insert any rows that the other replicas lack.");
    }
    if (keeper.get(definition_node(table, nodes).path)) return;
    const std::vector<std::string> known = keeper.children(nodes.definitions());
    ZooKeeper::Node latest;
    for (const std::string& child : known) {
      const auto other = keeper.get(fmt::format("{}/{}", nodes.definitions(), child));
      if (other && other->creation_order > latest.creation_order) latest = *other;
    }
    throw Error(ErrorCode::metadata_mismatch, "The other replicas of {} have another engine, keys or columns: {}",
                name.path, latest.data);
  }

  std::optional<ZooKeeper::Node> node;
  std::optional<TableRoot> root;
  TableNodes nodes;

  /// Those that have a copy.
  std::vector<std::string> others;
};

/// The last one takes the table along.
void unregister(ZooKeeper& keeper, const std::string& path, const TableNodes& nodes, const std::string& name) {
  keeper.remove_tree(nodes.replica(name));
  if (!keeper.succeeds({Step::Kind::remove, nodes.replicas()})) return;
  keeper.remove_tree(nodes.base);
  keeper.succeeds({Step::Kind::remove, path});
}

}  // namespace

ReplicaName Replica::full_name_of(const ReplicaName& written, const ClusterConfig& config) {
  ReplicaName name{config.expand(written.path), config.expand(written.name)};
  while (name.path.ends_with('/')) name.path.pop_back();
  if (!name.path.starts_with('/')) name.path.insert(0, "/");
  if (name.path.size() == 1 || name.path.contains("//") || name.name.empty() || name.name.contains('/')) {
    throw Error(ErrorCode::bad_arguments, "{} is no path in ZooKeeper, or {} no name of a replica",
                quoted_text(name.path), quoted_text(name.name));
  }
  if ((name.path + '/').starts_with(config.task_queue_path + '/'))
    throw Error(ErrorCode::bad_arguments, "The path {} is within the queue of ON CLUSTER", name.path);
  return name;
}

bool Replica::check_vacancy(const Table& table, bool has_rows, ReplicaHost& host) {
  const std::shared_ptr<ZooKeeper> keeper = host.coordinator.session();
  const ReplicaName name = full_name_of(table.replica.value(), host.config);
  const Occupancy there(*keeper, name);
  there.check_vacancy(*keeper, name, table, has_rows);
  return there.root.has_value();
}

void Replica::record_definition(const Table& table, const Membership& membership) {
  membership.keeper->succeeds(definition_node(table, membership.nodes));
}

TablePtr Replica::definition() const {
  TablePtr table = host_.catalog.view().find_by_id(table_).table;
  if (!table) throw Error(ErrorCode::unknown_table, "The table was dropped or detached");
  return table;
}

MembershipPtr Replica::membership() const {
  const std::scoped_lock lock(mutex_);
  return membership_ && membership_->keeper->is_live() ? membership_ : nullptr;
}

void Replica::abandon(const MembershipPtr& lost) {
  const std::scoped_lock lock(mutex_);
  if (membership_ == lost) membership_ = nullptr;
}

MembershipPtr Replica::require_membership() {
  if (MembershipPtr current = membership()) return current;
  try {
    // It would keep an ended session from being closed.
    MembershipPtr ended;
    if (const std::scoped_lock lock(mutex_); membership_ && !membership_->keeper->is_live()) ended.swap(membership_);
    ended.reset();
    host_.check_running();
    std::shared_ptr<ZooKeeper> keeper = host_.coordinator.session();
    const std::scoped_lock enrolling(enrolment_mutex_);
    if (is_retired_) throw Error(ErrorCode::unknown_table, "It was dropped or detached");
    MembershipPtr current = membership();
    return current ? current : activate(std::move(keeper));
  } catch (const Error& error) {
    set_problem(error.what());
    throw Error(ErrorCode::table_is_read_only, "The replicated table is read-only: {}", error.what());
  }
}

MembershipPtr Replica::activate(std::shared_ptr<ZooKeeper> keeper) {
  const ReplicaName name = full_name_of(written_, host_.config);
  const TableRoot root = enrol(*keeper, name);
  const InterserverConfig& interserver = host_.config.interserver;
  const auto joined = std::make_shared<const Membership>(
      std::move(keeper), TableNodes{fmt::format("{}/{}", name.path, root.incarnation)}, name.name, random_token(),
      root.secret + interserver.credentials);
  // From then on nothing that an earlier session has under way can reach the log.
  for (const Peer& peer : Peer::read_all(*joined->keeper, joined->nodes, ZooKeeper::Watch::no)) {
    if (peer.name == name.name) joined->keeper->succeeds({Step::Kind::remove, joined->nodes.active(peer.epoch)});
  }
  const Peer self{.name = name.name,
                  .host = interserver.host,
                  .port = interserver.endpoint.port,
                  .is_secure = interserver.endpoint.tls != nullptr};
  if (!joined->keeper->succeeds({Step::Kind::create_ephemeral, joined->nodes.active(joined->epoch), self.encode()})) {
    throw Error(ErrorCode::keeper_exception, "{} has gone from ZooKeeper", name.path);
  }
  {
    const std::scoped_lock lock(mutex_);
    membership_ = joined;
    is_senior_ = false;
    problem_.clear();
  }
  look_around(*joined);
  follow(*joined);
  return joined;
}

TableRoot Replica::enrol(ZooKeeper& keeper, const ReplicaName& name) {
  for (;; host_.check_running()) {
    const Occupancy there(keeper, name);
    Standing standing = Standing::of(*store_.snapshot(), table_);
    const auto own_node = there.root ? keeper.get(there.nodes.replica(name.name)) : std::nullopt;
    const bool is_known =
        own_node && there.root->incarnation == standing.incarnation && own_node->data == standing.token;
    // One that was left alone before it had its copy starts afresh.
    if (is_known && (standing.position || !there.others.empty())) {
      if (!std::exchange(standing.is_confirmed, true)) set_standing(standing);
      return *there.root;
    }
    if (standing.is_confirmed && standing.position) {
      throw Error(ErrorCode::keeper_exception, "ZooKeeper no longer knows the replica {} of {}", quoted_text(name.name),
                  name.path)
          .with_hint(there.others.empty()
                         ? "Run SYSTEM RESTORE REPLICA on the replica with the most rows."
                         : "Save any rows that the other replicas lack, then drop this table and create it again.");
    }
    there.check_vacancy(keeper, name, *definition(), host_.catalog.view().parts(*definition()).last_number > 0);
    if (there.others.empty()) {
      found(keeper, name, there.node);
      continue;
    }
    standing = {.incarnation = there.root->incarnation, .token = random_token()};
    set_standing(standing);
    std::vector<Step> steps{
        {own_node ? Step::Kind::set : Step::Kind::create, there.nodes.replica(name.name), standing.token}};
    if (!keeper.get(there.nodes.lack(name.name))) steps.push_back({Step::Kind::create, there.nodes.lack(name.name)});
    keeper.attempt(steps);
  }
}

void Replica::give_up_if_orphaned(const MembershipPtr& membership) {
  if (!Occupancy(*membership->keeper, full_name_of(written_, host_.config)).others.empty()) return;
  membership->keeper->succeeds({Step::Kind::remove, membership->nodes.active(membership->epoch)});
  abandon(membership);
}

void Replica::found(ZooKeeper& keeper, const ReplicaName& name, const std::optional<ZooKeeper::Node>& old_root) {
  const TableRoot root{random_token(), random_token()};
  const Standing standing{.incarnation = root.incarnation, .token = random_token(), .position = 0};
  // Packing and unpacking gives each part a shared id.
  const SnapshotPtr state = store_.snapshot();
  Edit named;
  unpack_share(pack_share(restate_table(table_, *state), table_), table_, *state, named);
  set_standing(standing, std::move(named));

  if (const size_t slash = name.path.rfind('/'); slash > 0) keeper.create_folders(name.path.substr(0, slash));
  const TableNodes nodes{fmt::format("{}/{}", name.path, root.incarnation)};
  std::vector<Step> steps{old_root ? Step{Step::Kind::set, name.path, root.encode(), old_root->version}
                                   : Step{Step::Kind::create, name.path, root.encode()}};
  for (const std::string& folder : {nodes.base, nodes.log(), nodes.replicas(), nodes.actives(), nodes.definitions()})
    steps.push_back({Step::Kind::create, folder});
  steps.push_back({Step::Kind::create, nodes.entry(0), LogEntry{name.name}.encode()});
  steps.push_back({Step::Kind::create, nodes.replica(name.name), standing.token});
  steps.push_back(definition_node(*definition(), nodes));
  const std::optional<TableRoot> old = old_root ? TableRoot::decode(old_root->data) : std::nullopt;
  const TableNodes old_nodes{old ? fmt::format("{}/{}", name.path, old->incarnation) : ""};
  for (const std::string& other : old ? keeper.children(old_nodes.replicas()) : std::vector<std::string>()) {
    if (other == name.name || keeper.get(old_nodes.lack(other))) keeper.remove_tree(old_nodes.replica(other));
  }
  // Nobody may have joined the old one meanwhile.
  if (old && keeper.get(old_nodes.replicas())) steps.push_back({Step::Kind::remove, old_nodes.replicas()});
  if (keeper.attempt(steps) == nullptr && old) keeper.remove_tree(old_nodes.base);
}

void Replica::set_standing(const Standing& standing, Edit with) {
  with.notes.push_back(standing.note(table_));
  with.sharing.kind = Sharing::Kind::agreed;
  store_.commit(std::move(with));
}

void Replica::retire(bool unregisters) {
  const std::scoped_lock enrolling(enrolment_mutex_);
  is_retired_ = true;
  const MembershipPtr last = membership();
  abandon(last);
  try {
    if (last) last->keeper->succeeds({Step::Kind::remove, last->nodes.active(last->epoch)});
    if (!unregisters) return;
    if (!last) throw Error(ErrorCode::no_zookeeper, "It was not active");
    unregister(*last->keeper, last->nodes.base.substr(0, last->nodes.base.rfind('/')), last->nodes, last->name);
  } catch (const Error& error) {
    spdlog::warn("ZooKeeper may still list a dropped replica of {}, until SYSTEM DROP REPLICA: {}", logged_path(),
                 error.what());
  }
}

void Replica::restore() {
  const std::shared_ptr<ZooKeeper> keeper = host_.coordinator.session();
  const ReplicaName name = full_name_of(written_, host_.config);
  const std::scoped_lock enrolling(enrolment_mutex_);
  if (const MembershipPtr current = membership(); current && follow(*current) != Progress::behind) {
    throw Error(ErrorCode::bad_arguments, "The replica is in good order, and needs no restoring");
  }
  const Occupancy there(*keeper, name);
  if (!there.others.empty()) {
    throw Error(ErrorCode::bad_arguments, "The replica {} may have rows that this one lacks",
                quoted_text(there.others[0]))
        .with_hint(
            "Start it. If it is lost for good, run SYSTEM DROP REPLICA first; if it is behind too, DROP TABLE there.");
  }
  abandon(membership());
  // Nobody can tell any more whether these were logged.
  const SnapshotPtr state = store_.snapshot();
  const TableParts& parts = *state->tables.find(table_);
  Edit edit;
  uint64_t number = parts.last_number;
  parts.parcels.for_each([&](const std::string& id, const ParcelPtr& parcel) {
    edit.parcels.push_back({table_, id});
    for (const StoredPartPtr& part : parcel->parts) {
      StoredPart kept = *part;
      kept.first_number = kept.last_number = ++number;
      edit.detached.push_back({table_, place_part(std::move(kept))});
    }
  });
  edit.used.push_back({table_, number});
  set_standing({}, std::move(edit));
  found(*keeper, name, there.node);
  std::ignore = activate(keeper);
}

bool Replica::drop_other(const std::string& other) {
  const std::shared_ptr<ZooKeeper> keeper = host_.coordinator.session();
  const ReplicaName name = full_name_of(written_, host_.config);
  if (other == name.name)
    throw Error(ErrorCode::bad_arguments, "{} is this server's own replica", quoted_text(other))
        .with_hint("Use DROP TABLE.");
  const Occupancy there(*keeper, name);
  if (!there.root || !std::ranges::contains(keeper->children(there.nodes.replicas()), other)) return false;
  if (std::ranges::contains(Peer::read_all(*keeper, there.nodes, ZooKeeper::Watch::no), other, &Peer::name)) {
    throw Error(ErrorCode::bad_arguments, "The replica {} of {} is running", quoted_text(other), name.path)
        .with_hint("Use DROP TABLE there.");
  }
  unregister(*keeper, name.path, there.nodes, other);
  return true;
}

}  // namespace stoa
