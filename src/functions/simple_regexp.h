#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stoa {

/// A backtracking matcher for the regular expressions that people mostly write: literals, ASCII classes, `.`, anchors,
/// greedy `?`, `*` and `+` on those, and groups that are at most optional. It finds groups several times faster than
/// RE2, and gives up where it would be slow.
class SimpleRegexp {
 public:
  /// Nothing if `pattern`, which must be valid, is not that simple.
  [[nodiscard]] static std::optional<SimpleRegexp> compile(std::string_view pattern);

  /// Whether there is a match that starts at `from` or later; nothing if it gave up.
  /// `groups` gets the match and then its groups.
  [[nodiscard]] std::optional<bool> search(std::string_view text, size_t from,
                                           std::span<std::string_view> groups) const;

  /// Text that every match has in it.
  [[nodiscard]] const std::string& required_text() const { return required_; }

 private:
  static constexpr size_t most_groups = 10;

  struct Step {
    enum class Kind : uint8_t { literal, repeat, mark, maybe, at_start, at_end };

    Kind kind = Kind::literal;
    std::string text;

    /// For `repeat`: the bytes of the characters that it takes, and if those are all but one, that byte.
    std::array<bool, 256> accepts{};
    std::optional<char> only_stop;
    bool takes_all = false;
    /// Whether giving characters back to the steps after it can never help them.
    bool takes_most = false;
    size_t least = 1;
    size_t most = 1;

    /// For `mark`, the end of a group that it notes; for `maybe`, the step after the group.
    size_t target = 0;
  };
  class Parser;
  class Run;

  /// The first place from `from` on where a match may start, or npos.
  [[nodiscard]] static size_t next_start(const Step& first, std::string_view text, size_t from);

  std::vector<Step> steps_;
  /// The first that looks at the text.
  std::optional<size_t> first_step_;
  std::string required_;
};

}  // namespace stoa
