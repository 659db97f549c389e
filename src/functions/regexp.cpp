#include "functions/regexp.h"

#include <re2/re2.h>

#include <boost/container/small_vector.hpp>

#include "stoa/base/text.h"

namespace stoa {

Regexp::Regexp(std::string_view pattern) {
  RE2::Options options(RE2::Quiet);
  options.set_dot_nl(true);
  full_ = std::make_shared<RE2>(pattern, options);
  if (full_->error_code() == RE2::ErrorBadUTF8) {
    options.set_encoding(RE2::Options::EncodingLatin1);
    full_ = std::make_shared<RE2>(pattern, options);
  }
  if (!full_->ok()) {
    throw Error(ErrorCode::cannot_compile_regexp, "Cannot compile the regular expression {}: {}",
                stoa::quoted_text(pattern), full_->error());
  }
  simple_ = SimpleRegexp::compile(pattern);
}

size_t Regexp::group_count() const { return full_->NumberOfCapturingGroups(); }

bool Regexp::search(std::string_view text, size_t from, std::span<std::string_view> groups) const {
  if (text.data() == nullptr) text = "";
  if (const std::optional<bool> found = simple_ ? simple_->search(text, from, groups) : std::nullopt) return *found;
  boost::container::small_vector<re2::StringPiece, 10> pieces(groups.size());
  if (!full_->Match(text, from, text.size(), RE2::UNANCHORED, pieces.data(), static_cast<int>(pieces.size()))) {
    return false;
  }
  std::ranges::transform(pieces, groups.begin(),
                         [](re2::StringPiece piece) { return std::string_view(piece.data(), piece.size()); });
  return true;
}

PatternArgument<Regexp> regexp_argument(const Call& call, size_t index) {
  return {call, index, [](std::string_view pattern) { return Regexp(pattern); }};
}

std::string quote_regexp(std::string_view text) {
  std::string quoted;
  for (const char c : text) {
    if (std::string_view("\\|()^$.[]?*+{:-\0", 16).contains(c)) quoted += '\\';
    quoted += c;
  }
  return quoted;
}

ValueRange prefix_range(std::string_view prefix) {
  std::string after(prefix.substr(0, prefix.find_last_not_of('\xFF') + 1));
  if (after.empty()) return {.low = prefix};
  ++after.back();
  return {.low = prefix, .high = after, .high_included = false};
}

}  // namespace stoa
