// Strings changed piece by piece, and figures about their bytes.
#include <fmt/printf.h>
#include <iconv.h>
#include <utf8proc.h>

#include <charconv>
#include <cmath>

#include "columns/short_text.h"
#include "functions/byte_set.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/number_types.h"
#include "functions/text_search.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

using Text = std::string_view;

Text first_line(Text text) noexcept { return text.substr(0, find_first(text, '\r', '\n')); }
Text before_zero(Text text) noexcept { return text.substr(0, text.find('\0')); }

void soundex(Buffer<char>& out, Text text) {
  constexpr Text digits = "01230120022455012623010202";
  constexpr size_t length = 4;
  char* code = out.extend(length);
  std::fill_n(code, length, '0');
  size_t size = 0;
  char previous = 0;
  for (size_t i = 0; i < text.size() && size < length; ++i) {
    if (!ascii_letters.has(text[i])) continue;
    const auto capital = static_cast<char>(text[i] & ~0x20);
    const char digit = digits[capital - 'A'];
    if (size == 0) {
      code[size++] = capital;
    } else if (digit != '0' && digit != previous) {
      code[size++] = digit;
    }
    previous = digit;
  }
}

template <bool utf8>
void overlay(Buffer<char>& out, Text text, Text piece, int64_t offset, int64_t length) {
  const auto count = [](Text any) { return static_cast<int64_t>(utf8 ? count_characters(any) : any.size()); };
  const auto bytes = [](Text any, size_t units) {
    return utf8 ? character_bytes(any, units) : std::min(units, any.size());
  };
  const size_t kept = bytes(text, offset > 0 ? offset - 1 : std::max<int64_t>(count(text) + offset, 0));
  const Text rest = text.substr(kept);
  append_text(out, text.substr(0, kept));
  append_text(out, piece);
  append_text(out, rest.substr(bytes(rest, length >= 0 ? length : count(piece))));
}

template <bool utf8>
Binding bind_overlay(Call& call) {
  call.expect_count(3, 4);
  if (call.size() == 3) call.arguments().push_back(make_constant(-1, TypeId::int64));
  return lift<overlay<utf8>>("text", "replacement", "offset", "length")(call);
}

int8_t compare_pieces(Text a, Text b, uint64_t a_offset, uint64_t b_offset, uint64_t length) noexcept {
  const auto piece = [length](Text text, size_t offset) { return text.substr(std::min(offset, text.size()), length); };
  return static_cast<int8_t>(std::clamp(piece(a, a_offset).compare(piece(b, b_offset)), -1, 1));
}

void capitalize_characters(Buffer<char>& out, Text text) {
  for (bool in_word = false; !text.empty();) {
    int32_t code = 0;
    const ptrdiff_t size = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
    const Text character = text.substr(0, std::max<ptrdiff_t>(size, 1));
    const char kind = size > 0 ? utf8proc_category_string(code)[0] : 'C';
    append_in_case(character, !std::exchange(in_word, kind == 'L' || kind == 'N'), out);
    text.remove_prefix(character.size());
  }
}

void reverse_pieces(Buffer<char>& out, Text text, Text separator) {
  if (separator.empty()) return void(std::ranges::reverse_copy(text, out.extend(text.size())));
  for (size_t at = 0; (at = text.rfind(separator)) != Text::npos; text = text.substr(0, at)) {
    out.append(text.substr(at + separator.size()));
    out.append(separator);
  }
  out.append(text);
}

Binding bind_reverse_pieces(Call& call) {
  call.expect_count(1, 2);
  if (call.size() == 1) call.arguments().push_back(make_constant(".", TypeId::string));
  return lift<reverse_pieces>("text", "separator")(call);
}

std::array<size_t, 256> byte_counts(Text text) {
  std::array<size_t, 256> counts{};
  for (const uint8_t byte : text) ++counts[byte];
  return counts;
}

uint16_t distinct_bytes(Text text) noexcept { return static_cast<uint16_t>(bytes_in(text).count()); }

double byte_entropy(Text text) noexcept {
  double entropy = 0;
  for (const size_t count : byte_counts(text)) {
    const double share = static_cast<double>(count) / static_cast<double>(text.size());
    if (count > 0) entropy -= share * std::log2(share);
  }
  return entropy;
}

