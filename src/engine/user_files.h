#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace stoa {

/// The files that SQL may name: those in one folder or, without one, any. Thread-safe.
class UserFiles {
 public:
  explicit UserFiles(std::optional<std::filesystem::path> folder) : folder_(std::move(folder)) {}

  /// Where `path` leads, with all links followed. Throws if that is outside the folder, which is that of `what`.
  [[nodiscard]] std::string locate(const std::string& path, std::string_view what = "user files") const;

  /// The files that match `*`, `?`, `{a,b}` and `{1..9}` in `pattern`, in order. Those outside the folder are left out.
  [[nodiscard]] std::vector<std::string> find(const std::string& pattern) const;

 private:
  [[nodiscard]] std::optional<std::filesystem::path> inside(const std::string& path) const;

  std::optional<std::filesystem::path> folder_;
};

}  // namespace stoa
