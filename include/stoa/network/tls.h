#pragma once

#include <memory>
#include <string>

struct ssl_ctx_st;

namespace stoa {

/// The certificates and rules of one end of many connections. Thread-safe.
using TlsContextPtr = std::shared_ptr<ssl_ctx_st>;

/// Files are in the PEM format. Versions before TLS 1.2 are never spoken.
struct TlsServerOptions {
  /// The server's certificate, and then those of its issuers.
  std::string certificate_file;
  std::string key_file;
  std::string key_password;

  // In OpenSSL's notation, for TLS 1.2 and for 1.3. Empty is its default.
  std::string ciphers;
  std::string cipher_suites;

  bool allows_1_2 = true;
  bool allows_1_3 = true;

  /// Whether clients are asked for a certificate, which `authorities` must have issued.
  bool checks_clients = false;
  bool requires_client_certificate = false;
  /// A file or a folder. Empty is the system's.
  std::string authorities;
};

struct TlsClientOptions {
  /// Whether the server's certificate must be for its name, and issued by `authorities`.
  bool checks_server = true;
  /// A file or a folder. Empty is the system's.
  std::string authorities;
};

// These throw Error, with the file at fault.
[[nodiscard]] TlsContextPtr make_server_tls(const TlsServerOptions& options);
[[nodiscard]] TlsContextPtr make_client_tls(const TlsClientOptions& options);

}  // namespace stoa
