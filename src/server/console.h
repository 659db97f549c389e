#pragma once

#include <optional>
#include <string_view>

namespace stoa {

struct ConsoleFile {
  std::string_view content_type;
  std::string_view text;
};

/// What the web console has at `path`: its page at /play, and the rest below that.
[[nodiscard]] std::optional<ConsoleFile> find_console_file(std::string_view path);

}  // namespace stoa
