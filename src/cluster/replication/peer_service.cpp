// Both ends of the requests between replicas.
#include "cluster/crypto.h"
#include "cluster/replication/replica.h"
#include "cluster/replication/share.h"

namespace stoa {
namespace {

constexpr std::string_view peer_greeting = "Stoa replica 1 ";

/// For a pause in a request or its answer.
constexpr std::chrono::seconds peer_patience{5};

/// What a peer may send before it has proved itself.
constexpr size_t peer_head_bytes = 16 << 10;

class PeerService {
 public:
  PeerService(Connection& connection, ReplicaHost& host)
      : link_(connection), host_(host), store_(host.catalog.store()) {}

  void run() {
    link_.challenge = std::string(peer_greeting) + random_token();
    link_.send_message(link_.challenge);
    for (std::chrono::milliseconds patience = Connection::default_timeout;
         link_.has_unread() || (link_.connection.await_input(patience) && !link_.connection.peer_closed());
         patience = described_ ? std::chrono::minutes(10) : Connection::idle_limit) {
      try {
        answer();
      } catch (...) {
        // The rest of the request is unread, so the connection cannot go on.
        link_.send_error(current_error());
        return link_.connection.linger();
      }
    }
  }

 private:
  void answer() {
    const std::string head = link_.receive_message(peer_head_bytes);
    ByteReader in(head);
    const auto kind = in.get<PeerRequest>();
    const std::string base(in.get_string());
    const ReplicaPtr replica = host_.find(base, std::string(in.get_string()));
    const MembershipPtr membership = replica ? replica->membership() : nullptr;
    if (!membership) throw Error(ErrorCode::table_is_read_only, "The replica is not active");
    if (!are_same_secret(in.rest(), link_.proof(membership->key))) {
      throw Error(ErrorCode::authentication_failed, "The replicas differ in <interserver_http_credentials>");
    }
    const std::string message = link_.receive_message();
    ByteReader request(message);
    switch (kind) {
      case PeerRequest::keep_parcel:
        return keep_parcel(request, *replica, *membership);
      case PeerRequest::describe:
        return describe(replica->table());
      case PeerRequest::send_part:
        return send_part(request.get<uint64_t>());
      case PeerRequest::list_in_flight:
        return link_.send_answer(membership->epoch + ' ' + replica->list_in_flight());
    }
    throw Error(ErrorCode::not_implemented, "A request between replicas is of the unknown kind {}",
                std::to_underlying(kind));
  }

  void keep_parcel(ByteReader& request, Replica& replica, const Membership& membership) {
    const std::string id(request.get_string());
    const uint64_t needed_position = request.get_varint();
    Parcel parcel{.decider = replica.table(), .description = std::string(request.get_string())};
    for (uint64_t left = request.get_varint(); left > 0; --left)
      parcel.parts.push_back(link_.receive_part(store_, [] {}));
    store_.commit({.parcels = {{replica.table(), id, std::make_shared<const Parcel>(std::move(parcel))}}});
    // A parcel is of use only to a replica that has all that came before it.
    const auto is_current = [&] {
      return Standing::of(*store_.snapshot(), replica.table()).position >= needed_position;
    };
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(3);
    while (needed_position > 0 && !is_current() &&
           replica.follow(membership, needed_position) == Replica::Progress::behind &&
           std::chrono::steady_clock::now() < deadline) {
      host_.pause(nullptr);
    }
    link_.send_answer(is_current() ? "1" : "0");
  }

  void describe(TableId table) {
    const CatalogView view = host_.catalog.view();
    const std::optional<uint64_t> position = Standing::of(view.snapshot(), table).position;
    const TablePtr definition = view.find_by_id(table).table;
    if (!position || !definition)
      throw Error(ErrorCode::no_replica_has_part, "The replica has no copy of the table yet");
    described_.emplace();
    for (const StoredPartPtr& part : view.parts(*definition).all_kept()) described_->emplace(part->shared_id, part);
    std::string answer;
    ByteWriter out(answer);
    out.put_varint(*position);
    out.put_string(Catalog::saved_bytes(definition));
    out.put_bytes(pack_share(restate_table(table, view.snapshot()), table).description);
    link_.send_answer(answer);
  }

  void send_part(uint64_t id) {
    if (!described_ || !described_->contains(id))
      throw Error(ErrorCode::no_replica_has_part, "The replica does not have the part");
    std::ignore = described_->at(id)->bytes();
    link_.send_answer({});
    link_.send_part(*described_->at(id));
  }

  PeerLink link_;
  ReplicaHost& host_;
  Store& store_;

  /// Keeps their files, so a connection that has asked for it is not used again.
  std::optional<std::unordered_map<uint64_t, StoredPartPtr>> described_;
};

}  // namespace

void serve_peer(Connection& connection, ReplicaHost& host) { PeerService(connection, host).run(); }

PeerCall::PeerCall(ReplicaHost& host, const Membership& membership, const Peer& peer)
    : host_(host),
      membership_(membership),
      peer_(peer),
      address_(fmt::format("{}:{}", peer.host, peer.port)),
      link_(host.links.take(address_)) {
  const bool is_new = !link_;
  if (is_new)
    link_ = std::make_unique<PeerLink>(
        std::make_unique<Connection>(Connection::dial(peer.host, peer.port, peer_patience), "the other replica"));
  link_->connection.set_timeout(peer_patience);
  if (!is_new) return;
  if (peer.is_secure) link_->connection.start_tls(make_client_tls(host.config.tls), peer.host);
  link_->challenge = link_->receive_message(peer_head_bytes);
  if (!link_->challenge.starts_with(peer_greeting))
    throw Error(ErrorCode::network_error, "{} is no replica of this version", address_);
}

PeerCall::~PeerCall() {
  host_.traffic += link_->connection.take_traffic();
  if (is_finished_) host_.links.keep(address_, std::move(link_));
}

void PeerCall::send(PeerRequest kind, std::string_view message) const {
  std::string head;
  ByteWriter out(head);
  out.put(kind);
  out.put_string(membership_.nodes.base);
  out.put_string(peer_.name);
  out.put_bytes(link_->proof(membership_.key));
  link_->send_message(head);
  link_->send_message(message);
}

std::string PeerCall::ask(PeerRequest kind, std::string_view message) const {
  send(kind, message);
  return link_->receive_answer();
}

}  // namespace stoa
