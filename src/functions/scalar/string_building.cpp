// Functions that make new strings out of others.
#include <fmt/format.h>
#include <utf8proc.h>

#include <charconv>
#include <map>

#include "columns/short_text.h"
#include "functions/byte_set.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/text_search.h"
#include "stoa/base/text.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

using Text = std::string_view;

constexpr int64_t most_repeats = 1'000'000;

/// The kernel that writes, for each row, the arguments that `order` names one after another.
Kernel joining(Call& call, std::vector<size_t> order) {
  for (size_t i = 0; i < call.size(); ++i) {
    if (!call.type(i).is_string()) call.convert(i, TypeId::string);
  }
  return {.type = TypeId::string, .run = [order = std::move(order)](Arguments arguments, size_t rows) {
            std::vector<Rows<Text>> pieces;
            size_t bytes = 0;
            for (const size_t index : order) {
              pieces.emplace_back(arguments[index]);
              bytes += text_bytes(arguments[index]);
            }
            return write_strings(rows, bytes, [all = std::span(pieces)](char* to, size_t row) {
              for (const Rows<Text>& piece : all) to = put_text(to, piece[row]);
              return to;
            });
          }};
}

Binding bind_concat(Call& call) {
  if (call.size() == 0) return make_constant("", TypeId::string);
  for (const auto& [id, name] : {std::pair(TypeId::array, "arrayConcat"), std::pair(TypeId::map, "mapConcat"),
                                 std::pair(TypeId::tuple, "tupleConcat")}) {
    if (call.size() > 1 && std::ranges::count(call.types(), id, &Type::id) == std::ssize(call.arguments())) {
      return call.call(name, call.arguments());
    }
  }
  if (call.size() == 1) return call.call("toString", call.arguments());
  std::vector<size_t> order(call.size());
  for (size_t i = 0; i < order.size(); ++i) order[i] = i;
  return joining(call, std::move(order));
}

Binding bind_concat_with_separator(Call& call) {
  call.expect_count(1, SIZE_MAX);
  std::vector<size_t> order;
  for (size_t i = 1; i < call.size(); ++i) {
    if (i > 1) order.push_back(0);
    order.push_back(i);
  }
  return joining(call, std::move(order));
}

/// The text between the braces becomes further constant arguments.
Binding bind_format(Call& call) {
  call.expect_count(2, SIZE_MAX);
  const std::string pattern = call.constant_string(0);
  const size_t given = call.size() - 1;
  std::vector<size_t> order;
  size_t next = 0;
  std::optional<bool> was_automatic;
  for (Text rest = pattern; !rest.empty();) {
    const bool doubled = rest.starts_with("{{") || rest.starts_with("}}");
    const Text literal = rest.substr(0, doubled ? 1 : rest.find_first_of("{}"));
    if (!literal.empty()) {
      order.push_back(call.size());
      call.arguments().push_back(make_constant(literal, TypeId::string));
      rest.remove_prefix(doubled ? 2 : literal.size());
      continue;
    }
    const bool is_automatic = rest.starts_with("{}");
    if (std::exchange(was_automatic, is_automatic) == !is_automatic) {
      throw Error(ErrorCode::bad_arguments, "The format {} has braces both with and without numbers",
                  stoa::quoted_text(pattern));
    }
    size_t number = next++;
    const char* end = std::from_chars(rest.begin() + 1, rest.end(), number).ptr;
    if (rest[0] != '{' || end == rest.end() || *end != '}' || number >= given) {
      throw Error(ErrorCode::bad_arguments,
                  "The format {} has a brace at position {} that names none of its {} arguments",
                  stoa::quoted_text(pattern), pattern.size() - rest.size() + 1, given);
    }
    order.push_back(number + 1);
    rest = {end + 1, rest.end()};
  }
  return joining(call, std::move(order));
}

template <bool upper>
char in_ascii_case(char c) {
  return static_cast<uint8_t>(c - (upper ? 'a' : 'A')) < 26 ? static_cast<char>(c ^ 0x20) : c;
}

