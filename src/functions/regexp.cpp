#include "functions/regexp.h"

#include <re2/re2.h>

#include <atomic>
#include <boost/container/small_vector.hpp>
#include <mutex>

#include "stoa/base/text.h"

namespace stoa {

/// RE2 takes a lock for each search, so threads have a copy each, as far as these go.
class Regexp::Copies {
 public:
  Copies(std::string_view pattern, const RE2::Options& options) : first_(pattern, options) {}

  [[nodiscard]] const RE2& first() const { return first_; }

  [[nodiscard]] const RE2& of_this_thread() const {
    static std::atomic<size_t> threads = 0;
    thread_local const size_t thread = threads++;
    size_t owner = owner_.load(std::memory_order_relaxed);
    if (owner == thread || (owner == SIZE_MAX && owner_.compare_exchange_strong(owner, thread))) return first_;
    auto& [once, copy] = others_[thread % others_.size()];
    std::call_once(once, [&] { copy = std::make_unique<RE2>(first_.pattern(), first_.options()); });
    return *copy;
  }

 private:
  RE2 first_;
  mutable std::atomic<size_t> owner_ = SIZE_MAX;
  mutable std::array<std::pair<std::once_flag, std::unique_ptr<RE2>>, 32> others_;
};

Regexp::Regexp(std::string_view pattern) {
  RE2::Options options(RE2::Quiet);
  options.set_dot_nl(true);
  full_ = std::make_shared<Copies>(pattern, options);
  if (full_->first().error_code() == RE2::ErrorBadUTF8) {
    options.set_encoding(RE2::Options::EncodingLatin1);
    full_ = std::make_shared<Copies>(pattern, options);
  }
  if (!full_->first().ok()) {
    throw Error(ErrorCode::cannot_compile_regexp, "Cannot compile the regular expression {}: {}",
                stoa::quoted_text(pattern), full_->first().error());
  }
  simple_ = SimpleRegexp::compile(pattern);
}

size_t Regexp::group_count() const { return full_->first().NumberOfCapturingGroups(); }

bool Regexp::search(std::string_view text, size_t from, std::span<std::string_view> groups) const {
  if (text.data() == nullptr) text = "";
  if (const std::optional<bool> found = simple_ ? simple_->search(text, from, groups) : std::nullopt) return *found;
  boost::container::small_vector<re2::StringPiece, 10> pieces(groups.size());
  if (!full_->of_this_thread().Match(text, from, text.size(), RE2::UNANCHORED, pieces.data(),
                                     static_cast<int>(pieces.size()))) {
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
