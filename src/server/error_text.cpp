#include "stoa/server/error_text.h"

#include "stoa/engine/engine.h"

namespace stoa {

std::string error_text(const Error& error) {
  constexpr size_t max_message_bytes = 15'000;
  std::string_view message = std::string_view(error.what()).substr(0, max_message_bytes);
  if (message.ends_with('.')) message.remove_suffix(1);
  return fmt::format("Code: {}. DB::Exception: {}. ({}) (version {})", static_cast<int>(error.code()), message,
                     error_name(error.code()), compatible_version);
}

}  // namespace stoa
