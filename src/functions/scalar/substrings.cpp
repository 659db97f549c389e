// Measuring, cutting and searching strings.
#include "functions/byte_set.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/regexp.h"
#include "stoa/base/text.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

using Text = std::string_view;

/// How strings are counted: in bytes, or with `utf8` in characters.
template <bool utf8>
struct Units {
  static size_t count(Text text) { return utf8 && !is_ascii(text) ? count_characters(text) : text.size(); }
  static size_t bytes(Text text, size_t units) {
    const size_t least = std::min(units, text.size());
    // The byte after must not continue the last character.
    return utf8 && !is_ascii(text.substr(0, least + 1)) ? character_bytes(text, units) : least;
  }
};

template <bool utf8>
Text substring(Text text, int64_t offset, int64_t length) noexcept {
  if (offset > 0 && length >= 0) {
    text.remove_prefix(Units<utf8>::bytes(text, offset - 1));
    return text.substr(0, Units<utf8>::bytes(text, length));
  }
  const Int128 size = Units<utf8>::count(text);
  Int128 begin = offset > 0 ? offset - 1 : size + offset;
  // As in ClickHouse, what lies before the start counts towards the length only while characters are bytes.
  if (size != std::ssize(text)) begin = std::max<Int128>(begin, 0);
  const Int128 end = std::clamp<Int128>(length >= 0 ? begin + length : size + length, 0, size);
  return text.substr(0, Units<utf8>::bytes(text, end))
      .substr(Units<utf8>::bytes(text, std::clamp<Int128>(begin, 0, end)));
}

template <bool utf8>
Binding bind_substring(Call& call) {
  call.expect_count(2, 3);
  if (call.type(0).is_enum()) call.convert(0, TypeId::string);
  if (call.is_constant(1) && call.constant(1) == Value(0) && !call.is_constant(0)) {
    throw Error(ErrorCode::zero_array_or_tuple_index, "Positions in a string start at 1");
  }
  if (call.size() == 2) call.arguments().push_back(make_constant(INT64_MAX, TypeId::int64));
  return lift<substring<utf8>>("text", "offset", "length")(call);
}

template <bool utf8>
Text left(Text text, int64_t count) noexcept {
  return substring<utf8>(text, 1, count);
}

template <bool utf8>
Text right(Text text, int64_t count) noexcept {
  const Int128 size = Units<utf8>::count(text);
  return text.substr(Units<utf8>::bytes(text, std::clamp<Int128>(count >= 0 ? size - count : -Int128{count}, 0, size)));
}

template <bool from_left, bool from_right>
Text trim(Text text, Text characters) noexcept {
  const auto goes = [characters](char byte) {
    return std::ranges::any_of(characters, [byte](char c) { return c == byte; });
  };
  while (from_left && !text.empty() && goes(text.front())) text.remove_prefix(1);
  while (from_right && !text.empty() && goes(text.back())) text.remove_suffix(1);
  return text;
}

template <bool from_left, bool from_right>
Binding bind_trim(Call& call) {
  if (call.size() == 1) call.arguments().push_back(make_constant(" ", TypeId::string));
  return lift<trim<from_left, from_right>>("text", "characters")(call);
}

/// The next one is seldom far enough for find_text() to pay off.
size_t find_separator(Text text, Text separator) {
  return separator.size() == 1 ? find_needle(text, separator) : text.find(separator);
}

Text substring_index(Text text, Text delimiter, int64_t count) noexcept {
  size_t at = count > 0 ? -delimiter.size() : text.size();
  for (int64_t left = count; left != 0 && !delimiter.empty(); left += count > 0 ? -1 : 1) {
    const size_t from = count > 0 ? at + delimiter.size() : 0;
    const size_t found = count > 0 ? find_separator(text.substr(from), delimiter) : text.substr(0, at).rfind(delimiter);
    if (found == Text::npos) return text;
    at = from + found;
  }
  if (count == 0 || delimiter.empty()) return text.substr(0, 0);
  return count > 0 ? text.substr(0, at) : text.substr(at + delimiter.size());
}

template <bool utf8>
uint64_t position(Text text, Text needle, uint64_t start) noexcept {
  const size_t skipped = std::max<uint64_t>(start, 1) - 1;
  if (skipped > 0 && skipped > Units<utf8>::count(text)) return 0;
  const size_t from = Units<utf8>::bytes(text, skipped);
  const size_t at = find_needle(text.substr(from), needle);
  return at == Text::npos ? 0 : 1 + Units<utf8>::count(text.substr(0, from + at));
}

