#include <re2/re2.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "cli/server_config.h"
#include "stoa/base/file_system.h"
#include "stoa/base/time_zone.h"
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

/// Requires: nothing has asked for the system's time zone yet.
void set_up_process(const Element& root) {
  if (const Element* zone = root.find("timezone"); zone != nullptr && !zone->empty()) {
    try {
      setenv("TZ", TimeZone::named(zone->value()).name().c_str(), 1);  // NOLINT(concurrency-mt-unsafe): one thread
    } catch (const Error& error) {
      throw error.at(zone->place);
    }
  }
  if (const Element* mask = root.find("umask")) {
    mode_t bits = 0;
    if (!RE2::FullMatch(mask->value(), "(0?[0-7]{1,3})", RE2::Octal(&bits)))
      throw mask->invalid("must be octal, as 027");
    umask(bits);
  }
}

void warn_of_foreign_data(const std::filesystem::path& folder) {
  if (!posix_file_system().exists(folder / "metadata") || !posix_file_system().exists(folder / "store")) return;
  spdlog::warn("{} holds ClickHouse's tables, which Stoa neither reads nor changes", folder.string());
}

}  // namespace

void run_server(const ServerCommand& command) {
  const Element root = configuration_of(command);
  if (!command.print.empty()) return fmt::print("{}\n", root.value_of(command.print));

  const sigset_t stop_signals = block_stop_signals();
  std::signal(SIGPIPE, SIG_IGN);  // A reader of the log that leaves must not end the server.
  raise_open_file_limit();
  set_up_process(root);
  const ServerConfig config = ServerConfig::of(root, command.config_file);
  open_log(root);

  const std::filesystem::path folder = config.engine.data_folder.value_or("");
  spdlog::info("Stoa {} is starting on {}", STOA_VERSION, folder.string());
  for (const std::string& warning : config.warnings) spdlog::warn("{}", warning);
  warn_of_foreign_data(folder);
  {
    Engine engine(config.engine);
    const NativeServer native(engine, config.native);
    const MysqlServer mysql(engine, config.mysql);
    // Last, so that a server whose /ping answers is listening on every port.
    const HttpServer http(engine, config.http);
    int signal = 0;
    sigwait(&stop_signals, &signal);
    spdlog::info("Stopping on {}", signal == SIGTERM ? "SIGTERM" : "SIGINT");
  }
  spdlog::info("Stopped");
}

}  // namespace stoa