constexpr std::array<std::pair<char, Text>, 5> xml_entities = {
    {{'<', "&lt;"}, {'>', "&gt;"}, {'&', "&amp;"}, {'"', "&quot;"}, {'\'', "&apos;"}}};

void encode_xml(Buffer<char>& out, Text text) {
  for (size_t plain = 0; (plain = find_first(text, '<', '>', '&', '"', '\'')) < text.size();
       text.remove_prefix(plain + 1)) {
    append_text(out, text.substr(0, plain));
    append_text(out, std::ranges::find(xml_entities, text[plain], &std::pair<char, Text>::first)->second);
  }
  append_text(out, text);
}

/// Appends what the entity at the start of `text` stands for, and returns its length; 0 if there is none.
size_t decode_entity(Buffer<char>& out, Text text) {
  for (const auto& [character, entity] : xml_entities) {
    if (text.size() < entity.size() || text[1] != entity[1] || !text.starts_with(entity)) continue;
    out.push_back(character);
    return entity.size();
  }
  if (!text.starts_with("&#")) return 0;
  const bool is_hex = text.starts_with("&#x") || text.starts_with("&#X");
  int32_t code = 0;
  const auto [end, error] = std::from_chars(text.begin() + (is_hex ? 3 : 2), text.end(), code, is_hex ? 16 : 10);
  if (error != std::errc() || end == text.end() || *end != ';' || code < 0 || !utf8proc_codepoint_valid(code)) return 0;
  std::array<char, 4> bytes{};
  out.append(Text(bytes.data(), utf8proc_encode_char(code, reinterpret_cast<uint8_t*>(bytes.data()))));
  return end + 1 - text.begin();
}

void decode_xml(Buffer<char>& out, Text text) {
  for (size_t plain = 0; (plain = find_first(text, '&')) < text.size();) {
    append_text(out, text.substr(0, plain));
    const size_t decoded = decode_entity(out, text.substr(plain));
    if (decoded == 0) out.push_back('&');
    text.remove_prefix(plain + std::max<size_t>(decoded, 1));
  }
  append_text(out, text);
}

using Converter = std::unique_ptr<void, decltype(&iconv_close)>;

Converter open_converter(const std::string& from, const std::string& to) {
  iconv_t handle = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<intptr_t>(handle) == -1) {
    throw Error(ErrorCode::bad_arguments, "There is no conversion from the character set {} to {}",
                stoa::quoted_text(from), stoa::quoted_text(to));
  }
  return {handle, iconv_close};
}

void convert_text(const Converter& converter, Text text, Buffer<char>& out) {
  constexpr size_t most_growth = 8;
  iconv(converter.get(), nullptr, nullptr, nullptr, nullptr);
  char* input = const_cast<char*>(text.data());
  size_t unread = text.size();
  size_t room = most_growth * (text.size() + 1);
  char* output = out.extend(room);
  if (unread > 0 && iconv(converter.get(), &input, &unread, &output, &room) == SIZE_MAX) {
    throw Error(ErrorCode::incorrect_data, "convertCharset cannot convert the character at byte {} of {}",
                text.size() - unread + 1, stoa::quoted_text(text.substr(0, 100)));
  }
  iconv(converter.get(), nullptr, nullptr, &output, &room);
  out.resize(out.size() - room);
}

Binding bind_convert_charset(Call& call) {
  call.expect_count(3);
  call.expect(0, call.type(0).is_string(), "a string");
  std::ignore = open_converter(call.constant_string(1), call.constant_string(2));
  const auto run = [from = call.constant_string(1), to = call.constant_string(2)](Arguments arguments, size_t rows) {
    return build_strings(rows, [converter = open_converter(from, to), texts = arguments[0].values<Text>()](
                                   Buffer<char>& out, size_t row) { convert_text(converter, texts[row], out); });
  };
  return Kernel{.type = TypeId::string, .run = run, .can_fail = true, .input_count = 1};
}

template <typename T>
void print_one(Buffer<char>& out, Text conversion, T value) {
  try {
    out.append(fmt::sprintf(conversion, value));
  } catch (const fmt::format_error& error) {
    throw Error(ErrorCode::bad_arguments, "printf cannot write {} by {}: {}", value, stoa::quoted_text(conversion),
                error.what());
  }
}

