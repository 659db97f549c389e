// LIKE and regular expressions.
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/regexp.h"
#include "functions/scalar/composition.h"
#include "stoa/base/text.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

using Text = std::string_view;

/// A LIKE pattern. With `%` alone it is a list of pieces to find in turn; `_` and letter case take a Regexp.
class Like {
 public:
  Like(Text pattern, bool any_case) : pieces_(1) {
    // Unlike a dot, this takes bytes that are not UTF-8 too.
    constexpr Text any_bytes = "\\C*";
    std::string regexp;
    bool is_plain = !any_case;
    bool ends_open = false;
    for (size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i] == '%' || pattern[i] == '_') {
        regexp += pattern[i] == '%' ? any_bytes : ".";
        ends_open = pattern[i] == '%';
        is_plain = is_plain && pattern[i] == '%';
        pieces_.emplace_back();
        continue;
      }
      if (pattern[i] == '\\' && i + 1 == pattern.size()) {
        throw Error(ErrorCode::cannot_parse_escape_sequence, "The LIKE pattern {} ends in a backslash",
                    stoa::quoted_text(pattern));
      }
      if (pattern[i] == '\\' && Text("%_\\").contains(pattern[i + 1])) ++i;
      regexp += quote_regexp(pattern.substr(i, 1));
      pieces_.back() += pattern[i];
      ends_open = false;
    }
    regexp = ends_open ? regexp.substr(0, regexp.size() - any_bytes.size()) : regexp + '$';
    regexp = regexp.starts_with(any_bytes) ? regexp.substr(any_bytes.size()) : '^' + regexp;
    if (!is_plain) regexp_.emplace((any_case ? "(?i)" : "") + regexp);
    if (any_case) pieces_ = {""};
  }

  [[nodiscard]] Text required_text() const { return *std::ranges::max_element(pieces_, {}, &std::string::size); }

  /// Whether having required_text() is all that it takes.
  [[nodiscard]] bool is_search() const {
    return !regexp_ && pieces_.size() == 3 && pieces_[0].empty() && pieces_[2].empty();
  }

  [[nodiscard]] std::optional<AcceptedRanges> ranges() const {
    if (pieces_[0].empty()) return std::nullopt;
    return AcceptedRanges{.ranges = {prefix_range(pieces_[0])},
                          .exact = !regexp_ && pieces_.size() == 2 && pieces_[1].empty()};
  }

  [[nodiscard]] bool search(Text text) const {
    if (regexp_) return regexp_->search(text);
    if (pieces_.size() == 1) return text == pieces_[0];
    if (!text.starts_with(pieces_.front())) return false;
    text.remove_prefix(pieces_.front().size());
    for (size_t i = 1; i + 1 < pieces_.size(); ++i) {
      const size_t at = find_text(text, pieces_[i]);
      if (at == Text::npos) return false;
      text.remove_prefix(at + pieces_[i].size());
    }
    return text.ends_with(pieces_.back());
  }

 private:
  std::vector<std::string> pieces_;
  std::optional<Regexp> regexp_;
};

/// The kernel that says which rows match. A constant pattern tries only those that have its required text.
template <typename Pattern>
Kernel matching(const PatternArgument<Pattern>& patterns, bool is_search) {
  const auto run = [patterns, is_search](Arguments arguments, size_t rows) {
    const Vector strings = arguments[0].flatten();
    Buffer<uint8_t> flags = flag_containing(strings, patterns.constant() ? patterns.constant()->required_text() : "");
    if (is_search) return Vector(std::move(flags));
    patterns.for_each_row(arguments, rows, [&, texts = strings.values<Text>()](const Pattern& pattern, size_t row) {
      flags[row] = static_cast<uint8_t>(flags[row] != 0 && pattern.search(texts[row]));
    });
    return Vector(std::move(flags));
  };
  return {.type = TypeId::uint8, .run = run, .can_fail = patterns.constant() == nullptr};
}

/// `pattern`, in which `escape` is the escape character, with the backslash in that role.
std::string with_backslashes(Text pattern, char escape) {
  std::string usual;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const bool is_escaped = pattern[i] == escape;
    if (is_escaped && (++i == pattern.size() || (pattern[i] != escape && pattern[i] != '%' && pattern[i] != '_'))) {
      throw Error(ErrorCode::cannot_parse_escape_sequence, "In the LIKE pattern {}, only %, _ or itself may follow {}",
                  stoa::quoted_text(pattern), escape);
    }
    if (pattern[i] == '\\' || (is_escaped && Text("%_").contains(pattern[i]))) usual += '\\';
    usual += pattern[i];
  }
  return usual;
}

