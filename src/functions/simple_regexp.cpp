#include "functions/simple_regexp.h"

#include <algorithm>
#include <cctype>

#include "functions/text_search.h"

namespace stoa {

class SimpleRegexp::Parser {
 public:
  explicit Parser(std::string_view pattern) : rest_(pattern) {}

  std::optional<SimpleRegexp> parse() && {
    constexpr size_t longest = 200;  // Bounds the recursion of parser and matcher.
    if (rest_.size() > longest || !sequence() || !rest_.empty()) return std::nullopt;
    for (size_t i = 0; i < steps_.size(); i = steps_[i].kind == Step::Kind::maybe ? steps_[i].target : i + 1) {
      if (steps_[i].text.size() > result_.required_.size()) result_.required_ = steps_[i].text;
    }
    for (size_t i = 0; i < steps_.size(); ++i) {
      const Step* next = first_test(i + 1);
      steps_[i].takes_most = next == nullptr || next->kind == Step::Kind::at_end ||
                             (next->kind == Step::Kind::literal && !steps_[i].accepts[next->text[0]]);
    }
    if (const Step* first = first_test(0)) result_.first_step_ = first - steps_.data();
    return std::move(result_);
  }

 private:
  using Set = std::array<bool, 256>;

  /// The first step from `index` on that looks at the text.
  [[nodiscard]] const Step* first_test(size_t index) const {
    const auto found = std::find_if(steps_.begin() + static_cast<ptrdiff_t>(index), steps_.end(), [](const Step& step) {
      return step.kind != Step::Kind::mark && (step.kind != Step::Kind::literal || !step.text.empty());
    });
    return found == steps_.end() ? nullptr : &*found;
  }

  bool accept(std::string_view text) { return rest_.starts_with(text) && (rest_.remove_prefix(text.size()), true); }
  [[nodiscard]] bool at_quantifier() const { return !rest_.empty() && std::string_view("?*+{").contains(rest_[0]); }

  bool sequence() {
    while (!rest_.empty() && rest_[0] != ')') {
      if (!item() || at_quantifier()) return false;
    }
    return true;
  }

  bool item() {
    if (accept("(")) return group();
    if (rest_[0] == '^' || rest_[0] == '$') {
      steps_.push_back({.kind = rest_[0] == '^' ? Step::Kind::at_start : Step::Kind::at_end});
      rest_.remove_prefix(1);
      return true;
    }
    Set set{};
    if (accept(".")) {
      set.fill(true);
    } else if (rest_[0] == '|' || at_quantifier() || !(accept("[") ? character_class(set) : character(set))) {
      return false;
    }
    return add(set);
  }

  bool group() {
    const bool captures = !accept("?:");
    const size_t number = captures ? ++groups_ : 0;
    const size_t start = steps_.size();
    if (number >= most_groups) return false;
    steps_.push_back({.kind = Step::Kind::maybe});
    if (captures) steps_.push_back({.kind = Step::Kind::mark, .target = 2 * number});
    if (!sequence() || !accept(")")) return false;
    if (captures) steps_.push_back({.kind = Step::Kind::mark, .target = (2 * number) + 1});
    steps_[start] = accept("?") ? Step{.kind = Step::Kind::maybe, .target = steps_.size()} : Step();
    joinable_ = steps_.size();
    return true;
  }

  /// Adds one character, or an escape such as `\d`, to `set`.
  bool character(Set& set) {
    const bool escaped = accept("\\");
    if (rest_.empty()) return false;
    const auto byte = static_cast<uint8_t>(rest_[0]);
    rest_.remove_prefix(1);
    if (!escaped || std::ispunct(byte) != 0) return (set[byte] = true) && byte < 0x80;
    const int kind = std::tolower(byte);
    for (int c = 0; c < 256; ++c) {
      const bool is_space = c != '\v' && std::isspace(c) != 0;
      const bool inside =
          kind == 's' ? is_space : (kind == 'd' ? std::isdigit(c) != 0 : std::isalnum(c) != 0 || c == '_');
      set[c] = set[c] || inside == (kind == byte);
    }
    return kind == 'd' || kind == 'w' || kind == 's';
  }

  bool character_class(Set& set) {
    const bool negated = accept("^");
    do {
      if (rest_.size() > 2 && rest_[1] == '-' && rest_[2] != ']') {
        if (std::isalnum(static_cast<uint8_t>(rest_[0])) == 0 || std::isalnum(static_cast<uint8_t>(rest_[2])) == 0) {
          return false;
        }
        std::fill(&set[rest_[0]], &set[rest_[2] + 1], true);
        rest_.remove_prefix(3);
      } else if (rest_.starts_with('[') || !character(set) || (rest_.starts_with('-') && !rest_.starts_with("-]"))) {
        return false;
      }
    } while (!accept("]"));
    for (bool& accepted : set) accepted = accepted != negated;
    return true;
  }

