#include <algorithm>

#include "columns/json_elements.h"
#include "stoa/base/text.h"
#include "stoa/columns/packed_text.h"
#include "stoa/columns/scan.h"
#include "stoa/columns/type_guess.h"

namespace stoa {
namespace {

/// Lower for a type that fewer texts are a value of. For a composite, that of its most lenient part.
unsigned leniency(const Type& type) {
  constexpr unsigned bands = 64;
  if (!is_scalar(type.physical())) {
    unsigned most = 0;
    for (const Type& child : type.children()) most = std::max(most, leniency(child));
    return most / bands;
  }
  unsigned rank = 3;
  if (type.is_enum() || type.id() == TypeId::boolean) rank = 1;
  if (type.is_decimal()) rank = 4;
  if (type.is_float()) rank = 5;
  if (type.id() >= TypeId::uuid && type.id() <= TypeId::ipv6) rank = 6;
  if (type.is_date()) rank = 7;
  if (type.is_datetime()) rank = 8;
  if (type.is_string()) rank = type.id() == TypeId::fixed_string ? 9 : 10;
  return (rank * bands) + (type.is_integer() ? static_cast<unsigned>(byte_width(type.physical())) : 0);
}

/// A Bool reads many words, a Date the start of a time, and a DateTime any number, which among other types they should
/// not.
bool suits(const Type& type, std::string_view text) {
  if (type.id() == TypeId::boolean) return equals_ignoring_case(text, "true") || equals_ignoring_case(text, "false");
  if (type.is_datetime()) return text.size() > 4;
  return !type.is_date() || !text.contains(':');
}

/// Nothing if `text` does not start with a literal.
std::optional<Type> guess_if_literal(std::string_view text) {
  try {
    return guess_literal(text, TypeId::dynamic);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<Type> alternatives_to_try(const Type& type) {
  std::vector<Type> alternatives(type.alternatives().begin(), type.alternatives().end());
  std::ranges::sort(alternatives, {}, [](const Type& one) { return std::pair(leniency(one), one.name()); });
  return alternatives;
}

void push_tagged(VectorBuilder& value, VectorBuilder& out) {
  std::string packed;
  pack_tag(value.type().name(), packed);
  pack_value(value.type(), value.finish(), 0, Reach::whole, packed);
  out.strings().push(packed);
}

PackedParser::PackedParser(const Type& type, const TextOptions& options) : type_(type.bare()), options_(options) {
  if (type.id() == TypeId::json) {
    objects_ = std::make_shared<ElementPacker>(type_, options, ElementPacker::Misfits::refuse);
  }
  options_.null_as_default = false;
  for (const Type& alternative : alternatives_to_try(type)) alternatives_.emplace_back(alternative, options_);
}

std::vector<TextParser> PackedParser::parsers_for(const Type& guess) const {
  std::vector<TextParser> parsers = {TextParser(settled(guess, false), options_)};
  if (!is_scalar(guess.physical())) parsers.emplace_back(settled(guess, true), options_);
  if (guess.id() != TypeId::string) parsers.emplace_back(TypeId::string, options_);
  return parsers;
}

ParseStatus PackedParser::parse(std::string_view text, VectorBuilder* out) const {
  if (objects_) {
    thread_local std::string packed;
    packed.clear();
    try {
      objects_->pack_document(text, packed);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::incorrect_data) throw;
      return ParseStatus::malformed;
    }
    if (out != nullptr) out->strings().push(packed);
    if (constexpr size_t most_kept_bytes = 1 << 20; packed.size() > most_kept_bytes) std::string().swap(packed);
    return ParseStatus::ok;
  }
  if (equals_ignoring_case(text, "null") || text == "ᴺᵁᴸᴸ") {
    if (out != nullptr) out->push_default();
    return ParseStatus::ok;
  }
  std::vector<TextParser> guessed;
  if (type_.id() == TypeId::dynamic) {
    const bool is_composite = text.starts_with('[') || text.starts_with('{') || text.starts_with('(');
    guessed = parsers_for(is_composite ? guess_if_literal(text).value_or(TypeId::string) : guess_bare(text));
  }
  for (const TextParser& parser : guessed.empty() ? alternatives_ : guessed) {
    VectorBuilder value(parser.type());
    if (!suits(parser.type(), text) || parser.parse(text, value) != ParseStatus::ok) continue;
    if (out != nullptr) push_tagged(value, *out);
    return ParseStatus::ok;
  }
  return ParseStatus::malformed;
}

ParseStatus PackedParser::parse_quoted(std::string_view& rest, VectorBuilder* out) const {
  std::vector<TextParser> guessed;
  if (type_.id() == TypeId::dynamic) {
    const std::optional<Type> guess = guess_if_literal(rest);
    if (!guess) return ParseStatus::malformed;
    guessed = parsers_for(*guess);
  }
  const bool in_quotes = rest.starts_with('\'');
  const std::string_view text = in_quotes ? rest.substr(1, quoted_length(rest) - 2) : rest.substr(0, word_length(rest));
  for (const TextParser& parser : guessed.empty() ? alternatives_ : guessed) {
    const Type& type = parser.type();
    if (!suits(type, text) || (in_quotes && type.is_number() && type.id() != TypeId::boolean)) continue;
    VectorBuilder value(type);
    if (parser.parse_quoted(rest, &value) != ParseStatus::ok) continue;
    if (out != nullptr) push_tagged(value, *out);
    return ParseStatus::ok;
  }
  return ParseStatus::malformed;
}

Error PackedParser::error(std::string_view text) const {
  try {
    std::string packed;
    if (objects_) objects_->pack_document(text, packed);
  } catch (const Error& cause) {
    return cause;
  }
  return {ErrorCode::incorrect_data, "Cannot parse {} as {}", excerpt(text), type_.name()};
}

}  // namespace stoa
