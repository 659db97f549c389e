#include "stoa/server/error_text.h"

#include <spdlog/spdlog.h>

#include "stoa/base/text.h"
#include "stoa/engine/engine.h"

namespace stoa {

std::string error_text(const Error& error) {
  constexpr size_t max_message_bytes = 15'000;
  std::string_view message = std::string_view(error.what()).substr(0, max_message_bytes);
  if (message.ends_with('.')) message.remove_suffix(1);
  return fmt::format("Code: {}. DB::Exception: {}{} ({}) (version {})", static_cast<int>(error.code()), message,
                     message.ends_with('?') ? "" : ".", error_name(error.code()), compatible_version);
}

void log_failure(std::string_view query_id, const Error& error) {
  const bool our_fault = error.code() == ErrorCode::logical_error;
  spdlog::log(our_fault ? spdlog::level::err : spdlog::level::debug, "Query {} failed: {}", stoa::quoted_text(query_id),
              stoa::quoted_text(error.what()));
}

}  // namespace stoa
