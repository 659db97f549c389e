#include "stoa/network/native_channel.h"

namespace stoa::native {

Buffer<char> Channel::encode(char type, const Schema& schema, const Batch& batch, const TextOptions& text,
                             NativeForm form) const {
  Buffer<char> packet;
  packet.append(std::array{type, '\0'});  // The table has no name.
  if (!codec || type == static_cast<char>(ServerPacket::profile_events)) {
    write_native_block(schema, batch, revision, text, packet, form);
    return packet;
  }
  Buffer<char> plain;
  write_native_block(schema, batch, revision, text, plain, form);
  write_frames(view_of(plain), *codec, packet);
  return packet;
}

}  // namespace stoa::native
