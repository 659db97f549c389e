#include "cli/server_config.h"

#include <re2/re2.h>

#include "cli/config_cluster.h"
#include "cli/config_elements.h"
#include "cli/config_users.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> values_of(const Element& parent, std::string_view name) {
  return parent.all(name) | std::views::transform(&Element::value) | std::ranges::to<std::vector>();
}

/// Nothing if the configuration does not name the port, or names it with no number.
std::optional<Endpoint> endpoint_of(const Element& root, std::string_view port) {
  if (root.value_of(port).empty()) return std::nullopt;
  Endpoint endpoint{.hosts = values_of(root, "listen_host"),
                    .port = static_cast<uint16_t>(root.find(port)->number(0, UINT16_MAX))};
  endpoint.skips_missing_hosts = root.flag_of("listen_try") || endpoint.hosts.empty();
  if (endpoint.hosts.empty()) endpoint.hosts = {"::1", "127.0.0.1"};
  if (const Element* most = root.find("max_connections")) endpoint.max_connections = most->number(1, UINT32_MAX);
  return endpoint;
}

TlsServerOptions tls_options_of(const Element& server) {
  server.allow_only(
      "cacheSessions caConfig certificateFile cipherList cipherSuites dhParamsFile disableProtocols "
      "extendedVerification invalidCertificateHandler loadDefaultCAFile preferServerCiphers privateKeyFile "
      "privateKeyPassphraseHandler requireTLSv1 requireTLSv1_1 requireTLSv1_2 sessionCacheSize sessionIdContext "
      "sessionTimeout verificationDepth verificationMode");
  const std::string mode = to_lower(server.value_of("verificationMode", "none"));
  if (!std::ranges::contains(words_of("none relaxed once strict"), mode)) {
    throw server.find("verificationMode")->invalid("must be none, relaxed, once or strict");
  }
  const std::vector<std::string> disabled = words_of(to_lower(server.value_of("disableProtocols")));
  return {.certificate_file = server.value_of("certificateFile"),
          .key_file = server.value_of("privateKeyFile", server.value_of("certificateFile")),
          .key_password = server.value_of("privateKeyPassphraseHandler.options.password"),
          .ciphers = server.value_of("cipherList"),
          .cipher_suites = server.value_of("cipherSuites"),
          .allows_1_2 = !std::ranges::contains(disabled, "tlsv1_2"),
          .allows_1_3 = !std::ranges::contains(disabled, "tlsv1_3"),
          .checks_clients = mode != "none",
          .requires_client_certificate = mode == "strict",
          .authorities = server.value_of("caConfig")};
}

/// Null if there is no certificate, and nothing needs one.
TlsContextPtr tls_of(const Element& root) {
  const Element* needs =
      root.flag_of("mysql_require_secure_transport") ? root.find("mysql_require_secure_transport") : nullptr;
  for (const char* port : {"tcp_port_secure", "https_port", "interserver_https_port"}) {
    if (!root.value_of(port).empty()) needs = root.find(port);
  }
  if (const Element* all = root.find("openSSL")) all->allow_only("server client");
  const Element* certificate = root.find("openSSL.server.certificateFile");
  if (needs != nullptr && certificate == nullptr) throw needs->invalid("needs <openSSL><server><certificateFile>");
  // Some of ClickHouse's stock files name a certificate that is not there.
  std::error_code unreadable;
  if (needs == nullptr && (certificate == nullptr || !fs::exists(certificate->value(), unreadable))) return nullptr;
  const TlsServerOptions options = tls_options_of(*root.find("openSSL.server"));
  try {
    return make_server_tls(options);
  } catch (const Error& error) {
    throw error.at(certificate->place);
  }
}

std::vector<Endpoint> endpoints_of(const Element& root, std::string_view plain_port, std::string_view secure_port,
                                   const TlsContextPtr& tls) {
  std::vector<Endpoint> endpoints;
  if (std::optional<Endpoint> secure = endpoint_of(root, secure_port)) {
    secure->tls = tls;
    endpoints.push_back(std::move(*secure));
  }
  if (std::optional<Endpoint> plain = endpoint_of(root, plain_port)) endpoints.push_back(std::move(*plain));
  return endpoints;
}

