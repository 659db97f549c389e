#include "server/mysql_wire.h"

#include <array>

#include "stoa/base/text.h"
#include "stoa/server/error_text.h"

namespace stoa::mysql {
namespace {

constexpr size_t header_bytes = 4;

/// A payload goes on in another packet after one of this size.
constexpr uint32_t full_packet = 0xffffff;

constexpr uint8_t end_marker = 0xfe;

size_t payload_size(const char* header) { return load<uint32_t>(header) & full_packet; }

}  // namespace

void PacketWriter::begin() {
  start_ = out_.size();
  put(uint32_t{0});
}

void PacketWriter::end() {
  size_t size = out_.size() - start_ - header_bytes;
  for (; size >= full_packet; size -= full_packet) {
    out_.extend(header_bytes);
    store(out_.data() + start_, full_packet);
    start_ += header_bytes + full_packet;
    std::memmove(out_.data() + start_ + header_bytes, out_.data() + start_, size - full_packet);
  }
  store(out_.data() + start_, static_cast<uint32_t>(size));
}

void PacketWriter::put_count(uint64_t count) {
  if (count < 251) {
    put(static_cast<uint8_t>(count));
  } else if (count <= UINT16_MAX) {
    put(uint8_t{252});
    put(static_cast<uint16_t>(count));
  } else if (count <= full_packet) {
    put(static_cast<uint32_t>((count << 8) | 253));
  } else {
    put(uint8_t{254});
    put(count);
  }
}

uint64_t get_count(ByteReader& in) {
  const auto first = in.get<uint8_t>();
  if (first < 252) return first;
  if (first >= 254) return in.get<uint64_t>();
  const uint64_t low = in.get<uint16_t>();
  return first == 252 ? low : low | (uint64_t{in.get<uint8_t>()} << 16);
}

std::string_view get_string(ByteReader& in) { return in.get_bytes(get_count(in)); }

std::string_view get_terminated(ByteReader& in) {
  const std::string_view text = in.get_bytes(std::min(in.rest().find('\0'), in.remaining()));
  if (!in.at_end()) std::ignore = in.get<char>();
  return text;
}

bool Channel::read(std::span<char> into) const {
  while (!into.empty()) {
    const size_t size = connection_.receive(into);
    if (size == 0) return false;
    into = into.subspan(size);
  }
  return true;
}

bool Channel::receive(std::string& payload, size_t limit) {
  payload.clear();
  for (size_t size = full_packet; size == full_packet;) {
    std::array<char, header_bytes> header{};
    if (!read(header)) return false;
    if (static_cast<uint8_t>(header[3]) != sequence_++) {
      throw Error(ErrorCode::network_error, "A packet is out of order").with_hint("This port speaks MySQL's protocol.");
    }
    size = payload_size(header.data());
    if (payload.size() + size > limit) {
      throw Error(ErrorCode::bad_arguments, "A packet is larger than {}", readable_size(static_cast<double>(limit)));
    }
    payload.resize(payload.size() + size);
    if (!read(std::span(payload).last(size))) return false;
  }
  return true;
}

void Channel::send(Buffer<char> packets) {
  constexpr size_t most_pending = 32 << 10;
  for (char* header = packets.begin(); header != packets.end(); header += header_bytes + payload_size(header)) {
    header[3] = static_cast<char>(sequence_++);
  }
  if (pending_.size() + packets.size() <= most_pending) return pending_.append(packets);
  flush_with({packets.data(), packets.size()});
}

void Channel::flush_with(std::string_view more) {
  is_broken_ = true;
  connection_.send({{pending_.data(), pending_.size()}, more});
  is_broken_ = false;

  pending_.clear();
}

void Channel::send_ok(uint64_t affected_rows) {
  send_packet([&](PacketWriter& out) {
    out.put(uint8_t{0});
    out.put_count(affected_rows);
    out.put_count(0);  // The last id inserted.
    out.put(status_autocommit);
    out.put(uint16_t{0});  // Warnings.
  });
}

void Channel::send_error(const Error& error) {
  send_packet([&](PacketWriter& out) {
    out.put(uint8_t{0xff});
    out.put(static_cast<uint16_t>(error.code()));
    out.put_bytes("#HY000");
    out.put_bytes(error_text(error));
  });
}

void Channel::send_end_of_columns() {
  if (!deprecates_eof) send_end_of_rows();
}

void Channel::send_end_of_rows() {
  // An EOF packet has two zero bytes for its warnings where an OK packet has them for its rows and id.
  send_packet([&](PacketWriter& out) {
    out.put(end_marker);
    out.put(uint16_t{0});
    out.put(status_autocommit);
    if (deprecates_eof) out.put(uint16_t{0});
  });
}

}  // namespace stoa::mysql
