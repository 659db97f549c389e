#pragma once

#include "stoa/access/entities.h"

// Passwords and addresses.
namespace stoa {

/// `password` as it is kept: a hash in hex digits, which for SHA-256 has a random salt. The empty password is none.
[[nodiscard]] sql::Password hashed(sql::Password password);

/// With a `challenge`, `proof` is mysql_native_password's answer to it, and else the password.
[[nodiscard]] bool accepts_password(const Entity& user, std::string_view proof, std::string_view challenge);

[[nodiscard]] bool has_method(const Entity& user, sql::Password::Method method);

/// Throws unless `host` is ANY, LOCAL, an address or a subnet.
void check_host(const std::string& host);

[[nodiscard]] bool accepts_address(const Entity& user, const std::string& address);

}  // namespace stoa