/// Some small letters have several capitals, as the German sharp s has. They are those that fold to several.
void append_capitals(Text text, Buffer<char>& out) {
  while (!text.empty()) {
    int32_t code = 0;
    const ptrdiff_t size = std::max<ptrdiff_t>(
        utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code), 1);
    std::array<int32_t, 4> folded{};
    const ptrdiff_t count =
        size > 1 && utf8proc_category(code) == UTF8PROC_CATEGORY_LL
            ? utf8proc_decompose_char(code, folded.data(), folded.size(), UTF8PROC_CASEFOLD, nullptr)
            : 0;
    if (count > 1 && count <= std::ssize(folded)) {
      for (const int32_t part : std::span(folded).first(count)) {
        std::array<char, 4> bytes{};
        out.append(
            Text(bytes.data(), utf8proc_encode_char(utf8proc_toupper(part), reinterpret_cast<uint8_t*>(bytes.data()))));
      }
    } else {
      append_in_case(text.substr(0, size), true, out);
    }
    text.remove_prefix(size);
  }
}

template <bool upper>
void change_case(Buffer<char>& out, Text text) {
  if (is_ascii(text))
    return void(std::ranges::transform(text, out.extend(text.size()), [](char c) { return in_ascii_case<upper>(c); }));
  upper ? append_capitals(text, out) : append_in_case(text, false, out);
}

/// The strings are first put back to back, so that one loop over all their bytes does the work.
template <bool upper, bool utf8>
Vector change_cases(Arguments arguments, size_t rows) {
  const std::span<const Text> texts = arguments[0].values<Text>();
  const auto bytes = std::make_shared<Buffer<char>>(text_bytes(arguments[0]));
  Buffer<Text> copies(texts);
  for (char* to = bytes->data(); Text& text : copies) {
    const char* start = std::exchange(to, put_text(to, text));
    text = {start, text.size()};
  }
  if (utf8 && !is_ascii({bytes->data(), bytes->size()})) {
    return build_strings(rows, [texts](Buffer<char>& out, size_t row) { change_case<upper>(out, texts[row]); });
  }
  for (char& byte : std::span(*bytes)) byte = in_ascii_case<upper>(byte);
  return {std::move(copies), bytes};
}

template <bool upper, bool utf8>
Binding bind_case(Call& call) {
  call.expect_count(1);
  call.expect(0, call.type(0).is_string(), "a string (text)");
  return Kernel{.type = utf8 ? TypeId::string : call.type(0), .run = change_cases<upper, utf8>, .can_fail = utf8};
}

void capitalize(Buffer<char>& out, Text text) {
  char* to = out.extend(text.size());
  for (bool in_word = false; const char c : text) {
    *to++ = std::exchange(in_word, ascii_letters_and_digits.has(c)) ? in_ascii_case<false>(c) : in_ascii_case<true>(c);
  }
}

void reverse_bytes(Buffer<char>& out, Text text) { std::ranges::reverse_copy(text, out.extend(text.size())); }

void reverse_characters(Buffer<char>& out, Text text) {
  for (char* end = out.extend(text.size()) + text.size(); !text.empty();) {
    const size_t size = character_bytes(text, 1);
    put_text(end -= size, text.substr(0, size));
    text.remove_prefix(size);
  }
}

/// `body` cannot fail, and keeps the size of a FixedString.
template <auto body>
Binding bind_same_size(Call& call) {
  Binding binding = lift<body>("text")(call);
  std::get<Kernel>(binding).type = call.type(0);
  std::get<Kernel>(binding).can_fail = false;
  return binding;
}

Binding bind_reverse(Call& call) {
  call.expect_count(1);
  if (const Type type = call.type(0); type.id() == TypeId::tuple) {
    const Type reversed = Type::tuple({type.children().rbegin(), type.children().rend()},
                                      {type.member_names().rbegin(), type.member_names().rend()});
    return Kernel{.type = reversed, .run = [](Arguments arguments, size_t rows) {
                    return Vector::tuple({arguments[0].children().rbegin(), arguments[0].children().rend()}, rows);
                  }};
  }
  return call.type(0).id() == TypeId::array ? Binding(call.call("arrayReverse", call.arguments()))
                                            : bind_same_size<reverse_bytes>(call);
}

void require_repeats(int64_t count) {
  if (count > most_repeats) {
    throw Error(ErrorCode::too_large_string_size, "Too many repeats: {}, maximum: {}", count, most_repeats);
  }
}

