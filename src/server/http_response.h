#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "stoa/base/stream.h"
#include "stoa/network/connection.h"

namespace stoa {

/// One response. The start of the body is held back, so that the status can still change and a short response goes
/// out in one write with its length. A longer one is sent in chunks as it is written.
class HttpResponse final : public ByteSink {
 public:
  static constexpr size_t hold_everything = SIZE_MAX;

  explicit HttpResponse(const Connection& connection) : connection_(connection) {}

  // These count until the head is sent.
  void set_status(int status) { status_ = status; }
  void set_keep_alive(bool keep_alive) { keep_alive_ = keep_alive; }
  /// Control characters in `value` become spaces, so that it cannot end the header.
  void add_header(std::string_view name, std::string_view value);
  /// `add_last_headers` is called just before the head is sent.
  void before_head(std::function<void()> add_last_headers) { add_last_headers_ = std::move(add_last_headers); }
  /// Holds back at least this much of the body. What is too large for memory waits in a temporary file.
  void hold(size_t bytes) { hold_bytes_ = std::max(hold_bytes_, bytes); }
  /// Sends the head alone, as the answer to HEAD.
  void omit_body();

  /// Sends one header now, and so settles the status as 200. False if it is too late, or if the client has gone.
  /// This alone may be called from another thread.
  bool send_early_header(std::string_view name, std::string_view value);

  void write(std::string_view bytes) override;

  /// Whether the head has gone out.
  [[nodiscard]] bool committed() const { return committed_; }
  [[nodiscard]] bool keep_alive() const { return keep_alive_; }

  /// Forgets the body so far. Requires: not committed.
  void discard_body();

  /// Ends the response. One that is committed and never finished shows the client that it is incomplete.
  void finish();

 private:
  void keep(std::string_view bytes);
  void send_head(std::string_view framing, std::string_view body);
  void send_spilled(const std::function<void(std::string_view)>& send);
  void send_chunk(std::string_view bytes);

  const Connection& connection_;
  int status_ = 200;
  bool keep_alive_ = false;
  bool omit_body_ = false;
  std::mutex head_mutex_;  // Guards changes of the next two.
  bool committed_ = false;
  bool status_is_sent_ = false;
  std::string headers_;
  std::function<void()> add_last_headers_;
  size_t hold_bytes_ = size_t{1} << 20;
  size_t held_bytes_ = 0;
  std::string held_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> spilled_{nullptr, std::fclose};  // Comes after `held_`.
};

}  // namespace stoa
