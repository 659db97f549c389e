#pragma once

#include <filesystem>
#include <map>
#include <ranges>
#include <string>
#include <vector>

#include "stoa/base/error.h"

namespace stoa {

/// An element of a configuration file. Its errors never show its text, which may be a password.
struct Element {
  std::string name;
  std::string text;
  std::map<std::string, std::string, std::less<>> attributes;
  std::vector<Element> children;
  /// Such as "config.xml, line 3".
  std::string place;

  /// The first element at a path such as "logger.level", or null.
  [[nodiscard]] const Element* find(std::string_view path) const;

  /// The value of the element at `path`, or `otherwise`.
  [[nodiscard]] std::string value_of(std::string_view path, std::string_view otherwise = {}) const;
  [[nodiscard]] bool flag_of(std::string_view path, bool otherwise = false) const;

  [[nodiscard]] auto all(std::string_view child) const {
    return children | std::views::filter([child](const Element& each) { return each.name == child; });
  }

  /// The text without blanks around it. These three throw if the element has children, or a bad value.
  [[nodiscard]] std::string value() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] uint64_t number(uint64_t least, uint64_t most) const;

  [[nodiscard]] bool empty() const { return children.empty() && value().empty(); }

  /// Puts one element for each of `values` at `path`, in place of any that are there.
  void set(std::string_view path, const std::vector<std::string>& values, const std::string& from);

  /// Throws for a child that is none of the words of `names`.
  void allow_only(std::string_view names) const;

  /// "PLACE: <NAME> `predicate`"
  [[nodiscard]] std::string describe(std::string_view predicate) const;
  [[nodiscard]] Error invalid(std::string_view predicate) const;
  [[nodiscard]] Error unsupported(std::string_view predicate = "is not supported") const;
  /// Suggests the nearest of the words of `names`.
  [[nodiscard]] Error unknown(std::string_view names) const;
};

/// The root of a file such as config.xml, with the files of config.d and conf.d merged into it, and its `from_env` and
/// `incl` attributes resolved. Throws Error.
[[nodiscard]] Element load_config_file(const std::filesystem::path& path);

/// The words of a list that blanks or commas separate.
[[nodiscard]] std::vector<std::string> words_of(std::string_view list);

}  // namespace stoa
