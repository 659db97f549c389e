#include "engine/user_files.h"

#include <glob.h>
#include <re2/re2.h>

#include <set>

#include "stoa/base/error.h"
#include "stoa/base/scope_exit.h"
#include "stoa/base/text.h"
#include "stoa/planner/path_pattern.h"

namespace stoa {
namespace {

namespace fs = std::filesystem;

fs::path resolved(const fs::path& path) {
  std::error_code error;
  return fs::weakly_canonical(fs::absolute(path, error), error);
}

}  // namespace

std::optional<fs::path> UserFiles::inside(const std::string& path) const {
  if (!folder_) return path;
  const fs::path root = resolved(*folder_);
  // A missing folder followed by ".." ends the first resolution early, and leaves the links after it for the second.
  fs::path file = resolved(resolved(root / path));
  const fs::path relative = file.lexically_relative(root);
  // A link that is left leads to nothing yet, and writing to it would make a file wherever it points.
  if (std::error_code error; relative.empty() || *relative.begin() == ".." || fs::is_symlink(file, error)) {
    return std::nullopt;
  }
  return file;
}

std::string UserFiles::locate(const std::string& path, std::string_view what) const {
  if (path.contains('\0'))
    throw Error(ErrorCode::bad_arguments, "The path {} holds a zero byte", stoa::quoted_text(path));
  if (const auto file = inside(path)) return file->string();
  throw Error(ErrorCode::database_access_denied, "File {} is not inside the {} folder {}", stoa::quoted_text(path),
              what, stoa::quoted_text(folder_.value_or("").string()));
}

std::vector<std::string> UserFiles::find(const std::string& pattern) const {
  constexpr size_t max_path_bytes = 4096;
  if (pattern.size() > max_path_bytes) {
    throw Error(ErrorCode::bad_arguments, "A path has at most {} bytes", max_path_bytes);
  }
  if (pattern.contains("**")) throw Error(ErrorCode::not_implemented, "** in a path is not supported");
  static const RE2 special(R"([\[\\])");
  std::set<std::string> files;
  for (const std::string& one : without_braces(pattern)) {
    std::string escaped = locate(one);
    RE2::GlobalReplace(&escaped, special, R"(\\\0)");
    glob_t found{};
    const ScopeExit release([&] { ::globfree(&found); });
    if (::glob(escaped.c_str(), GLOB_MARK, nullptr, &found) != 0) continue;
    for (const std::string file : std::span(found.gl_pathv, found.gl_pathc)) {
      if (!file.ends_with('/') && inside(file)) files.insert(file);
    }
  }
  return {files.begin(), files.end()};
}

}  // namespace stoa
