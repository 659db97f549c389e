#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "functions/call.h"
#include "functions/simple_regexp.h"
#include "functions/text_search.h"

namespace stoa {

/// A regular expression in RE2's syntax, in which `.` matches a line break too. Thread-safe.
class Regexp {
 public:
  /// Throws cannot_compile_regexp.
  explicit Regexp(std::string_view pattern);

  [[nodiscard]] size_t group_count() const;

  /// Text that every match has in it; perhaps none.
  [[nodiscard]] std::string_view required_text() const {
    return simple_ ? std::string_view(simple_->required_text()) : "";
  }

  /// Whether there is a match that starts at `from` or later. `groups` gets the match and then its groups.
  [[nodiscard]] bool search(std::string_view text, size_t from = 0, std::span<std::string_view> groups = {}) const;

  /// Calls `visit()` after each match that does not overlap the one before, while it returns true.
  /// Requires: `groups` is not empty.
  template <typename Visit>
  void for_each_match(std::string_view text, std::span<std::string_view> groups, const Visit& visit) const {
    if (text.data() == nullptr) text = "";
    for (size_t from = 0; from <= text.size() && search(text, from, groups) && visit();) {
      from = groups[0].end() - text.begin();
      if (groups[0].empty()) from += std::max<size_t>(1, character_bytes(text.substr(from), 1));
    }
  }

 private:
  class Copies;

  std::shared_ptr<const Copies> full_;
  std::optional<SimpleRegexp> simple_;
};

/// Each row's pattern, made by `compile` from argument `index`: once if that is a constant, else whenever it changes.
template <typename Pattern>
class PatternArgument {
 public:
  using Compile = std::function<Pattern(std::string_view)>;

  PatternArgument(const Call& call, size_t index, Compile compile) : index_(index), compile_(std::move(compile)) {
    call.expect(0, call.type(0).is_string(), "a string");
    call.expect(index, call.type(index).is_string(), "a string");
    if (call.is_constant(index) && !call.constant(index).is_null()) {
      constant_ = std::make_shared<Pattern>(compile_(call.constant_string(index)));
    }
  }

  /// Null if the pattern varies.
  [[nodiscard]] const Pattern* constant() const { return constant_.get(); }

  /// Calls `visit(pattern, row)` for each row.
  template <typename Visit>
  void for_each_row(Arguments arguments, size_t rows, const Visit& visit) const {
    const Vector texts = constant_ ? Vector() : arguments[index_].flatten();
    std::optional<Pattern> own;
    for (size_t row = 0; row < rows; ++row) {
      if (!constant_) {
        const std::span<const std::string_view> sources = texts.values<std::string_view>();
        if (row == 0 || sources[row] != sources[row - 1]) own.emplace(compile_(sources[row]));
      }
      visit(constant_ ? *constant_ : *own, row);
    }
  }

 private:
  size_t index_;
  Compile compile_;
  std::shared_ptr<const Pattern> constant_;
};

[[nodiscard]] PatternArgument<Regexp> regexp_argument(const Call& call, size_t index);

/// `text` as a regular expression that matches just that.
[[nodiscard]] std::string quote_regexp(std::string_view text);

/// The strings that start with `prefix`.
[[nodiscard]] ValueRange prefix_range(std::string_view prefix);

}  // namespace stoa
