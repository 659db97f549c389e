#include "stoa/network/connection.h"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/host_name.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/container/static_vector.hpp>
#include <system_error>

#include "network/tls_session.h"
#include "stoa/base/error.h"
#include "stoa/base/scope_exit.h"

namespace stoa {
namespace {

using Clock = std::chrono::steady_clock;

/// How much is encrypted or decrypted at a time, so that it stays in the cache.
constexpr size_t tls_piece_bytes = size_t{64} << 10;

bool await_event(int socket, short event, std::chrono::milliseconds limit) {
  pollfd state{.fd = socket, .events = event};
  return TEMP_FAILURE_RETRY(poll(&state, 1, static_cast<int>(limit.count()))) > 0;
}

/// In doubt it is, as that makes the checks of a request stricter.
bool has_loopback_address(int socket) {
  boost::asio::ip::tcp::endpoint own;
  auto size = static_cast<socklen_t>(own.capacity());
  return ::getsockname(socket, own.data(), &size) != 0 || own.address().is_loopback();
}

std::string address_of_peer(int socket) {
  boost::asio::ip::tcp::endpoint peer;
  auto size = static_cast<socklen_t>(peer.capacity());
  return ::getpeername(socket, peer.data(), &size) == 0 ? peer.address().to_string() : "";
}

}  // namespace

bool is_own_host(const std::string& host) {
  using boost::asio::ip::tcp;
  ifaddrs* interfaces = nullptr;
  if (getifaddrs(&interfaces) != 0) throw Error(ErrorCode::system_error, "Cannot list the network interfaces");
  const ScopeExit release([&] { freeifaddrs(interfaces); });
  boost::asio::io_context context;
  boost::system::error_code unknown;
  for (const auto& entry : tcp::resolver(context).resolve(host, "0", unknown)) {
    const tcp::endpoint named = entry.endpoint();
    for (const ifaddrs* own = interfaces; own != nullptr; own = own->ifa_next) {
      if (own->ifa_addr == nullptr || own->ifa_addr->sa_family != named.data()->sa_family) continue;
      tcp::endpoint address = named;
      std::memcpy(address.data(), own->ifa_addr, named.size());
      if (address.address() == named.address()) return true;
    }
  }
  return false;
}

int Connection::dial(const std::string& host, uint16_t port, std::chrono::milliseconds limit) {
  using boost::asio::ip::tcp;
  boost::asio::io_context context;
  tcp::socket socket(context);
  boost::system::error_code error;
  const auto endpoints =
      tcp::resolver(context).resolve(host, std::to_string(port), tcp::resolver::numeric_service, error);
  if (!error) {
    error = boost::asio::error::timed_out;
    boost::asio::async_connect(socket, endpoints,
                               [&](boost::system::error_code outcome, const auto&) { error = outcome; });
    context.run_for(limit);
  }
  if (!error) socket.native_non_blocking(false, error);
  if (error) throw Error(ErrorCode::network_error, "Cannot connect to {} port {}: {}", host, port, error.message());
  return socket.release();
}

void Connection::await_any(std::span<const Connection* const> connections, std::chrono::milliseconds limit) {
  std::vector<pollfd> states;
  for (const Connection* connection : connections) states.push_back({.fd = connection->socket_, .events = POLLIN});
  poll(states.data(), states.size(), static_cast<int>(limit.count()));
}

Connection::Connection(int socket, std::string_view peer)
    : socket_(socket), peer_(peer), is_loopback_(has_loopback_address(socket)), peer_address_(address_of_peer(socket)) {
  const int on = 1;
  setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  set_timeout(default_timeout);
}

Connection::~Connection() { close(socket_); }

void Connection::fail(std::string_view action) const {
  if (errno == EAGAIN) {
    throw Error(ErrorCode::socket_timeout, "Could not {} {} for {} seconds", action, peer_, timeout_.count());
  }
  throw Error(ErrorCode::network_error, "Cannot {} {}: {}", action, peer_, std::generic_category().message(errno));
}

void Connection::set_timeout(std::chrono::seconds timeout) {
  timeout_ = timeout;
  const timeval limit{.tv_sec = timeout.count()};
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

void Connection::start_tls(const TlsContextPtr& context, const std::string& server) {
  tls_ = std::make_unique<TlsSession>(context, server);
  // Without a deadline for the whole, a byte now and then would hold a thread for ever.
  const auto deadline = Clock::now() + timeout_;
  try {
    while (!tls_->shake_hands()) {
      flush_tls();
      if (Clock::now() > deadline) throw Error(ErrorCode::socket_timeout, "The TLS handshake took too long");
      if (!feed_tls()) throw Error(ErrorCode::network_error, "TLS failed: {} left during the handshake", peer_);
    }
  } catch (const Error&) {
    flush_tls();  // The alert that tells the peer why.
    throw;
  }
  flush_tls();
}

bool Connection::feed_tls() const {
  std::array<char, tls_piece_bytes> encrypted;
  const size_t size = receive_raw(encrypted);
  if (size > 0) tls_->feed({encrypted.data(), size});
  return size > 0;
}

void Connection::flush_tls() const {
  tls_->take_output(encrypted_);
  send_raw({encrypted_});
}

bool Connection::await_input(std::chrono::milliseconds limit) const {
  if (!tls_) return await_event(socket_, POLLIN, limit);
  // Bytes on the wire may be half a record, or a record without data.
  const auto deadline = Clock::now() + limit;
  while (!tls_->has_input()) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (!await_event(socket_, POLLIN, std::max(left, std::chrono::milliseconds()))) return false;
    if (!feed_tls()) break;
  }
  return true;
}

bool Connection::can_send() const { return await_event(socket_, POLLOUT, {}); }

size_t Connection::receive(std::span<char> into) const {
  if (!tls_) return receive_raw(into);
  for (bool is_open = true; is_open; is_open = feed_tls()) {
    if (const std::optional<size_t> size = tls_->decrypt(into)) return *size;
  }
  return 0;
}

void Connection::send(std::initializer_list<std::string_view> pieces) const {
  if (!tls_) return send_raw(pieces);
  size_t unsent = 0;
  for (const std::string_view piece : pieces) {
    for (size_t at = 0; at < piece.size(); at += tls_piece_bytes) {
      if (unsent >= tls_piece_bytes) {
        flush_tls();
        unsent = 0;
      }
      const std::string_view plain = piece.substr(at, tls_piece_bytes);
      tls_->encrypt(plain);
      unsent += plain.size();
    }
  }
  flush_tls();
}

size_t Connection::receive_raw(std::span<char> into) const {
  const ssize_t size = TEMP_FAILURE_RETRY(recv(socket_, into.data(), into.size(), 0));
  if (size < 0) fail("read from");
  traffic_ += size;
  return static_cast<size_t>(size);
}

void Connection::send_raw(std::initializer_list<std::string_view> pieces) const {
  boost::container::static_vector<iovec, 4> left;
  for (const std::string_view piece : pieces) {
    if (!piece.empty()) left.push_back({const_cast<char*>(piece.data()), piece.size()});
  }
  while (!left.empty()) {
    const msghdr message{.msg_iov = left.data(), .msg_iovlen = left.size()};
    const ssize_t result = TEMP_FAILURE_RETRY(sendmsg(socket_, &message, MSG_NOSIGNAL));
    if (result < 0) fail("write to");
    traffic_ += result;
    auto sent = static_cast<size_t>(result);
    for (; !left.empty() && sent >= left.front().iov_len; left.erase(left.begin())) sent -= left.front().iov_len;
    if (sent > 0) left.front() = {static_cast<char*>(left.front().iov_base) + sent, left.front().iov_len - sent};
  }
}

void Connection::linger() const {
  if (tls_) {
    tls_->close();
    flush_tls();
  }
  shutdown(socket_, SHUT_WR);
  const auto deadline = Clock::now() + std::chrono::seconds(2);
  std::array<char, 16 << 10> dropped;
  while (Clock::now() < deadline && await_event(socket_, POLLIN, std::chrono::seconds(2)) && receive_raw(dropped) > 0) {
  }
}

void Connection::check_welcome() const {
  if (passed_limit_ == 0) return;
  throw Error(ErrorCode::too_many_simultaneous_queries, "Too many connections. Maximum: {}", passed_limit_)
      .with_hint("Close idle connections, or raise max_connections.");
}

bool Connection::peer_closed() const { return await_event(socket_, POLLRDHUP, {}); }

std::shared_ptr<QueryControl> Connection::start_query() {
  auto control = std::make_shared<QueryControl>();
  control->set_disconnect_probe([this] { return peer_closed(); });
  const std::scoped_lock lock(mutex_);
  if (stopped_) control->cancel();
  query_ = control;
  return control;
}

void Connection::stop() {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  if (const auto control = query_.lock()) control->cancel();
  shutdown(socket_, SHUT_RD);
}

void Connection::sever() const { shutdown(socket_, SHUT_RDWR); }

const std::string& host_name() {
  static const std::string name = boost::asio::ip::host_name();
  return name;
}

}  // namespace stoa
