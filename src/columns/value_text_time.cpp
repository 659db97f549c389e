#include "columns/value_text_time.h"

#include <array>

#include "columns/digits.h"
#include "stoa/base/bytes.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

constexpr std::array<std::string_view, 12> month_names = {"january",   "february", "march",    "april",
                                                          "may",       "june",     "july",     "august",
                                                          "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> day_names = {"monday", "tuesday",  "wednesday", "thursday",
                                                       "friday", "saturday", "sunday"};

/// Takes the digits of a fraction of a second off `rest`; false if there are none.
bool take_fraction(std::string_view& rest, int32_t& nanosecond) {
  size_t count = 0;
  for (; count < rest.size() && is_decimal_digit(rest[count]); ++count) {
    if (count < 9) nanosecond += (rest[count] - '0') * static_cast<int32_t>(integer_powers_of_ten[8 - count]);
  }
  rest.remove_prefix(count);
  return count > 0;
}

/// Three numbers of two digits with `separator` between them, such as 23:59:59, read as one word.
template <char separator>
bool read_three_pairs(const char* text, int32_t& first, int32_t& second, int32_t& third) {
  constexpr uint64_t at_separators = 0x0000'0100'0001'0000;
  constexpr uint64_t at_digits = 0x0101'0001'0100'0101;
  const uint64_t values = load<uint64_t>(text) ^ (('0' * at_digits) | (separator * at_separators));
  const uint64_t pairs = (10 * values) + (values >> 8);
  first = static_cast<uint8_t>(pairs);
  second = static_cast<uint8_t>(pairs >> 24);
  third = static_cast<uint8_t>(pairs >> 48);
  // The sum sets the top bit of a digit above 9, and of a separator above 0.
  const uint64_t excess = values + ((0x7F - 9) * at_digits) + (0x7F * at_separators);
  return ((values | excess) & 0x8080'8080'8080'8080) == 0;
}

class TimeReader {
 public:
  TimeReader(std::string_view text, TimeInput form, WrittenTime& time) : rest_(text), form_(form), time_(&time) {}

  bool read() {
    if (!(year_first() || (form_ != TimeInput::basic && year_last()))) return false;
    if (rest_.empty()) return true;
    if (!take(compact_ ? "T_-+:/." : "T_")) skip(", ");
    return (digits() == 0 || clock()) && zone() && rest_.empty();
  }

  [[nodiscard]] bool ambiguous() const { return ambiguous_; }

 private:
  [[nodiscard]] size_t digits() const { return std::ranges::find_if_not(rest_, is_decimal_digit) - rest_.begin(); }

  bool take(std::string_view choices) {
    if (rest_.empty() || std::ranges::none_of(choices, [&](char choice) { return choice == rest_[0]; })) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void skip(std::string_view choices) {
    while (take(choices)) {
    }
  }

  /// `word` is in small letters.
  bool take_word(std::string_view word) {
    if (rest_.empty() || (rest_[0] | 0x20) != word[0]) return false;
    if (!equals_ignoring_case(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  /// Reads up to `most` digits, and fails if there are none.
  bool number(size_t most, int32_t& value) {
    const std::string_view field = rest_.substr(0, most);
    size_t count = 0;
    int32_t sum = 0;
    for (; count < field.size() && is_decimal_digit(field[count]); ++count) sum = (sum * 10) + (field[count] - '0');
    value = sum;
    rest_.remove_prefix(count);
    return count != 0;
  }

  /// The position from 1 of a name that is written in full or as three letters, or else 0.
  int32_t name(std::span<const std::string_view> names) {
    for (size_t i = 0; i < names.size(); ++i) {
      if (take_word(names[i]) || take_word(names[i].substr(0, 3))) return static_cast<int32_t>(i + 1);
    }
    return 0;
  }

  bool month() { return number(2, time_->date.month) || (time_->date.month = name(month_names)) != 0; }

  bool year_first() {
    const size_t count = digits();
    CivilDate& date = time_->date;
    compact_ = count == 8;
    if (count == 8 || count == 14) return number(4, date.year) && number(2, date.month) && number(2, date.day);
    if (count != 4 && (count != 6 || rest_.size() != 6)) return false;
    number(4, date.year);
    const bool may_end = form_ != TimeInput::basic;
    if (rest_.empty()) return may_end;
    if ((count == 4 && !take("-/. ")) || !month()) return false;
    return rest_.empty() ? may_end : take("-/. ") && number(2, date.day);
  }

  bool year_last() {
    CivilDate& date = time_->date;
    if (digits() == 0 && name(day_names) != 0) skip(", ");
    const bool day_first = number(2, date.day);
    if (day_first && !take("-/. ")) return false;
    const bool numeric = digits() != 0;
    if (!month() || !take("-/. ")) return false;
    if (!day_first && (digits() > 2 || !number(2, date.day))) return false;
    skip(", ");
    if (numeric) {
      ambiguous_ = form_ == TimeInput::best_effort && date.day <= 12 && date.month <= 12 && date.day != date.month;
      if (date.month > 12 || (form_ == TimeInput::best_effort_us && date.day <= 12)) std::swap(date.day, date.month);
    }
    // Next to a month's name, two digits can only be the year.
    if (!numeric && digits() == 2 && rest_.find(':') != 2 && number(2, date.year)) {
      date.year += date.year < 70 ? 2000 : 1900;
      return true;
    }
    return digits() == 4 && number(4, date.year);
  }

  bool clock() {
    if (digits() == 6) {
      number(2, time_->hour);
      number(2, time_->minute);
      number(2, time_->second);
    } else {
      number(2, time_->hour);
      if (take(":") && !number(2, time_->minute)) return false;
      if (take(":") && !number(2, time_->second)) return false;
    }
    if (take(".,") && !take_fraction(rest_, time_->nanosecond)) return false;
    skip(" ");
    if (take_word("pm")) {
      if (time_->hour < 12) time_->hour += 12;
    } else if (take_word("am") && time_->hour == 12) {
      time_->hour = 0;
    }
    skip(" ");
    return true;
  }

  bool zone() {
    if (take("Zz") || take_word("utc") || take_word("gmt")) time_->offset = 0;
    const bool west = rest_.starts_with('-');
    if (!take("+-")) return true;
    int32_t hours = 0;
    int32_t minutes = 0;
    if (!number(digits() == 3 ? 1 : 2, hours)) return false;
    if ((take(":") || digits() != 0) && !number(2, minutes)) return false;
    time_->offset = ((hours * 3600) + (minutes * 60)) * (west ? -1 : 1);
    return hours < 24 && minutes < 60;
  }

  std::string_view rest_;
  TimeInput form_;
  WrittenTime* time_;
  bool ambiguous_ = false;
  bool compact_ = false;  ///< The date is eight digits.
};

}  // namespace

bool read_usual_time(std::string_view text, WrittenTime& time) {
  if ((text.size() != 10 && text.size() < 19) || !is_decimal_digit(text[0]) || !is_decimal_digit(text[1]) ||
      !read_three_pairs<'-'>(&text[2], time.date.year, time.date.month, time.date.day)) {
    return false;
  }
  time.date.year += (1000 * (text[0] - '0')) + (100 * (text[1] - '0'));
  if (text.size() == 10) return true;
  if ((text[10] != ' ' && text[10] != 'T') || !read_three_pairs<':'>(&text[11], time.hour, time.minute, time.second))
    return false;
  text.remove_prefix(19);
  if (text.starts_with('.') && !take_fraction(text = text.substr(1), time.nanosecond)) return false;
  if (text == "Z") time.offset = 0;
  return text.empty() || text == "Z";
}

ParseStatus read_written_time(std::string_view text, TimeInput form, bool refuse_ambiguous, WrittenTime& time) {
  if (!read_usual_time(text, time)) {
    time = {};
    TimeReader reader(text, form, time);
    if (!reader.read()) return ParseStatus::malformed;
    if (refuse_ambiguous && reader.ambiguous()) return ParseStatus::ambiguous;
  }
  if (time.exists()) return ParseStatus::ok;
  if (text != "0000-00-00" && text != "0000-00-00 00:00:00") return ParseStatus::malformed;
  time = {.offset = 0};  // MySQL's way to write no date.
  return ParseStatus::ok;
}

}  // namespace stoa
