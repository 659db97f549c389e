#include "cluster/replication/peer_link.h"

#include "cluster/crypto.h"
#include "stoa/base/checksum.h"

namespace stoa {

void PeerLink::send_message(std::string_view bytes) const {
  std::string head;
  ByteWriter out(head);
  out.put(checksum(bytes));
  out.put_varint(bytes.size());
  connection.send({head, bytes});
}

std::string PeerLink::receive_message(size_t most_bytes) {
  input_.begin("A message between replicas", most_bytes);
  const auto sum = input_.get<uint64_t>();
  std::string bytes(input_.get_string());
  if (checksum(bytes) != sum)
    throw Error(ErrorCode::network_error, "A message between replicas does not match its checksum");
  return bytes;
}

void PeerLink::send_answer(std::string_view bytes) const {
  send_message(std::string(sizeof(ErrorCode), '\0').append(bytes));
}

void PeerLink::send_error(const Error& error) const {
  std::string message;
  ByteWriter(message).put(error.code());
  send_message(message + error.what());
}

std::string PeerLink::receive_answer() {
  const std::string message = receive_message();
  ByteReader in(message);
  if (const auto code = in.get<ErrorCode>(); code != ErrorCode{}) throw Error(code, "{}", in.rest());
  return std::string(in.rest());
}

void PeerLink::send_part(const StoredPart& part) const {
  const PartBytes held = part.bytes();
  StoredPart facts = part;
  facts.size.bytes = held.bytes.size();
  facts.deleted = {};
  std::string message;
  ByteWriter out(message);
  facts.encode_facts(out);
  send_message(message);
  connection.send({std::string_view(held.bytes)});
}

StoredPartPtr PeerLink::receive_part(Store& store, const std::function<void()>& between_pieces) {
  constexpr size_t piece_bytes = 1 << 20;
  const std::string message = receive_message();
  ByteReader in(message);
  StoredPart part = StoredPart::decode_facts(in);
  const auto copy = [&](ByteSink& out) {
    Buffer<char> piece(std::min<uint64_t>(part.size.bytes, piece_bytes));
    for (uint64_t left = part.size.bytes; left > 0; between_pieces()) {
      const size_t count = input_.read({piece.data(), std::min<uint64_t>(left, piece.size())});
      if (count == 0) throw Error(ErrorCode::network_error, "The other replica left while it was sending a part");
      out.write({piece.data(), count});
      left -= count;
    }
    return part.size;
  };
  part.data = store.write(part.effort, small_part_bytes, copy).data;
  part.verify("from another replica");
  return place_part(std::move(part));
}

std::string PeerLink::proof(std::string_view key) const { return hmac_sha256(key, challenge); }

}  // namespace stoa
