#include "network/tls_session.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <filesystem>
#include <system_error>

#include "stoa/base/error.h"

namespace stoa {
namespace {

/// Empties the thread's queue of errors, whose first is the cause of the others.
std::string take_reason() {
  const auto code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason == nullptr ? "no reason given" : reason;
}

void require(bool succeeded, std::string_view what, std::string_view name = {}) {
  if (succeeded) return;
  throw Error(ErrorCode::invalid_config_parameter, "Cannot use {}{}: {}", what, name, take_reason());
}

TlsContextPtr make_context(const SSL_METHOD* method) {
  TlsContextPtr context(SSL_CTX_new(method), SSL_CTX_free);
  require(context != nullptr, "OpenSSL");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  // Without renegotiation, a write never has to wait for a read.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
  return context;
}

void check_peers(SSL_CTX* context, const std::string& authorities, int mode) {
  SSL_CTX_set_verify(context, mode, nullptr);
  if (authorities.empty()) return require(SSL_CTX_set_default_verify_paths(context) == 1, "the system's authorities");
  std::error_code unreadable;
  const auto load =
      std::filesystem::is_directory(authorities, unreadable) ? SSL_CTX_load_verify_dir : SSL_CTX_load_verify_file;
  require(load(context, authorities.c_str()) == 1, "the authorities in ", authorities);
}

}  // namespace

TlsContextPtr make_server_tls(const TlsServerOptions& options) {
  if (!options.allows_1_2 && !options.allows_1_3) {
    throw Error(ErrorCode::invalid_config_parameter, "TLS 1.2 and 1.3 cannot both be disabled");
  }
  TlsContextPtr owner = make_context(TLS_server_method());
  SSL_CTX* context = owner.get();
  if (!options.allows_1_2) SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  if (!options.allows_1_3) SSL_CTX_set_max_proto_version(context, TLS1_2_VERSION);
  require(options.ciphers.empty() || SSL_CTX_set_cipher_list(context, options.ciphers.c_str()) == 1, "the ciphers ",
          options.ciphers);
  require(options.cipher_suites.empty() || SSL_CTX_set_ciphersuites(context, options.cipher_suites.c_str()) == 1,
          "the cipher suites ", options.cipher_suites);
  require(SSL_CTX_use_certificate_chain_file(context, options.certificate_file.c_str()) == 1, "the certificate ",
          options.certificate_file);

  // Even an empty password keeps OpenSSL from asking on the terminal.
  std::string password = options.key_password;
  SSL_CTX_set_default_passwd_cb_userdata(context, password.data());
  require(SSL_CTX_use_PrivateKey_file(context, options.key_file.c_str(), SSL_FILETYPE_PEM) == 1 &&
              SSL_CTX_check_private_key(context) == 1,
          "the key ", options.key_file);
  SSL_CTX_set_default_passwd_cb_userdata(context, nullptr);

  if (options.checks_clients) {
    check_peers(context, options.authorities,
                SSL_VERIFY_PEER | (options.requires_client_certificate ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0));
    // Without this, the handshake of a client that resumes a session fails.
    constexpr unsigned char id = 1;
    SSL_CTX_set_session_id_context(context, &id, sizeof id);
  }
  return owner;
}

TlsContextPtr make_client_tls(const TlsClientOptions& options) {
  TlsContextPtr context = make_context(TLS_client_method());
  if (options.checks_server) check_peers(context.get(), options.authorities, SSL_VERIFY_PEER);
  return context;
}

TlsSession::TlsSession(const TlsContextPtr& context, const std::string& server)
    : ssl_(SSL_new(context.get()), SSL_free) {
  require(ssl_ != nullptr, "OpenSSL");
  SSL* ssl = ssl_.get();
  SSL_set_bio(ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  require(SSL_get_rbio(ssl) != nullptr && SSL_get_wbio(ssl) != nullptr, "OpenSSL");
  if (server.empty()) {
    SSL_set_accept_state(ssl);
    return;
  }
  SSL_set_connect_state(ssl);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), server.c_str()) != 1) {
    require(SSL_set1_host(ssl, server.c_str()) == 1 && SSL_set_tlsext_host_name(ssl, server.c_str()) == 1, "the host ",
            server);
  }
}

void TlsSession::feed(std::string_view encrypted) {
  const std::scoped_lock lock(mutex_);
  size_t size = 0;
  if (BIO_write_ex(SSL_get_rbio(ssl_.get()), encrypted.data(), encrypted.size(), &size) != 1) throw std::bad_alloc();
}

void TlsSession::take_output(std::string& encrypted) {
  const std::scoped_lock lock(mutex_);
  BIO* output = SSL_get_wbio(ssl_.get());
  encrypted.resize_and_overwrite(BIO_ctrl_pending(output), [output](char* into, size_t room) {
    size_t size = 0;
    return BIO_read_ex(output, into, room, &size) == 1 ? size : 0;
  });
}

bool TlsSession::shake_hands() {
  const std::scoped_lock lock(mutex_);
  ERR_clear_error();
  const int result = SSL_do_handshake(ssl_.get());
  if (result != 1 && has_ended(result)) throw Error(ErrorCode::network_error, "The TLS handshake was broken off");
  return result == 1;
}

bool TlsSession::has_input() {
  const std::scoped_lock lock(mutex_);
  ERR_clear_error();
  char first = 0;
  const int result = SSL_peek(ssl_.get(), &first, 1);
  return result > 0 || has_ended(result);
}

std::optional<size_t> TlsSession::decrypt(std::span<char> into) {
  const std::scoped_lock lock(mutex_);
  ERR_clear_error();
  size_t filled = 0;
  for (size_t size = 0; filled < into.size(); filled += size) {
    if (SSL_read_ex(ssl_.get(), into.data() + filled, into.size() - filled, &size) == 1) continue;
    return has_ended(0) || filled > 0 ? std::optional(filled) : std::nullopt;
  }
  return filled;
}

void TlsSession::encrypt(std::string_view plain) {
  const std::scoped_lock lock(mutex_);
  ERR_clear_error();
  size_t size = 0;
  if (SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &size) != 1) {
    throw Error(ErrorCode::network_error, "Cannot write with TLS: {}", take_reason());
  }
}

void TlsSession::close() {
  const std::scoped_lock lock(mutex_);
  SSL_shutdown(ssl_.get());
  ERR_clear_error();
}

bool TlsSession::has_ended(int result) const {
  const int kind = SSL_get_error(ssl_.get(), result);
  if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_ZERO_RETURN) return kind == SSL_ERROR_ZERO_RETURN;
  if (ERR_GET_REASON(ERR_peek_error()) != SSL_R_CERTIFICATE_VERIFY_FAILED) {
    throw Error(ErrorCode::network_error, "TLS failed: {}", take_reason());
  }
  ERR_clear_error();
  throw Error(ErrorCode::network_error, "The TLS certificate is not trusted: {}",
              X509_verify_cert_error_string(SSL_get_verify_result(ssl_.get())));
}

}  // namespace stoa
