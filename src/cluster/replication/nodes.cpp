#include "cluster/replication/nodes.h"

#include <sstream>

#include "cluster/replication/share.h"

namespace stoa {
namespace {

std::string standing_key() { return fmt::format("{}replica", own_note_mark); }

}  // namespace

std::optional<TableRoot> TableRoot::decode(std::string_view text) {
  std::string maker;
  TableRoot root;
  std::istringstream(std::string(text)) >> maker >> root.incarnation >> root.secret;
  return maker == "stoa" && !root.secret.empty() ? std::optional(root) : std::nullopt;
}

std::string Peer::encode() const { return fmt::format("{} {} {:d} {}", host, port, is_secure, name); }

std::vector<Peer> Peer::read_all(ZooKeeper& keeper, const TableNodes& nodes, ZooKeeper::Watch watch) {
  std::vector<Peer> peers;
  for (const std::string& epoch : keeper.children(nodes.actives(), watch)) {
    const std::optional<ZooKeeper::Node> node = keeper.get(nodes.active(epoch));
    if (!node) continue;
    Peer& peer = peers.emplace_back(Peer{.epoch = epoch, .seniority = node->creation_order});
    std::istringstream in(node->data);
    in >> peer.host >> peer.port >> peer.is_secure;
    std::getline(in.ignore(), peer.name);
  }
  return peers;
}

std::string LogEntry::encode() const {
  std::string bytes;
  ByteWriter out(bytes);
  out.put_string(origin);
  out.put(has_local_shares);
  for (const Share& share : shares) {
    out.put_string(share.base);
    out.put_varint(share.index);
    out.put_string(share.parcel);
  }
  return bytes;
}

LogEntry LogEntry::decode(std::string_view bytes) {
  ByteReader in(bytes);
  LogEntry entry{std::string(in.get_string()), in.get<bool>()};
  while (!in.at_end())
    entry.shares.push_back({std::string(in.get_string()), in.get_varint(), std::string(in.get_string())});
  return entry;
}

Standing Standing::of(const Snapshot& state, TableId table) {
  const std::string note = state.note(table, standing_key());
  if (note.empty()) return {};
  ByteReader in(note);
  Standing standing{std::string(in.get_string()), std::string(in.get_string()), in.get<bool>()};
  if (!in.at_end()) standing.position = in.get_varint();
  return standing;
}

NoteOf Standing::note(TableId table) const {
  NoteOf note{table, standing_key()};
  ByteWriter out(note.text);
  out.put_string(incarnation);
  out.put_string(token);
  out.put(is_confirmed);
  if (position) out.put_varint(*position);
  return note;
}

}  // namespace stoa