/// Argument `index` as text, by one `conversion` such as `%5d`.
ExpressionPtr printed(const Call& call, size_t index, Text conversion) {
  const Type type = call.type(index);
  call.expect(index, type.is_string() || type.is_integer() || type.is_float(), "a string or a number");
  const auto is_long_number = [](char a, char b, char c, char d) {
    return std::min({a, b, c, d}) >= '0' && std::max({a, b, c, d}) <= '9';
  };
  for (size_t i = 3; i < conversion.size(); ++i) {
    if (is_long_number(conversion[i - 3], conversion[i - 2], conversion[i - 1], conversion[i])) {
      throw Error(ErrorCode::bad_arguments, "A width or precision of printf has at most three digits");
    }
  }
  Binder binder = has_sign(type) ? lift<print_one<int64_t>>("conversion", "value")
                                 : lift<print_one<uint64_t>>("conversion", "value");
  if (type.is_string()) binder = lift<print_one<Text>>("conversion", "value");
  if (type.is_float()) binder = lift<print_one<double>>("conversion", "value");
  return call
      .sibling("printOne", {make_constant(conversion, TypeId::string), call.argument(index)}, NullHandling::propagate)
      .bind(binder);
}

Binding bind_printf(Call& call) {
  call.expect_count(1, SIZE_MAX);
  std::vector<ExpressionPtr> pieces;
  size_t next = 1;
  for (Text rest = call.constant_string(0); !rest.empty();) {
    size_t length = 2;
    if (rest.starts_with("%%")) {
      pieces.push_back(make_constant("%", TypeId::string));
    } else if (rest[0] != '%') {
      length = rest.find('%');
      pieces.push_back(make_constant(rest.substr(0, length), TypeId::string));
    } else {
      call.expect_count(next + 1, SIZE_MAX);
      length = std::min(rest.find_first_not_of("0123456789+-#. hlzjt", 1), rest.size()) + 1;
      pieces.push_back(printed(call, next++, rest.substr(0, length)));
    }
    rest.remove_prefix(std::min(length, rest.size()));
  }
  call.expect_count(next);
  return call.call("concat", std::move(pieces));
}

/// `function` of two strings after each has gone through `fold`.
Binder in_any_case(const char* function, const char* fold) {
  return [=](Call& call) -> Binding {
    call.expect_count(2);
    return call.call(function, {call.call(fold, {call.argument(0)}), call.call(fold, {call.argument(1)})});
  };
}

/// Finds pairs such as `a:1` or `"b c":"x, y"` among other text.
struct PairReader {
  char key_end = ':';
  std::string pair_ends = " ,;";
  char quote = '"';

  /// Takes a quoted text off `rest`, or else one up to any of `stops`. Nothing if the quote is not closed.
  [[nodiscard]] std::optional<Text> take(Text& rest, Text stops) const {
    const size_t quotes = rest.starts_with(quote) ? 1 : 0;
    const size_t end = quotes > 0 ? rest.find(quote, 1) : std::min(rest.find_first_of(stops), rest.size());
    const Text text = rest.substr(quotes, end - quotes);
    rest.remove_prefix(end == Text::npos ? rest.size() : end + quotes);
    return end == Text::npos ? std::nullopt : std::optional(text);
  }

  void read(Text rest, VectorBuilder& pairs) const {
    const std::string key_stops = pair_ends + key_end;
    for (size_t start = 0; (start = rest.find_first_not_of(key_stops)) != Text::npos;) {
      rest.remove_prefix(start);
      const std::optional<Text> key = take(rest, key_stops);
      if (!key || key->empty() || !rest.starts_with(key_end)) continue;
      rest.remove_prefix(1);
      if (const std::optional<Text> value = take(rest, pair_ends)) {
        pairs.child(0).strings().push(*key);
        pairs.child(1).strings().push(*value);
        pairs.end_row();
      }
    }
  }
};

