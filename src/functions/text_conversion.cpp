#include <algorithm>

#include "functions/conversion.h"
#include "functions/number_types.h"
#include "stoa/columns/packed.h"
#include "stoa/columns/value_text.h"

namespace stoa {
namespace {

bool follows_session_zone(const Type& type) {
  return is_packed(type) || (type.is_datetime() && type.zone() == nullptr) ||
         std::ranges::any_of(type.children(), follows_session_zone);
}

TextOptions options_for(const Type& type, Call& call) {
  return TextOptions::of(call.settings(), follows_session_zone(type) ? call.session_zone() : TimeZone::utc());
}

/// A type that reads the text of a value beyond the range of `type`, where CAST makes something of that.
std::optional<Type> wider_type(const Type& type) {
  if (type.id() == TypeId::date) return TypeId::date32;
  if (type.id() == TypeId::datetime) return Type::datetime64(0, type.zone());
  if (type.is_integer() && type.id() != TypeId::boolean && width_of(type) < sizeof(Int128)) return TypeId::int128;
  return std::nullopt;
}

class TextReader {
 public:
  TextReader(const Type& type, Misfit misfit, const TextOptions& options) : type_(type), parser_(type.bare(), options) {
    if (const std::optional<Type> wider = wider_type(type); wider && misfit == Misfit::wrap) {
      wide_parser_.emplace(*wider, options);
    }
  }

  Vector operator()(Arguments arguments, size_t rows) const {
    const std::span<const std::string_view> texts = arguments[0].values<std::string_view>();
    if (type_.nullable() && is_number(type_.physical()) && !type_.is_enum()) return numbers_or_nulls(texts);
    VectorBuilder values(type_);
    for (size_t row = 0; row < rows; ++row) {
      const ParseStatus status = parser_.parse(texts[row], values);
      if (status == ParseStatus::ok) continue;
      if (type_.nullable()) {
        values.push_default();
      } else {
        values.push(forced(texts[row], status));
      }
    }
    return values.finish();
  }

 private:
  /// Columns in which most strings are no numbers are common, and push_default() is slow.
  [[nodiscard]] Vector numbers_or_nulls(std::span<const std::string_view> texts) const {
    VectorBuilder numbers(parser_.type());
    Buffer<uint8_t> marks(texts.size());
    visit_width(byte_width(type_.physical()), [&]<typename T>() {
      for (size_t row = 0; row < texts.size(); ++row) {
        marks[row] = static_cast<uint8_t>(parser_.parse(texts[row], numbers) != ParseStatus::ok);
        if (marks[row] != 0) numbers.push_number(T{});
      }
    });
    return std::ranges::contains(marks, 1) ? numbers.finish().with_nulls(Vector(std::move(marks))) : numbers.finish();
  }

  /// Integers wrap and times saturate; all else is an error.
  [[nodiscard]] Value forced(std::string_view text, ParseStatus status) const {
    if (status != ParseStatus::out_of_range || !wide_parser_) fail(text, status);
    VectorBuilder wide(wide_parser_->type());
    if (wide_parser_->parse(text, wide) != ParseStatus::ok) fail(text, status);
    const auto number = wide.finish().value(0).as<Int128>();
    const IntegerRange range = range_of(type_.physical());
    if (!type_.is_integer()) return std::clamp(number, range.lowest, range.highest);
    if (number < 0 && !has_sign(type_)) fail(text, status);
    return number;
  }

  [[noreturn]] void fail(std::string_view text, ParseStatus status) const {
    if (status != ParseStatus::malformed || !type_.is_number() || type_.id() == TypeId::boolean) {
      throw parser_.error(status, text);
    }
    ErrorCode code = text.empty() ? ErrorCode::attempt_to_read_after_eof : ErrorCode::cannot_parse_text;
    if (type_.is_float()) code = ErrorCode::cannot_parse_number;
    throw Error(code, "Cannot parse string {} as {}", excerpt(text), type_.name())
        .with_hint("Conversions whose names end in OrNull or OrZero pass over such strings.");
  }

  Type type_;
  TextParser parser_;
  std::optional<TextParser> wide_parser_;
};

}  // namespace

Kernel text_writer(const Type& from, Call& call) {
  return {.type = TypeId::string,
          .run = [from, options = options_for(from, call)](Arguments arguments,
                                                           size_t) { return to_strings(from, arguments[0], options); },
          // The filler under a NULL need not be one of the Enum's values.
          .can_fail = from.is_enum()};
}

Kernel text_reader(const Type& to, Misfit misfit, Call& call) {
  return {.type = to, .run = TextReader(to, misfit, options_for(to, call)), .can_fail = !to.nullable()};
}

}  // namespace stoa