template <bool utf8>
uint64_t count_substrings(Text text, Text needle, uint64_t start) noexcept {
  text.remove_prefix(Units<utf8>::bytes(text, std::max<uint64_t>(start, 1) - 1));
  uint64_t count = 0;
  for (size_t at = 0; !needle.empty() && (at = find_needle(text, needle)) != Text::npos; ++count) {
    text.remove_prefix(at + needle.size());
  }
  return count;
}

/// A search of `(text, needle[, start])`. With `fold`, both go through that function first.
template <auto search>
Binder search_function(const char* fold) {
  return [fold](Call& call) {
    call.expect_count(2, 3);
    if (call.type(0).is_enum()) call.convert(0, TypeId::string);
    for (size_t i = 0; fold != nullptr && i < 2; ++i) call.arguments()[i] = call.call(fold, {call.argument(i)});
    if (call.size() == 2) call.arguments().push_back(make_constant(1, TypeId::uint64));
    return lift<search>("text", "needle", "start")(call);
  };
}

Binding bind_locate(Call& call) {
  call.expect_count(2, 3);
  std::swap(call.arguments()[0], call.arguments()[1]);
  return call.call("position", call.arguments());
}

bool starts_with(Text text, Text prefix) noexcept { return text.starts_with(prefix); }
bool ends_with(Text text, Text suffix) noexcept { return text.ends_with(suffix); }

template <bool at_start>
Binding bind_affix(Call& call) {
  call.expect_count(2);
  if (call.type(0).id() == TypeId::array) {
    const ExpressionPtr size = call.call("toInt64", {call.call("length", {call.argument(1)})});
    const ExpressionPtr start = at_start ? make_constant(1, TypeId::int64) : call.call("negate", {size});
    return call.call("equals", {call.call("arraySlice", {call.argument(0), start, size}), call.argument(1)});
  }
  Binding binding = lift<at_start ? starts_with : ends_with>("text", "affix")(call);
  if (at_start && call.is_constant(1) && !call.constant(1).is_null()) {
    std::get<Kernel>(binding).ranges = AcceptedRanges{.ranges = {prefix_range(call.constant_string(1))}};
  }
  return binding;
}

/// The kernel that has `split(text, add)` call `add` with the pieces of argument `index`, which the next may limit.
template <typename Split>
Binding splitting(Call& call, size_t index, const Split& split) {
  call.expect_count(index + 1, index + 2);
  call.expect(index, call.type(index).is_string(), "a string");
  const int64_t limit = call.size() > index + 1 ? call.constant_integer(index + 1) : 0;
  call.arguments() = {call.argument(index), call.argument(0)};
  const auto run = [split, most = limit > 0 ? static_cast<size_t>(limit) : SIZE_MAX](Arguments arguments, size_t) {
    Buffer<Text> pieces;
    Buffer<uint32_t> offsets(1, 0);
    const Vector strings = arguments[0].flatten();
    for (const Text text : strings.values<Text>()) {
      split(text, [&](Text piece) {
        if (pieces.size() - offsets.back() < most) pieces.push_back(piece);
      });
      offsets.push_back(array_offset(pieces.size()));
    }
    return Vector::array(std::move(offsets), Vector(std::move(pieces), strings.bytes_owner()));
  };
  return Kernel{.type = Type::array(TypeId::string), .run = run, .input_count = 1};
}

Binding bind_split_by_string(Call& call) {
  call.expect_count(2, 3);
  const std::string separator = call.constant_string(0);
  if (call.name() == "splitByChar" && separator.size() != 1) {
    throw Error(ErrorCode::bad_arguments, "The separator of splitByChar must be one byte");
  }
  return splitting(call, 1, [separator](Text text, const auto& add) {
    for (size_t i = 0; separator.empty() && i < text.size(); ++i) add(text.substr(i, 1));
    for (size_t at = 0; !separator.empty() && at != Text::npos;
         text.remove_prefix(at == Text::npos ? 0 : at + separator.size())) {
      add(text.substr(0, at = find_separator(text, separator)));
    }
  });
}

template <typename IsWordByte>
Binder split_into_words(IsWordByte is_word_byte) {
  return [is_word_byte](Call& call) {
    return splitting(call, 0, [is_word_byte](Text text, const auto& add) {
      for (const char* start = text.begin(); (start = std::find_if(start, text.end(), is_word_byte)) != text.end();) {
        const char* end = std::find_if_not(start, text.end(), is_word_byte);
        add(Text(std::exchange(start, end), end));
      }
    });
  };
}

uint64_t character_count(Text text) noexcept { return Units<true>::count(text); }
int32_t first_byte(Text text) noexcept { return text.empty() ? 0 : static_cast<uint8_t>(text[0]); }