void repeat(Buffer<char>& out, Text text, int64_t count) {
  require_repeats(count);
  if (count <= 0) return;
  char* to = out.extend(text.size() * count);
  if (text.size() == 1) return void(std::fill_n(to, count, text[0]));
  for (int64_t i = 0; i < count; ++i) to = put_text(to, text);
}

void spaces(Buffer<char>& out, int64_t count) { repeat(out, " ", count); }

template <bool on_left, bool utf8>
void pad(Buffer<char>& out, Text text, int64_t length, Text filler) {
  require_repeats(length);
  const auto count = [](Text any) { return utf8 ? count_characters(any) : any.size(); };
  const auto first = [](Text any, size_t units) { return any.substr(0, utf8 ? character_bytes(any, units) : units); };
  const auto wanted = static_cast<size_t>(std::max<int64_t>(length, 0));
  if (count(filler) == 0) filler = " ";
  const Text kept = first(text, wanted);
  const size_t missing = wanted - std::min(wanted, count(text));
  const size_t step = count(filler);
  if (!on_left) append_text(out, kept);
  repeat(out, filler, static_cast<int64_t>(step == 1 ? missing : missing / step));
  if (step > 1 && missing % step != 0) append_text(out, first(filler, missing % step));
  if (on_left) append_text(out, kept);
}

template <bool on_left, bool utf8>
Binding bind_pad(Call& call) {
  if (call.size() == 2) call.arguments().push_back(make_constant(" ", TypeId::string));
  return lift<pad<on_left, utf8>>("text", "length", "filler")(call);
}

template <bool all>
void replace(Buffer<char>& out, Text text, Text needle, Text replacement) {
  if (all && needle.size() == 1 && replacement.size() == 1) {
    const auto swapped = [from = needle[0], to = replacement[0]](char byte) { return byte == from ? to : byte; };
    return void(std::ranges::transform(text, out.extend(text.size()), swapped));
  }
  for (size_t at = 0; !needle.empty() && (at = find_needle(text, needle)) != Text::npos;) {
    append_text(out, text.substr(0, at));
    append_text(out, replacement);
    text.remove_prefix(at + needle.size());
    if (!all) break;
  }
  append_text(out, text);
}

void end_with(Buffer<char>& out, Text text, Text last) {
  append_text(out, text);
  if (!text.empty() && !text.ends_with(last)) append_text(out, last);
}

using Translations = std::map<std::string, std::string, std::less<>>;

/// Requires: each of `changes` is from one byte to one or none.
Kernel::Run byte_translation(const Translations& changes) {
  struct Target {
    char byte;
    uint8_t size;
  };
  std::array<Target, 256> targets{};
  for (size_t i = 0; i < targets.size(); ++i) targets[i] = {.byte = static_cast<char>(i), .size = 1};
  for (const auto& [from, to] : changes)
    targets[static_cast<uint8_t>(from[0])] = {.byte = to[0], .size = static_cast<uint8_t>(to.size())};
  return [targets](Arguments arguments, size_t rows) {
    return write_strings(rows, text_bytes(arguments[0]),
                         [&, texts = arguments[0].values<Text>()](char* to, size_t row) {
                           for (const uint8_t byte : texts[row]) {
                             const Target target = targets[byte];
                             *to = target.byte;
                             to += target.size;
                           }
                           return to;
                         });
  };
}

template <bool utf8>
Binding bind_translate(Call& call) {
  call.expect_count(3);
  call.expect(0, call.type(0).is_string(), "a string");
  const auto next = [](Text& text) {
    const Text unit = text.substr(0, utf8 ? character_bytes(text, 1) : 1);
    text.remove_prefix(unit.size());
    return unit;
  };
  for (size_t i = 1; !utf8 && i < 3; ++i) {
    if (std::ranges::any_of(call.constant_string(i), [](char c) { return static_cast<uint8_t>(c) >= 0x80; })) {
      throw Error(ErrorCode::bad_arguments, "translate changes only ASCII characters").with_hint("Use translateUTF8.");
    }
  }
  Translations changes;
  Text to = call.constant_string(2);
  for (Text from = call.constant_string(1); !from.empty();) changes.emplace(next(from), next(to));
  if (!to.empty()) {
    throw Error(ErrorCode::bad_arguments, "The third argument of {} is longer than the second", call.name());
  }
  if (!utf8) return Kernel{.type = TypeId::string, .run = byte_translation(changes), .input_count = 1};
  const auto run = [changes, next](Arguments arguments, size_t rows) {
    return build_strings(rows, [&](Buffer<char>& out, size_t row) {
      for (Text text = arguments[0].values<Text>()[row]; !text.empty();) {
        const Text unit = next(text);
        const auto change = changes.find(unit);
        append_text(out, change == changes.end() ? unit : change->second);
      }
    });
  };
  return Kernel{.type = TypeId::string, .run = run, .input_count = 1};
}