template <bool any_case>
Binding bind_like(Call& call) {
  call.expect_count(2, 3);
  const std::string escape = call.size() == 3 ? call.constant_string(2) : "\\";
  call.expect(2, escape.size() == 1, "one character");
  if (call.type(0).is_enum()) call.convert(0, TypeId::string);
  const auto is_ascii = [](char c) { return static_cast<uint8_t>(c) < 0x80; };
  if (any_case && call.size() == 2 && call.type(0).is_string() && call.type(1).is_string() && call.is_constant(1) &&
      !call.constant(1).is_null() && std::ranges::all_of(call.constant_string(1), is_ascii)) {
    return call.call("like", {call.call("lower", {call.argument(0)}), call.call("lower", {call.argument(1)})});
  }
  const PatternArgument<Like> patterns(call, 1, [escape](Text pattern) {
    return escape == "\\" ? Like(pattern, any_case) : Like(with_backslashes(pattern, escape[0]), any_case);
  });
  Kernel kernel = matching(patterns, patterns.constant() != nullptr && patterns.constant()->is_search());
  if (patterns.constant() != nullptr) kernel.ranges = patterns.constant()->ranges();
  return kernel;
}

Binder negation_of(const char* name) {
  return [name](Call& call) -> Binding { return call.call("not", {call.call(name, call.arguments())}); };
}

Binding bind_match(Call& call) {
  call.expect_count(2);
  if (call.type(0).is_enum()) call.convert(0, TypeId::string);
  return matching(regexp_argument(call, 1), false);
}

/// The kernel that has `write(regexp, text, groups, out)` add each row's result.
template <typename Write>
Kernel per_match_kernel(Call& call, size_t pattern_index, const Type& type, Write write) {
  const PatternArgument<Regexp> patterns = regexp_argument(call, pattern_index);
  const auto run = [patterns, type, write](Arguments arguments, size_t rows) {
    VectorBuilder results(type);
    std::vector<Text> groups;
    patterns.for_each_row(arguments, rows, [&, texts = Rows<Text>(arguments[0])](const Regexp& regexp, size_t row) {
      groups.resize(regexp.group_count() + 1);
      write(regexp, texts[row], std::span(groups), results);
    });
    return results.finish();
  };
  return {.type = type, .run = run, .can_fail = patterns.constant() == nullptr};
}

using Groups = std::span<Text>;

Binder per_match(const char* type, void (*write)(const Regexp&, Text, Groups, VectorBuilder&)) {
  return [=](Call& call) -> Binding {
    call.expect_count(2);
    return per_match_kernel(call, 1, Type::parse(type), write);
  };
}

Text first_group(Groups groups) { return groups[groups.size() > 1 ? 1 : 0]; }

void extract_first(const Regexp& regexp, Text text, Groups groups, VectorBuilder& out) {
  out.strings().push(regexp.search(text, 0, groups) ? first_group(groups) : "");
}

/// Calls `visit()` for each match but an empty one at the end of the text.
template <typename Visit>
void for_each_extract(const Regexp& regexp, Text text, Groups groups, const Visit& visit) {
  if (text.empty()) return;
  regexp.for_each_match(text, groups, [&] {
    if (groups[0].begin() != text.end()) visit();
    return true;
  });
}

void extract_all(const Regexp& regexp, Text text, Groups groups, VectorBuilder& out) {
  for_each_extract(regexp, text, groups, [&] { out.child().strings().push(first_group(groups)); });
  out.end_row();
}

void push_groups(Groups groups, VectorBuilder& out) {
  for (const Text group : groups.subspan(1)) out.child().strings().push(group);
  out.end_row();
}

void extract_groups(const Regexp& regexp, Text text, Groups groups, VectorBuilder& out) {
  push_groups(regexp.search(text, 0, groups) ? groups : groups.first(1), out);
}

void extract_by_match(const Regexp& regexp, Text text, Groups groups, VectorBuilder& out) {
  for_each_extract(regexp, text, groups, [&] { push_groups(groups, out.child()); });
  out.end_row();
}

void extract_by_group(const Regexp& regexp, Text text, Groups groups, VectorBuilder& out) {
  for (size_t group = 1; group < groups.size(); ++group) {
    for_each_extract(regexp, text, groups, [&] { out.child().child().strings().push(groups[group]); });
    out.child().end_row();
  }
  out.end_row();
}