template <bool utf8>
void register_by_unit(const Family& family) {
  const std::string suffix = utf8 ? "UTF8" : "";
  const auto doc = [](std::string_view text) {
    return fmt::format("{} It counts {}.", text, utf8 ? "characters" : "bytes");
  };
  const auto aliases = [](std::vector<std::string> names) {
    return utf8 ? std::vector<std::string>() : std::move(names);
  };
  const char* fold = utf8 ? "lowerUTF8" : "lower";
  family.add(
      "substring" + suffix, bind_substring<utf8>,
      doc("A piece of a text, by its offset from 1 and an optional length; negative numbers count from the end."),
      "'abcd', 2, -1", "bc", aliases({"SUBSTRING", "substr", "mid", "byteSlice"}));
  family.add("left" + suffix, lift<left<utf8>>("text", "count"),
             doc("The start of a text; with a negative count, all but that many."), "'abc', 2", "ab",
             aliases({"LEFT"}));
  family.add("right" + suffix, lift<right<utf8>>("text", "count"),
             doc("The end of a text; with a negative count, all but that many."), "'abc', 2", "bc", aliases({"RIGHT"}));
  family.add("position" + suffix, search_function<position<utf8>>(nullptr),
             doc("`position(text, needle[, start])`: where the needle first is, from 1; or 0."), "'abc', 'c'", "3",
             aliases({"POSITION"}));
  family.add("positionCaseInsensitive" + suffix, search_function<position<utf8>>(fold),
             doc("As position, in any letter case."), "'abc', 'C'", "3", aliases({"instr"}));
  family.add("countSubstringsCaseInsensitive" + suffix, search_function<count_substrings<utf8>>(fold),
             "As countSubstrings, in any letter case.", "'aA', 'a'", "2");
}

}  // namespace

void register_substrings(FunctionRegistry& registry) {
  const Family family(registry);
  register_by_unit<false>(family);
  register_by_unit<true>(family);
  family.add("lengthUTF8", lift<character_count>("text"), "The number of characters.", "'café'", "4",
             {"char_length", "character_length"});
  family.add("ascii", lift<first_byte>("text"), "The first byte, or 0.", "'a'", "97", {"ASCII"});
  family.add("trimLeft", bind_trim<true, false>, "The text without the spaces, or the given characters, at its start.",
             "'xax', 'x'", "ax", {"ltrim"});
  family.add("trimRight", bind_trim<false, true>, "The text without the spaces, or the given characters, at its end.",
             "'xax', 'x'", "xa", {"rtrim"});
  family.add("trimBoth", bind_trim<true, true>, "The text without the spaces, or the given characters, at either end.",
             "' a '", "a", {"trim"});
  family.add("substringIndex", lift<substring_index>("text", "delimiter", "count"),
             "The text before that many delimiters, or with a negative count after them.", "'a.b.c', '.', 2", "a.b",
             {"substring_index"});
  family.add("substringIndexUTF8", lift<substring_index>("text", "delimiter", "count"),
             "As substringIndex, for a delimiter of any character.", "'aébéc', 'é', -1", "c");
  family.add("locate", bind_locate, "`locate(needle, text[, start])`: as position.", "'c', 'abc'", "3", {"LOCATE"});
  family.add("countSubstrings", search_function<count_substrings<false>>(nullptr),
             "How many times the needle is in the text, without overlaps.", "'aaaa', 'aa'", "2");
  family.add("startsWith", bind_affix<true>, "1 if a string or array starts with another.", "'report.csv', 'rep'", "1",
             {"startsWithUTF8"});
  family.add("endsWith", bind_affix<false>, "1 if a string or array ends with another.", "'report.csv', '.csv'", "1",
             {"endsWithUTF8"});
  family.add("splitByChar", bind_split_by_string,
             "`splitByChar(separator, text[, most])`: the pieces between one-byte separators.", "',', 'a,,b'",
             "['a','','b']");
  family.add("splitByString", bind_split_by_string, "As splitByChar, with any separator; an empty one gives each byte.",
             "', ', 'a, b'", "['a','b']");
  family.add("splitByWhitespace", split_into_words([](char c) { return c != ' ' && (c < '\t' || c > '\r'); }),
             "The words between white space.", "' a  b'", "['a','b']");
  family.add("splitByNonAlpha", split_into_words([](char c) { return is_token_byte(c); }),
             "The runs of letters and digits.", "'a1, b'", "['a1','b']");
  family.add("alphaTokens", split_into_words([](char c) { return ascii_letters.has(c); }), "The runs of ASCII letters.",
             "'a1b'", "['a','b']", {"splitByAlpha"});
}

}  // namespace stoa