Binding bind_char(Call& call) {
  call.expect_count(1, SIZE_MAX);
  for (size_t i = 0; i < call.size(); ++i) {
    call.expect(i, call.type(i).is_number(), "a number");
    call.convert(i, TypeId::uint8);
  }
  return Kernel{.type = TypeId::string, .run = [](Arguments arguments, size_t rows) {
                  const size_t width = arguments.size();
                  Buffer<char> bytes(rows * width);
                  for (size_t i = 0; i < width; ++i) {
                    const Rows<char> own(arguments[i]);
                    char* first = &bytes[i];
                    for (size_t row = 0; row < rows; ++row) first[row * width] = own[row];
                  }
                  return cut_into_strings(std::move(bytes), width);
                }};
}

/// The bytes of the character that `text` starts with; not positive if that is not UTF-8.
ptrdiff_t first_character_size(Text text) {
  int32_t code = 0;
  return utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
}

bool is_valid_utf8(Text text) noexcept {
  if (is_ascii(text)) return true;
  for (ptrdiff_t size = 0; !text.empty() && (size = first_character_size(text)) > 0;) text.remove_prefix(size);
  return text.empty();
}

void to_valid_utf8(Buffer<char>& out, Text text) {
  if (is_ascii(text)) return append_text(out, text);
  for (bool after_bad = false; !text.empty();) {
    const ptrdiff_t size = first_character_size(text);
    if (!std::exchange(after_bad, size <= 0) || size > 0) out.append(size > 0 ? text.substr(0, size) : "\uFFFD");
    text.remove_prefix(std::max<ptrdiff_t>(size, 1));
  }
}

template <int options>
void normalize(Buffer<char>& out, Text text) {
  if (is_ascii(text))
    return (options & UTF8PROC_CASEFOLD) != 0 ? change_case<false>(out, text) : append_text(out, text);
  // The two steps of utf8proc_map(), which would decompose twice and allocate each time.
  constexpr auto flags = static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE);
  fmt::basic_memory_buffer<int32_t, 256> codes;
  const auto decompose = [&] {
    // The last place is for the zero that ends the result.
    return utf8proc_decompose(unsigned_bytes(text), std::ssize(text), codes.data(),
                              static_cast<ptrdiff_t>(codes.capacity()) - 1, flags);
  };
  ptrdiff_t count = decompose();
  if (std::cmp_greater_equal(count, codes.capacity())) {
    codes.reserve(count + 1);
    count = decompose();
  }
  const ptrdiff_t size = count < 0 ? count : utf8proc_reencode(codes.data(), count, flags);
  if (size < 0) throw Error(ErrorCode::bad_arguments, "Cannot normalize text that is not UTF-8");
  append_text(out, Text(reinterpret_cast<const char*>(codes.data()), size));
}

}  // namespace

