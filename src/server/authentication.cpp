#include "server/authentication.h"

#include "stoa/base/error.h"

namespace stoa {

void authenticate(std::string_view user, std::string_view password) {
  if (user.empty()) user = "default";
  if (user != "default" || !password.empty()) {
    throw Error(ErrorCode::authentication_failed,
                "{}: Authentication failed: the password is incorrect, or there is no user with this name", user);
  }
}

}  // namespace stoa
