#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <csignal>

#include "cli/commands.h"
#include "stoa/engine/engine.h"
#include "stoa/server/http_server.h"
#include "stoa/server/mysql_server.h"
#include "stoa/server/native_server.h"

namespace stoa {
namespace {

/// Threads inherit the mask, so these signals reach only the one that waits for them.
sigset_t block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

/// The usual soft limit of 1,024 is too few for connections and parts together.
void raise_open_file_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void run_server(const ServerCommand& command) {
  const sigset_t stop_signals = block_stop_signals();
  std::signal(SIGPIPE, SIG_IGN);  // A reader of the log that leaves must not end the server.
  raise_open_file_limit();
  spdlog::set_level(spdlog::level::from_str(command.log_level));

  const std::filesystem::path folder = std::filesystem::absolute(command.path);
  spdlog::info("Stoa {} is starting on {}", STOA_VERSION, folder.string());
  {
    Engine engine({.data_folder = folder, .user_files_folder = folder / "user_files"});
    const NativeServer native(engine, command.listen_hosts, command.tcp_port);
    const MysqlServer mysql(engine, command.listen_hosts, command.mysql_port);
    // Last, so that a server whose /ping answers is listening on every port.
    const HttpServer http(engine, command.listen_hosts, command.http_port,
                          {command.allowed_origins, command.allowed_hosts});
    int signal = 0;
    sigwait(&stop_signals, &signal);
    spdlog::info("Stopping on {}", signal == SIGTERM ? "SIGTERM" : "SIGINT");
  }
  spdlog::info("Stopped");
}

}  // namespace stoa
