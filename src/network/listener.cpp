#include "stoa/network/listener.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>
#include <thread>

#include "stoa/base/error.h"

namespace stoa {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

/// All but `Worker::run` happens on the thread of `context_`, or before that starts, so nothing is locked.
class Listener::State {
 public:
  State(Endpoint endpoint, Serve serve) : endpoint_(std::move(endpoint)), serve_(std::move(serve)) {
    for (const asio::ip::address& address : resolve_hosts()) listen({address, endpoint_.port});
    if (ports_.empty()) throw Error(ErrorCode::network_error, "Cannot listen on port {} of any host", endpoint_.port);
    for (Port& open : ports_) accept(open);
    thread_ = std::jthread([this] { context_.run(); });
  }

  /// `thread_` then runs out of work, and is joined, once the last worker has been.
  ~State() {
    asio::post(context_, [this] { stop(); });
  }

 private:
  /// Statements are parsed and planned by recursion on a connection's thread.
  static constexpr size_t stack_bytes = size_t{32} << 20;
  /// How long a cancelled statement has to send its error when the server stops.
  static constexpr std::chrono::seconds grace_period{1};
  static constexpr std::chrono::milliseconds retry_period{50};

  /// So many connections past the limit are told of it at a time. Others wait in the kernel's queue for that.
  static constexpr size_t most_turned_away = 64;

  struct Port {
    tcp::acceptor acceptor;
    asio::steady_timer retry;
  };

  struct Worker {
    Worker(State& owner, int socket) : owner(owner), connection(socket), work(owner.context_.get_executor()) {}

    void run() {
      try {
        if (owner.endpoint_.tls) connection.start_tls(owner.endpoint_.tls);
        owner.serve_(connection);
      } catch (...) {
        spdlog::debug("A connection ended: {}", current_error().what());
      }
      asio::post(work.get_executor(), [this] { owner.retire(*this); });
    }

    State& owner;
    Connection connection;
    asio::executor_work_guard<asio::io_context::executor_type> work;
    pthread_t thread{};
    bool is_welcome = false;
    std::list<Worker>::iterator place;
  };

  [[nodiscard]] Error cannot_listen(std::string_view host, const error_code& error) const {
    return {ErrorCode::network_error, "Cannot listen on {} port {}: {}", host, endpoint_.port, error.message()};
  }

  /// Without those that a wildcard covers, which could not be bound beside it.
  std::vector<asio::ip::address> resolve_hosts() {
    std::vector<asio::ip::address> all;
    for (const std::string& host : endpoint_.hosts) {
      error_code error;
      for (const auto& entry : tcp::resolver(context_).resolve(host, "0", tcp::resolver::passive, error)) {
        all.push_back(entry.endpoint().address());
        if (all.back() == asio::ip::address_v6::any()) all.emplace_back(asio::ip::address_v4::any());
      }
      if (error) skip(host, error);
    }
    std::vector<asio::ip::address> needed;
    for (const asio::ip::address& address : all) {
      const auto covers = [&](const auto& other) {
        return other != address && other.is_unspecified() && other.is_v6() == address.is_v6();
      };
      if (std::ranges::none_of(all, covers) && !std::ranges::contains(needed, address)) needed.push_back(address);
    }
    return needed;
  }

  void listen(const tcp::endpoint& address) try {
    tcp::acceptor acceptor(context_, address.protocol());
    acceptor.set_option(tcp::acceptor::reuse_address(true));
    if (address.address().is_v6()) acceptor.set_option(asio::ip::v6_only(true));
    acceptor.bind(address);
    acceptor.listen();
    spdlog::info("Listening on {} port {}", address.address().to_string(), acceptor.local_endpoint().port());
    ports_.push_back({std::move(acceptor), asio::steady_timer(context_)});
  } catch (const boost::system::system_error& error) {
    skip(address.address().to_string(), error.code());
  }

  /// A port that is taken is never skipped: some clients would reach whoever has it.
  void skip(std::string_view host, const error_code& error) const {
    if (!endpoint_.skips_missing_hosts || error == asio::error::address_in_use) throw cannot_listen(host, error);
    spdlog::info("{}", cannot_listen(host, error).what());
  }

  void accept(Port& port) {
    if (stopping_) return;
    if (workers_.size() >= endpoint_.max_connections + most_turned_away) return accept_later(port);
    port.acceptor.async_accept([this, &port](error_code error, tcp::socket socket) {
      if (stopping_) return;
      // Being out of descriptors or threads passes when other connections end.
      if (error || !start_worker(socket.release())) return accept_later(port);
      accept(port);
    });
  }

  void accept_later(Port& port) {
    port.retry.expires_after(retry_period);
    port.retry.async_wait([this, &port](error_code) { accept(port); });
  }

  bool start_worker(int socket) {
    Worker& worker = workers_.emplace_front(*this, socket);
    worker.place = workers_.begin();
    worker.is_welcome = welcome_ < endpoint_.max_connections;
    if (!worker.is_welcome) worker.connection.turn_away(endpoint_.max_connections);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    const auto entry = [](void* self) -> void* {
      static_cast<Worker*>(self)->run();
      return nullptr;
    };
    const bool started = pthread_create(&worker.thread, &attributes, entry, &worker) == 0;
    pthread_attr_destroy(&attributes);
    if (!started) {
      spdlog::warn("Dropped a connection: cannot start a thread for it");
      workers_.pop_front();
    } else if (worker.is_welcome) {
      ++welcome_;
    }
    return started;
  }

  void retire(Worker& worker) {
    pthread_join(worker.thread, nullptr);
    if (worker.is_welcome) --welcome_;
    workers_.erase(worker.place);
    if (workers_.empty()) grace_.cancel();
  }

  void stop() {
    stopping_ = true;
    for (Port& port : ports_) port.acceptor.close();
    if (workers_.empty()) return;
    for (Worker& worker : workers_) worker.connection.stop();
    grace_.expires_after(grace_period);
    grace_.async_wait([this](error_code) {
      for (const Worker& worker : workers_) worker.connection.sever();
    });
  }

  Endpoint endpoint_;
  Serve serve_;
  asio::io_context context_;
  asio::steady_timer grace_{context_};
  std::list<Port> ports_;
  std::list<Worker> workers_;
  size_t welcome_ = 0;
  bool stopping_ = false;
  std::jthread thread_;
};

Listener::Listener(Endpoint endpoint, Serve serve)
    : state_(std::make_unique<State>(std::move(endpoint), std::move(serve))) {}

Listener::~Listener() = default;

}  // namespace stoa