void count_matches(const Regexp& regexp, Text text, Groups groups, VectorBuilder& out) {
  uint64_t count = 0;
  regexp.for_each_match(text, groups.first(1), [&] { return (count += groups[0].empty() ? 0 : 1, true); });
  out.push_number(count);
}

void split_at_matches(const Regexp& regexp, Text text, Groups groups, VectorBuilder& out) {
  const char* start = text.begin();
  regexp.for_each_match(text, groups.first(1), [&] {
    if (!groups[0].empty()) out.child().strings().push({std::exchange(start, groups[0].end()), groups[0].begin()});
    return !groups[0].empty();
  });
  out.child().strings().push({start, text.end()});
  out.end_row();
}

Binding bind_split(Call& call) {
  call.expect_count(2, 3);
  if (call.size() == 3) {
    const ExpressionPtr all = call.call(call.name(), {call.argument(0), call.argument(1)});
    return call.constant_integer(2) > 0 ? call.call("arraySlice", {all, small_constant(1), call.argument(2)}) : all;
  }
  if (call.constant_string(0).empty()) return call.call("splitByString", call.arguments());
  std::swap(call.arguments()[0], call.arguments()[1]);
  return per_match_kernel(call, 1, Type::array(TypeId::string), split_at_matches);
}

Binding bind_count_in_any_case(Call& call) {
  call.expect_count(2);
  call.expect(1, call.type(1).is_string(), "a string");
  return call.call("countMatches",
                   {call.argument(0), call.call("concat", {make_constant("(?i)", TypeId::string), call.argument(1)})});
}

Binding bind_extract_numbered(Call& call) {
  call.expect_count(2, 3);
  call.expect(0, call.type(0).id() == TypeId::string, "a String");
  if (call.size() == 2) return call.call("extract", call.arguments());
  call.expect(2, call.type(2).is_integer(), "an integer");
  call.convert(2, TypeId::int64);
  const auto run = [patterns = regexp_argument(call, 1)](Arguments arguments, size_t rows) {
    StringBuilder results;
    std::vector<Text> groups;
    patterns.for_each_row(
        arguments, rows,
        [&, texts = Rows<Text>(arguments[0]), numbers = Rows<int64_t>(arguments[2])](const Regexp& regexp, size_t row) {
          groups.resize(regexp.group_count() + 1);
          if (numbers[row] < 0 || numbers[row] >= std::ssize(groups)) {
            throw Error(ErrorCode::bad_arguments, "The pattern has no group {}", numbers[row]);
          }
          results.push(regexp.search(texts[row], 0, groups) ? groups[numbers[row]] : "");
        });
    return results.finish();
  };
  return Kernel{.type = TypeId::string, .run = run, .can_fail = true};
}

Binder per_group(const char* type, void (*write)(const Regexp&, Text, Groups, VectorBuilder&)) {
  return [=](Call& call) -> Binding {
    call.expect_count(2);
    if (Regexp(call.constant_string(1)).group_count() == 0) {
      throw Error(ErrorCode::bad_arguments, "The pattern of {} has no groups", call.name());
    }
    return per_match(type, write)(call);
  };
}

/// Appends `replacement` with each `\N` as that group.
void append_replacement(Text replacement, Groups groups, Buffer<char>& out) {
  for (size_t i = 0; i < replacement.size(); ++i) {
    const char next = replacement[i] == '\\' && i + 1 < replacement.size() ? replacement[i + 1] : ' ';
    if (next < '0' || next > '9') {
      out.push_back(replacement[i]);
    } else if (std::cmp_less(next - '0', groups.size())) {
      out.append(groups[next - '0']);
    } else {
      throw Error(ErrorCode::bad_arguments, "The replacement names group {}, and the pattern has {}", next,
                  groups.size() - 1);
    }
    if (next == '\\' || (next >= '0' && next <= '9')) ++i;
  }
}