void register_string_building(FunctionRegistry& registry) {
  const Family family(registry);
  family.add("concat", bind_concat,
             "`a || b`: the arguments as text, one after another; or arrays, maps or tuples joined.", "'a', 1", "a1",
             {"CONCAT", "concatAssumeInjective"});
  family.add("concatWithSeparator", bind_concat_with_separator,
             "The other arguments as text, with the first between them.", "'-', 'a', 1", "a-1",
             {"concat_ws", "concatWithSeparatorAssumeInjective"});
  family.add("format", bind_format, "The pattern with each `{}` or `{N}` replaced by an argument.", "'{1}-{0}', 'a', 2",
             "2-a");
  family.add("lower", bind_case<false, false>, "The text with its ASCII letters in lower case.", "'Ab'", "ab",
             {"LOWER", "lcase"});
  family.add("upper", bind_case<true, false>, "The text with its ASCII letters in upper case.", "'Ab'", "AB",
             {"UPPER", "ucase"});
  family.add("lowerUTF8", bind_case<false, true>, "The text in lower case.", "'É'", "é");
  family.add("upperUTF8", bind_case<true, true>, "The text in upper case.", "'éß'", "ÉSS");
  family.add("initcap", bind_same_size<capitalize>, "The text with a capital at the start of each word only.",
             "'new YORK'", "New York");
  family.add("reverse", bind_reverse, "The bytes of a string, or the elements of an array, in reverse order.", "'ab'",
             "ba", {"REVERSE"});
  family.add("reverseUTF8", bind_same_size<reverse_characters>, "The characters in reverse order.", "'aé'", "éa");
  family.add("repeat", lift<repeat>("text", "count"), "The text that many times.", "'ab', 2", "abab", {"REPEAT"});
  family.add("space", lift<spaces>("count"), "That many spaces.", "2", "  ", {"SPACE"});
  family.add("leftPad", bind_pad<true, false>,
             "`leftPad(text, length[, filler])`: the text cut, or filled at its start, to that many bytes.",
             "'7', 3, '0'", "007", {"lpad"});
  family.add("rightPad", bind_pad<false, false>, "As leftPad, filling at the end.", "'7', 3, '0'", "700", {"rpad"});
  family.add("leftPadUTF8", bind_pad<true, true>, "As leftPad, counting characters.", "'é', 2, '*'", "*é");
  family.add("rightPadUTF8", bind_pad<false, true>, "As rightPad, counting characters.", "'é', 2, '*'", "é*");
  family.add("replaceOne", lift<replace<false>>("text", "needle", "replacement"),
             "The text with the first needle replaced.", "'aa', 'a', 'b'", "ba");
  family.add("replaceAll", lift<replace<true>>("text", "needle", "replacement"), "The text with every needle replaced.",
             "'aa', 'a', 'b'", "bb", {"replace"});
  family.add("appendTrailingCharIfAbsent", lift<end_with>("text", "character"),
             "The text, ending in that character unless it is empty.", "'a', '/'", "a/");
  family.add("translate", bind_translate<false>,
             "`translate(text, from, to)`: each byte of `from` becomes that of `to`, or is dropped.",
             "'abc', 'ab', 'x'", "xc");
  family.add("translateUTF8", bind_translate<true>, "As translate, by characters.", "'café', 'é', 'e'", "cafe");
  family.add("char", bind_char, "The string with these bytes.", "104, 105", "hi", {"CHAR"});
  family.add("isValidUTF8", lift<is_valid_utf8>("text"), "1 if the bytes are UTF-8.", "'é'", "1");
  family.add("toValidUTF8", lift<to_valid_utf8>("text"),
             "The text with U+FFFD for each run of bytes that are not UTF-8.", R"('a\xFF')", "a\uFFFD");
  family.add("caseFoldUTF8", lift<normalize<UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD>>("text"),
             "The text with the differences of letter case folded away.", "'Straße'", "strasse");
  family.add("removeDiacriticsUTF8", lift<normalize<UTF8PROC_COMPOSE | UTF8PROC_STRIPMARK>>("text"),
             "The text without accents and other marks.", "'café'", "cafe", {"removeAccentsUTF8"});
  family.add("normalizeUTF8NFC", lift<normalize<UTF8PROC_COMPOSE>>("text"), "The text in Unicode's form NFC.",
             "'e\u0301'", "\u00E9");
  family.add("normalizeUTF8NFD", lift<normalize<UTF8PROC_DECOMPOSE>>("text"), "The text in Unicode's form NFD.",
             "'\u00E9'", "e\u0301");
  family.add("normalizeUTF8NFKC", lift<normalize<UTF8PROC_COMPOSE | UTF8PROC_COMPAT>>("text"),
             "The text in Unicode's form NFKC.", "'\u00B2'", "2");
  family.add("normalizeUTF8NFKD", lift<normalize<UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT>>("text"),
             "The text in Unicode's form NFKD.", "'\u00B2'", "2");
}

}  // namespace stoa