  bool add(const Set& set) {
    const auto count = static_cast<size_t>(std::ranges::count(set, true));
    if (count == 1 && !at_quantifier()) {
      if (steps_.size() <= joinable_ || steps_.back().kind != Step::Kind::literal) steps_.emplace_back();
      steps_.back().text += static_cast<char>(std::ranges::find(set, true) - set.begin());
      return true;
    }
    Step step{.kind = Step::Kind::repeat, .accepts = set, .takes_all = count == set.size()};
    if (count == set.size() - 1) step.only_stop = static_cast<char>(std::ranges::find(set, false) - set.begin());
    if (rest_.starts_with('*') || rest_.starts_with('?')) step.least = 0;
    if (rest_.starts_with('*') || rest_.starts_with('+')) step.most = SIZE_MAX;
    if (step.least != step.most) rest_.remove_prefix(1);
    steps_.push_back(step);
    return true;
  }

  std::string_view rest_;
  SimpleRegexp result_;
  std::vector<Step>& steps_ = result_.steps_;
  size_t groups_ = 0;

  /// Literals before this step belong to a closed group, and take no more text.
  size_t joinable_ = 0;
};

class SimpleRegexp::Run {
 public:
  Run(std::span<const Step> steps, std::string_view text)
      : steps_(steps), text_(text), work_left_(static_cast<ptrdiff_t>(16 * text.size()) + 256) {}

  [[nodiscard]] bool gave_up() const { return work_left_ < 0; }

  [[nodiscard]] std::string_view group(size_t number) const {
    return number < most_groups && marks_[(2 * number) + 1] != nullptr
               ? std::string_view(marks_[2 * number], marks_[(2 * number) + 1])
               : std::string_view();
  }

  bool match_at(const char* at) {
    marks_[0] = at;
    return match(0, at);
  }

 private:
  bool match(size_t index, const char* at) {
    if (--work_left_ < 0) return false;
    for (; index < steps_.size(); ++index) {
      const Step& step = steps_[index];
      switch (step.kind) {
        case Step::Kind::literal:
          for (const char c : step.text) {
            if (at == text_.end() || *at++ != c) return false;
          }
          break;
        case Step::Kind::at_start:
        case Step::Kind::at_end:
          if (at != (step.kind == Step::Kind::at_start ? text_.begin() : text_.end())) return false;
          break;
        case Step::Kind::mark:
          marks_[step.target] = at;
          break;
        case Step::Kind::maybe:
          if (match(index + 1, at)) return true;
          if (gave_up()) return false;
          for (; index + 1 < step.target; ++index) {
            if (steps_[index + 1].kind == Step::Kind::mark) marks_[steps_[index + 1].target] = nullptr;
          }
          break;
        case Step::Kind::repeat: {
          const size_t size = longest_repeat(step, at);
          if (size < step.least) return false;
          if (!step.takes_most && size > 0) return match_after_repeat(index, at, size);
          at += size;
        }
      }
    }
    marks_[1] = at;
    return true;
  }

  size_t longest_repeat(const Step& step, const char* start) {
    const std::string_view rest(start, text_.end());
    size_t size = rest.size();
    if (step.most == 1) {
      size = !rest.empty() && step.accepts[static_cast<uint8_t>(rest[0])] ? character_bytes(rest, 1) : 0;
    } else if (step.only_stop) {
      size = std::min(size, rest.find(*step.only_stop));
    } else if (!step.takes_all) {
      size = std::ranges::find_if(rest, [&](char c) { return !step.accepts[static_cast<uint8_t>(c)]; }) - rest.begin();
    }
    work_left_ -= static_cast<ptrdiff_t>(size);
    return size;
  }

  /// Tries the steps after the one at `index` with that taking `size` bytes, and then ever fewer.
  bool match_after_repeat(size_t index, const char* start, size_t size) {
    const std::string_view rest(start, text_.end());
    for (++size; size-- > steps_[index].least && !gave_up();) {
      if ((size == rest.size() || !is_utf8_continuation(rest[size])) && match(index + 1, start + size)) return true;
    }
    return false;
  }

  std::span<const Step> steps_;
  std::string_view text_;
  ptrdiff_t work_left_;
  std::array<const char*, 2 * most_groups> marks_{};
};

std::optional<SimpleRegexp> SimpleRegexp::compile(std::string_view pattern) { return Parser(pattern).parse(); }

size_t SimpleRegexp::next_start(const Step& first, std::string_view text, size_t from) {
  if (first.kind == Step::Kind::literal) {
    const size_t found = find_text(text.substr(from), first.text);
    return found == std::string_view::npos ? found : from + found;
  }
  if (first.kind == Step::Kind::repeat && first.least > 0) {
    while (from < text.size() && !first.accepts[static_cast<uint8_t>(text[from])]) ++from;
  }
  return from;
}

std::optional<bool> SimpleRegexp::search(std::string_view text, size_t from, std::span<std::string_view> groups) const {
  const bool anchored = !steps_.empty() && steps_[0].kind == Step::Kind::at_start;
  Run run(steps_, text);
  for (size_t start = from; start <= (anchored ? 0 : text.size()); ++start) {
    if (first_step_ && (start = next_start(steps_[*first_step_], text, start)) > text.size()) break;
    if (start < text.size() && is_utf8_continuation(text[start])) continue;
    const bool matched = run.match_at(text.begin() + start);
    if (run.gave_up()) return std::nullopt;
    if (!matched) continue;
    for (size_t number = 0; number < groups.size(); ++number) groups[number] = run.group(number);
    return true;
  }
  return false;
}

}  // namespace stoa