template <bool all>
Binding bind_replace(Call& call) {
  call.expect_count(3);
  call.expect(2, call.type(2).is_string(), "a string");
  if (call.is_constant(1) && call.constant(1) == Value("")) return call.call("toString", {call.argument(0)});
  const PatternArgument<Regexp> patterns = regexp_argument(call, 1);
  const bool is_fixed = patterns.constant() != nullptr && call.is_constant(2);
  if (Buffer<char> trial; is_fixed) {
    std::vector<Text> groups(patterns.constant()->group_count() + 1);
    append_replacement(call.constant_string(2), groups, trial);
  }
  const auto run = [patterns](Arguments arguments, size_t rows) {
    StringBuilder results;
    std::vector<Text> groups;
    patterns.for_each_row(arguments, rows,
                          [&, texts = Rows<Text>(arguments[0]), replacements = Rows<Text>(arguments[2])](
                              const Regexp& regexp, size_t row) {
                            groups.resize(regexp.group_count() + 1);
                            const Text text = texts[row].empty() ? "" : texts[row];
                            if (Rows<Text>(arguments[1])[row].empty()) return results.push(text);
                            const char* copied = text.begin();
                            regexp.for_each_match(text, groups, [&] {
                              results.bytes().append(Text(std::exchange(copied, groups[0].end()), groups[0].begin()));
                              append_replacement(replacements[row], groups, results.bytes());
                              return all && (copied != text.end() || groups[0].empty());
                            });
                            results.push({copied, text.end()});
                          });
    return results.finish();
  };
  return Kernel{.type = TypeId::string, .run = run, .can_fail = !is_fixed};
}

void append_quoted(Buffer<char>& out, Text text) { out.append(quote_regexp(text)); }

}  // namespace

void register_patterns(FunctionRegistry& registry) {
  const Family family(registry);
  family.add("like", bind_like<false>, "`text LIKE pattern`: in the pattern, `%` is any text and `_` any character.",
             "'report.csv', 'r_p%.csv'", "1");
  family.add("ilike", bind_like<true>, "`text ILIKE pattern`: LIKE in any letter case.", "'Report', 'rep%'", "1");
  family.add("notLike", negation_of("like"), "`text NOT LIKE pattern`.", "'a', 'b%'", "1");
  family.add("notILike", negation_of("ilike"), "`text NOT ILIKE pattern`.", "'a', 'A%'", "0");
  family.add("match", bind_match, "1 if the regular expression, in RE2's syntax, matches anywhere in the text.",
             "'a12', '[0-9]+'", "1", {"REGEXP_MATCHES"});
  family.add("extract", per_match("String", extract_first), "The first group, or else all, of the first match.",
             "'a=12', '=([0-9]+)'", "12");
  family.add("extractAll", per_match("Array(String)", extract_all), "The first group, or else all, of each match.",
             "'1 and 2', '[0-9]'", "['1','2']");
  family.add("extractGroups", per_group("Array(String)", extract_groups), "The groups of the first match.",
             "'a=1', '(.)=(.)'", "['a','1']");
  family.add("extractAllGroupsVertical", per_group("Array(Array(String))", extract_by_match),
             "For each match, its groups.", "'a1b2', '(.)(.)'", "[['a','1'],['b','2']]", {"extractAllGroups"});
  family.add("extractAllGroupsHorizontal", per_group("Array(Array(String))", extract_by_group),
             "For each group, its text in each match.", "'a1b2', '(.)(.)'", "[['a','b'],['1','2']]");
  family.add("regexpExtract", bind_extract_numbered,
             "`regexpExtract(text, pattern[, n])`: group `n` of the first match; without `n`, as extract.",
             "'a=1', '(.)=(.)', 2", "1", {"REGEXP_EXTRACT", "REGEXP_SUBSTR"});
  family.add("countMatches", per_match("UInt64", count_matches), "How many matches there are that are not empty.",
             "'1 and 22', '[0-9]+'", "2");
  family.add("countMatchesCaseInsensitive", bind_count_in_any_case, "As countMatches, in any letter case.", "'aA', 'a'",
             "2");
  family.add("splitByRegexp", bind_split, "`splitByRegexp(pattern, text[, most])`: the pieces between the matches.",
             "'[0-9]', 'a1b'", "['a','b']");
  family.add("replaceRegexpOne", bind_replace<false>,
             "The text with its first match replaced; `\\N` in the replacement is group N.", R"('aa', '(a)', '<\\1>')",
             "<a>a");
  family.add("replaceRegexpAll", bind_replace<true>, "As replaceRegexpOne, for every match.", R"('aa', '(a)', '<\\1>')",
             "<a><a>", {"REGEXP_REPLACE"});
  family.add("regexpQuoteMeta", lift<append_quoted>("text"), "A regular expression that matches just this text.",
             "'a.b'", R"(a\\.b)");
}

}  // namespace stoa
