#include "server/console.h"

#include <algorithm>
#include <array>

namespace stoa {
namespace {

struct Embedded {
  std::string_view name;
  std::string_view text;
};

constexpr auto files = std::to_array<Embedded>({
#include "console_files.inc"
});

std::string_view content_type(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=UTF-8";
  return name.ends_with(".css") ? "text/css; charset=UTF-8" : "text/javascript; charset=UTF-8";
}

}  // namespace

std::optional<ConsoleFile> find_console_file(std::string_view path) {
  constexpr std::string_view folder = "/play/";
  if (path == "/play") path = "/play/index.html";
  if (!path.starts_with(folder)) return std::nullopt;
  const auto* file = std::ranges::find(files, path.substr(folder.size()), &Embedded::name);
  if (file == files.end()) return std::nullopt;
  return ConsoleFile{.content_type = content_type(file->name), .text = file->text};
}

}  // namespace stoa
