#include "catalog/codecs.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "stoa/base/error.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

enum class Argument : uint8_t {
  none,
  level,
  width,          ///< Of a value, in bytes; taken from the type if it is left out.
  unshown_width,  ///< The same, but not shown if it is left out.
  word,
};

struct Codec {
  std::string_view name;
  Argument argument = Argument::none;
  uint64_t default_level = 0;
  uint64_t max_level = 0;
};

constexpr std::array<Codec, 11> known_codecs{{
    {"NONE"},
    {"Default"},
    {"LZ4"},
    {"GCD"},
    {"LZ4HC", Argument::level, 0, 12},
    {"ZSTD", Argument::level, 1, 22},
    {"FPC", Argument::level, 12, 28},
    {"Delta", Argument::width},
    {"Gorilla", Argument::width},
    {"DoubleDelta", Argument::unshown_width},
    {"T64", Argument::word},
}};

const Codec& find_codec(const std::string& name) {
  std::vector<std::string> names;
  for (const Codec& codec : known_codecs) {
    if (equals_ignoring_case(codec.name, name)) return codec;
    names.emplace_back(codec.name);
  }
  throw Error(ErrorCode::unknown_codec, "Unknown codec {}", quoted_name(name)).with_hint(suggestion(name, names));
}

uint64_t value_width(const Type& type, const Codec& codec) {
  if (type.id() == TypeId::array || (type.id() == TypeId::tuple && !type.children().empty())) {
    return value_width(type.element(), codec);
  }
  const size_t width = is_number(type.physical()) ? byte_width(type.physical()) : type.fixed_size();
  if (width == 0) {
    throw Error(ErrorCode::bad_arguments, "Codec {} is for values of a fixed size, not for {}", codec.name,
                type.name());
  }
  return std::has_single_bit(width) && width <= sizeof(uint64_t) ? width : 1;
}

bool is_valid(const sql::Expr& argument, const Codec& codec) {
  const auto* literal = argument.as<sql::Literal>();
  if (literal == nullptr) return false;
  const std::string& text = literal->text;
  if (codec.argument == Argument::word) return text == "byte" || text == "bit";
  uint64_t number = 0;
  if (literal->kind != sql::Literal::Kind::integer ||
      std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) {
    return false;
  }
  return codec.argument == Argument::level ? number <= codec.max_level
                                           : std::has_single_bit(number) && number <= sizeof(uint64_t);
}

void complete(sql::NamedCall& call, const Type& type) {
  const Codec& codec = find_codec(call.name);
  call.name = codec.name;
  if (call.arguments.empty()) {
    if (codec.argument != Argument::level && codec.argument != Argument::width) return;
    const uint64_t number = codec.argument == Argument::level ? codec.default_level : value_width(type, codec);
    call.arguments.push_back(sql::make_literal(sql::Literal::Kind::integer, std::to_string(number)));
  } else if (codec.argument == Argument::none) {
    throw Error(ErrorCode::data_type_cannot_have_arguments, "Codec {} takes no arguments", codec.name);
  } else if (!is_valid(*call.arguments.front(), codec)) {
    throw Error(ErrorCode::illegal_codec_parameter, "Codec {} takes {}", codec.name,
                codec.argument == Argument::level  ? fmt::format("a level of up to {}", codec.max_level)
                : codec.argument == Argument::word ? "'byte' or 'bit'"
                                                   : "a width of 1, 2, 4 or 8");
  }
}

}  // namespace

std::vector<sql::NamedCall> complete_codecs(std::vector<sql::NamedCall> codecs, const Type& type) {
  for (sql::NamedCall& call : codecs) complete(call, type);
  return codecs;
}

bool favours_size(const std::vector<sql::NamedCall>& codecs) {
  return std::ranges::any_of(codecs, [](const sql::NamedCall& codec) { return codec.name == "ZSTD"; });
}

}  // namespace stoa