Binding bind_key_value_pairs(Call& call) {
  call.expect_count(1, 4);
  call.expect(0, call.type(0).is_string(), "a string");
  const auto character = [&](size_t index) {
    call.expect(index, call.constant_string(index).size() == 1, "one character");
    return call.constant_string(index)[0];
  };
  PairReader reader;
  if (call.size() > 1) reader.key_end = character(1);
  if (call.size() > 2) reader.pair_ends = call.constant_string(2);
  if (call.size() > 3) reader.quote = character(3);
  if (reader.key_end == reader.quote || reader.pair_ends.contains(reader.key_end) ||
      reader.pair_ends.contains(reader.quote)) {
    throw Error(ErrorCode::bad_arguments, "The delimiters and the quote of {} must all differ", call.name());
  }
  const Type type = Type::map(TypeId::string, TypeId::string);
  const auto run = [reader, type](Arguments arguments, size_t) {
    VectorBuilder maps(type);
    for (const Text text : arguments[0].values<Text>()) {
      reader.read(text, maps.child());
      maps.end_row();
    }
    return maps.finish();
  };
  return Kernel{.type = type, .run = run, .input_count = 1};
}

}  // namespace

void register_string_edits(FunctionRegistry& registry) {
  const Family family(registry);
  family.add("firstLine", lift<first_line>("text"), "The text up to its first line break.", R"('a\nb')", "a");
  family.add("toStringCutToZero", lift<before_zero>("text"), "The text up to its first zero byte.", R"('a\0b')", "a");
  family.add("isValidASCII", lift<is_ascii>("text"), "1 if all bytes are ASCII.", "'é'", "0", {"isASCII"});
  family.add("soundex", lift<soundex>("text"), "The Soundex code of an English name.", "'Robert'", "R163", {"SOUNDEX"});
  family.add("overlay", bind_overlay<false>,
             "`overlay(text, piece, offset[, length])`: the text with `piece` in place of `length` bytes, by default "
             "as many as it has.",
             "'abcd', 'XY', 2", "aXYd", {"OVERLAY"});
  family.add("overlayUTF8", bind_overlay<true>, "As overlay, counting characters.", "'éèa', 'X', 2", "éXa");
  family.add("compareSubstrings", lift<compare_pieces>("a", "b", "offset in a", "offset in b", "length"),
             "`compareSubstrings(a, b, i, j, length)`: -1, 0 or 1 by the order of the pieces at these offsets from 0.",
             "'abc', 'xbd', 1, 1, 2", "-1");
  family.add("initcapUTF8", lift<capitalize_characters>("text"), "As initcap, for any letters.", "'éa ÉB'", "Éa Éb");
  family.add("reverseBySeparator", bind_reverse_pieces,
             "The pieces between dots, or another separator, in reverse order.", "'a.bc.d'", "d.bc.a");
  family.add("stringBytesUniq", lift<distinct_bytes>("text"), "How many different bytes there are.", "'aab'", "2");
  family.add("stringBytesEntropy", lift<byte_entropy>("text"), "The Shannon entropy of the bytes, in bits.", "'aabb'",
             "1");
  family.add("encodeXMLComponent", lift<encode_xml>("text"),
             "The text with entities for the five characters that XML reserves.", "'a<b'", "a&lt;b");
  family.add("decodeXMLComponent", lift<decode_xml>("text"),
             "The text with XML's entities and character numbers resolved.", "'&lt;&#65;'", "<A");
  family.add(
      "convertCharset", bind_convert_charset,
      "`convertCharset(text, from, to)`: the text in another character set. A character that it lacks is an error.",
      R"('\xE9', 'latin1', 'utf-8')", "é");
  family.add("printf", bind_printf, "The arguments as text, by the `%` conversions of C.", "'%03d %.1f%%', 7, 2.5",
             "007 2.5%");
  family.add("extractKeyValuePairs", bind_key_value_pairs,
             "`extractKeyValuePairs(text[, ':'[, ' ,;'[, '\"']]])`: a map of the pairs in the text, by these "
             "delimiters and this quote.",
             "'id:7 said \"a\":\"b c\"'", "{'id':'7','a':'b c'}", {"str_to_map", "mapFromString"});
  for (const char* function : {"startsWith", "endsWith"}) {
    family.add(fmt::format("{}CaseInsensitive", function), in_any_case(function, "lower"),
               fmt::format("As {}, in any case of ASCII letters.", function), "'aba', 'A'", "1");
    family.add(fmt::format("{}CaseInsensitiveUTF8", function), in_any_case(function, "lowerUTF8"),
               fmt::format("As {}, in any letter case.", function), "'ébé', 'É'", "1");
  }
}

}  // namespace stoa