BrowserAccess browser_access_of(const Element& root, std::vector<std::string>& warnings) {
  BrowserAccess access{.origins = values_of(root, "allow_origin"), .hosts = values_of(root, "allow_host")};
  for (const Element& response : root.all("http_options_response")) {
    response.allow_only("header");
    for (const Element& header : response.children) {
      const std::string name = to_lower(header.value_of("name"));
      if (name == "access-control-allow-origin" && header.value_of("value") != "*") {
        access.origins.push_back(header.value_of("value"));
      } else if (name == "access-control-allow-origin") {
        // ClickHouse's stock file says this, and it would let any web page use a server on its visitor's machine.
        warnings.push_back(header.describe("does not let every origin in: name each with <allow_origin>"));
      } else if (!name.starts_with("access-control-")) {
        throw header.unsupported("is supported only for the Access-Control headers");
      }
    }
  }
  return access;
}

void read_prometheus(const Element& root, HttpServerOptions& http) {
  const Element* prometheus = root.find("prometheus");
  if (prometheus == nullptr) return;
  if (const Element* handlers = prometheus->find("handlers")) throw handlers->unsupported();
  prometheus->allow_only(
      "asynchronous_metrics dimensional_metrics endpoint errors events histograms info keeper_metrics_only metrics "
      "port "
      "status_info");
  http.metrics_path = prometheus->value_of("endpoint", http.metrics_path);
  if (!http.metrics_path.starts_with('/') || http.metrics_path == "/") {
    throw prometheus->find("endpoint")->invalid("must be a path such as /metrics");
  }
  http.metrics_endpoint = endpoint_of(root, "prometheus.port");
}

/// The users are in the file that the configuration names, or else in the configuration itself.
std::optional<std::string> access_of(const Element& root, const fs::path& file, std::vector<std::string>& warnings) {
  std::string users_file = root.value_of("users_config");
  for (const Element& directories : root.all("user_directories")) {
    for (const Element& directory : directories.children) {
      if (directory.name == "local_directory") continue;  // What SQL makes is kept in the data folder.
      if (directory.name != "users_xml") throw directory.unsupported();
      const std::string path = directory.value_of("path");
      if (!users_file.empty() && users_file != path) throw directory.unsupported("names a second file of users");
      users_file = path;
    }
  }
  const fs::path path = file.parent_path() / users_file;
  const bool is_here = users_file.empty() || path.lexically_normal() == file.lexically_normal();
  const std::vector<std::string> sections = words_of("users profiles roles quotas");
  for (const Element& section : root.children) {
    if (!std::ranges::contains(sections, section.name)) continue;
    if (!is_here) {
      warnings.push_back(section.describe("has no effect here: it belongs in " + users_file));
    } else if (root.find("users") == nullptr) {
      throw section.invalid("needs <users> beside it");
    }
  }
  if (is_here) return root.find("users") == nullptr ? std::nullopt : std::optional(access_script(root));
  const Element users = load_config_file(path);
  users.allow_only("users profiles roles quotas include_from");
  return access_script(users);
}

/// Such as `--logger.level=debug`, or `--logger.level` and `debug`.
void read_other_arguments(const std::vector<std::string>& arguments, ServerCommand::Elements& elements) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    if (argument == "--") continue;
    const size_t equals = argument.find('=');
    if (!argument.starts_with("--") || (equals == std::string::npos && i + 1 == arguments.size())) {
      throw Error(ErrorCode::bad_arguments, "Unexpected argument {}", stoa::quoted_text(argument.substr(0, equals)))
          .with_hint("Give an element of the configuration as --name=value.");
    }
    std::string name = argument.substr(0, equals).substr(2);
    std::ranges::replace(name, '-', '_');
    elements[name].push_back(equals == std::string::npos ? arguments[++i] : argument.substr(equals + 1));
  }
}

/// As in ClickHouse, there is no log without the element. Its other children only tune how it is written.
QueryLogLimits query_log_limits(const Element& root) {
  if (root.find("query_log") == nullptr) return {.bytes = 0};
  for (const auto& [path, only] : {std::pair{"query_log.database", "system"}, {"query_log.table", "query_log"}}) {
    if (root.value_of(path, only) != only)
      throw root.find(path)->unsupported(fmt::format("is supported only as {}", only));
  }
  const Element* ttl = root.find("query_log.ttl");
  if (ttl == nullptr && to_upper(root.value_of("query_log.engine")).contains("TTL"))
    ttl = root.find("query_log.engine");
  if (ttl == nullptr) return {};
  static const RE2 form(R"((?s)(?:.*ttl\s+)?event_\w+\s*\+\s*interval\s+(\d{1,4})\s+(day|week|month))"
                        R"((?:\s+delete)?(?:\s+settings.*)?)");
  int count = 0;
  std::string unit;
  if (!RE2::FullMatch(to_lower(ttl->value()), form, &count, &unit)) {
    throw ttl->unsupported("must have the form: event_date + INTERVAL 7 DAY");
  }
  return {.age = std::chrono::days(count * (unit == "day" ? 1 : unit == "week" ? 7 : 31))};
}

