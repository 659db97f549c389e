#include "formats/spelled_dates.h"

#include <re2/re2.h>

namespace stoa {
namespace {

/// A time may leave out its day or year, and its zone may move it to another day.
bool has_just_day_month_and_year(std::string_view text) {
  static const RE2 date(
      R"(([[:alpha:]]+,? )?(\d\d?[-./ ]+(\d\d?|[[:alpha:]]+)|[[:alpha:]]+[-./ ]+\d\d?)[-./, ]+\d{4})");
  return RE2::FullMatch({text.data(), text.size()}, date);
}

}  // namespace

void put_spelled_date(const TextParser& parser, ParseStatus status, std::string_view text, const TextOptions& options,
                      VectorBuilder& out) {
  if (parser.type().is_date() && options.time_input != TimeInput::basic && has_just_day_month_and_year(text)) {
    const TextParser times(Type::datetime64(0, nullptr), {.time_input = options.time_input,
                                                          .refuse_ambiguous_dates = options.refuse_ambiguous_dates});
    VectorBuilder time(times.type());
    status = times.parse(text, time);
    if (status == ParseStatus::ok) {
      status = parser.parse(value_to_text(time.type(), time.finish().value(0), TextStyle::plain), out);
    }
  }
  if (status != ParseStatus::ok) throw parser.error(status, text);
}

}  // namespace stoa
