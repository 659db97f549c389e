#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "stoa/base/compression.h"

namespace stoa {

/// One direction of one compression library, for one frame.
class FrameCodec {
 public:
  /// An encoder needs this much room in `out` at each step.
  static constexpr size_t step_bytes = size_t{256} << 10;

  FrameCodec() = default;
  FrameCodec(const FrameCodec&) = delete;
  FrameCodec& operator=(const FrameCodec&) = delete;
  virtual ~FrameCodec() = default;

  /// Moves the starts of `in` and `out` past what it used, and returns true once the frame is complete.
  /// `last` tells an encoder that `in` is empty and no more will come. Requires: both are under 4 GiB.
  virtual bool step(std::string_view& in, std::span<char>& out, bool last) = 0;
};

/// Requires: `method` is not `none`.
[[nodiscard]] std::unique_ptr<FrameCodec> make_frame_decoder(Compression method);
[[nodiscard]] std::unique_ptr<FrameCodec> make_frame_encoder(Compression method, int level);

}  // namespace stoa
