#include "server/connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <boost/asio/ip/tcp.hpp>
#include <boost/container/static_vector.hpp>
#include <system_error>

#include "stoa/base/error.h"

namespace stoa {
namespace {

[[noreturn]] void fail(std::string_view action) {
  if (errno == EAGAIN) {
    throw Error(ErrorCode::socket_timeout, "Could not {} the client for {} seconds", action,
                Connection::timeout.count());
  }
  throw Error(ErrorCode::network_error, "Cannot {} the client: {}", action, std::generic_category().message(errno));
}

/// In doubt it is, as that makes the checks of a request stricter.
bool has_loopback_address(int socket) {
  boost::asio::ip::tcp::endpoint own;
  auto size = static_cast<socklen_t>(own.capacity());
  return ::getsockname(socket, own.data(), &size) != 0 || own.address().is_loopback();
}

}  // namespace

Connection::Connection(int socket) : socket_(socket), is_loopback_(has_loopback_address(socket)) {
  const int on = 1;
  const timeval limit{.tv_sec = timeout.count()};
  setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

Connection::~Connection() { close(socket_); }

size_t Connection::receive(std::span<char> into) const {
  const ssize_t size = TEMP_FAILURE_RETRY(recv(socket_, into.data(), into.size(), 0));
  if (size < 0) fail("read from");
  return static_cast<size_t>(size);
}

void Connection::send(std::initializer_list<std::string_view> pieces) const {
  boost::container::static_vector<iovec, 4> left;
  for (const std::string_view piece : pieces) {
    if (!piece.empty()) left.push_back({const_cast<char*>(piece.data()), piece.size()});
  }
  while (!left.empty()) {
    const msghdr message{.msg_iov = left.data(), .msg_iovlen = left.size()};
    const ssize_t result = TEMP_FAILURE_RETRY(sendmsg(socket_, &message, MSG_NOSIGNAL));
    if (result < 0) fail("write to");
    auto sent = static_cast<size_t>(result);
    for (; !left.empty() && sent >= left.front().iov_len; left.erase(left.begin())) sent -= left.front().iov_len;
    if (sent > 0) left.front() = {static_cast<char*>(left.front().iov_base) + sent, left.front().iov_len - sent};
  }
}

void Connection::linger() const {
  shutdown(socket_, SHUT_WR);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  std::array<char, 16 << 10> dropped;
  while (std::chrono::steady_clock::now() < deadline && receive(dropped) > 0) {
  }
}

bool Connection::peer_closed() const {
  pollfd state{.fd = socket_, .events = POLLRDHUP};
  return poll(&state, 1, 0) > 0;
}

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

}  // namespace stoa