void read_limits(const Element& root, EngineOptions& engine) {
  constexpr uint64_t least_memory = 256 << 20;
  if (const Element* most = root.find("max_concurrent_queries")) engine.max_statements = most->number(0, UINT32_MAX);
  if (const Element* bytes = root.find("max_server_memory_usage"); bytes != nullptr && bytes->value() != "0") {
    engine.memory_bytes = bytes->number(least_memory, INT64_MAX);
  }
  if (const Element* ratio = root.find("max_server_memory_usage_to_ram_ratio")) {
    const bool is_number = RE2::FullMatch(ratio->value(), R"(([\d.]+))", &engine.memory_share);
    if (!is_number || engine.memory_share <= 0 || engine.memory_share > 100)
      throw ratio->invalid("must be a number such as 0.9");
  }
}

fs::path backups_folder(const Element& root, const fs::path& data_folder) {
  if (const Element* backups = root.find("backups")) {
    backups->allow_only(
        "allowed_path allowed_disk allow_concurrent_backups allow_concurrent_restores "
        "remove_backup_files_after_failure");
    if (std::ranges::distance(backups->all("allowed_path")) > 1)
      throw backups->unsupported("may have one <allowed_path>");
  }
  return data_folder / root.value_of("backups.allowed_path", "backups");
}

}  // namespace

Element configuration_of(const ServerCommand& command) {
  const std::string place = "The command line";
  Element root;
  if (command.config_file.empty()) {
    const std::map<std::string, std::string> usual{{"path", "data"},       {"listen_host", "127.0.0.1"},
                                                   {"http_port", "8123"},  {"tcp_port", "9000"},
                                                   {"mysql_port", "9004"}, {"query_log", ""}};
    for (const auto& [name, value] : usual) root.set(name, {value}, place);
  } else {
    root = load_config_file(command.config_file);
    if (root.find("path") == nullptr) root.set("path", {"/var/lib/clickhouse"}, command.config_file);
  }
  ServerCommand::Elements elements = command.elements;
  read_other_arguments(command.other_arguments, elements);
  for (const auto& [path, values] : elements) {
    // Of an element that is not a list, the first counts, and of flags the last should.
    if (!values.empty()) root.set(path, {values.rbegin(), values.rend()}, place);
  }
  return root;
}

ServerConfig ServerConfig::of(const Element& root, const fs::path& file) {
  const fs::path whole_path = fs::current_path() / file;
  ServerConfig config{.warnings = check_elements(root, whole_path.parent_path())};
  if (root.value_of("path").empty()) throw root.find("path")->invalid("is empty");
  const fs::path folder = fs::absolute(root.value_of("path"));
  const std::string user_files = root.value_of("user_files_path");
  config.engine.data_folder = folder;
  config.engine.user_files_folder = user_files.empty() ? folder / "user_files" : fs::absolute(user_files);
  config.engine.backups_folder = backups_folder(root, folder);
  read_limits(root, config.engine);
  config.engine.query_log = query_log_limits(root);
  config.engine.configured_access = access_of(root, whole_path, config.warnings);

  const TlsContextPtr tls = tls_of(root);
  config.http.endpoints = endpoints_of(root, "http_port", "https_port", tls);
  config.http.browsers = browser_access_of(root, config.warnings);
  read_prometheus(root, config.http);
  config.native = endpoints_of(root, "tcp_port", "tcp_port_secure", tls);
  config.engine.cluster = cluster_config_of(root, config.native, tls);
  config.mysql = {.endpoint = endpoint_of(root, "mysql_port"),
                  .tls = tls,
                  .requires_tls = root.flag_of("mysql_require_secure_transport")};
  if (config.http.endpoints.empty() && config.native.empty() && !config.mysql.endpoint) {
    throw Error(ErrorCode::invalid_config_parameter, "The configuration names no port")
        .with_hint("Add <http_port> or <tcp_port>.");
  }
  return config;
}

}  // namespace stoa
