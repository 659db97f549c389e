#include "stoa/base/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <ranges>
#include <utility>
#include <variant>

#include "base/settings_lists.h"
#include "stoa/base/error.h"
#include "stoa/base/parse_number.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

template <typename T>
using Member = T Settings::*;
using Field =
    std::variant<Member<bool>, Member<uint64_t>, Member<int64_t>, Member<double>, Member<char>, Member<std::string>>;

/// In the order of Field's alternatives.
constexpr std::array<std::string_view, std::variant_size_v<Field>> type_names{"Bool",  "UInt64", "Int64",
                                                                              "Float", "Char",   "String"};

/// In the order of NamedSetting::Kind.
constexpr std::array<std::string_view, 3> kind_names{"Bool", "UInt64", "String"};

/// The values of the settings that take one of a few words.
constexpr std::array<std::array<std::string_view, 4>, 2> choices{{
    {"date_time_input_format", "basic", "best_effort", "best_effort_us"},
    {"date_time_output_format", "simple", "iso", "unix_timestamp"},
}};

struct Definition {
  std::optional<Field> field;
  bool fixed = false;
  std::string default_value;
  std::string_view description;

  /// Of one that is no field.
  NamedSetting::Kind kind = NamedSetting::Kind::text;
};

/// Reads "4096", "4K", "4Ki" or "1e9".
std::optional<uint64_t> parse_amount(std::string_view text) {
  if (const auto exact = parse_number<uint64_t>(text)) return exact;
  const bool binary = text.ends_with('i');
  if (binary) text.remove_suffix(1);
  const size_t unit = text.empty() ? std::string::npos : std::string_view("KMGT").find(to_upper(text).back());
  if (unit == std::string::npos && binary) return std::nullopt;
  if (unit != std::string::npos) text.remove_suffix(1);
  const auto number = parse_number<double>(text);
  if (!number) return std::nullopt;
  const double amount = *number * (unit == std::string::npos ? 1 : std::pow(binary ? 1024 : 1000, unit + 1));
  if (amount < 0 || amount >= 0x1p64 || amount != std::floor(amount)) return std::nullopt;
  return static_cast<uint64_t>(amount);
}

template <typename T>
std::optional<T> parse(std::string_view text) {
  if constexpr (std::is_same_v<T, std::string>) {
    return std::string(text);
  } else if constexpr (std::is_same_v<T, char>) {
    return text.size() == 1 ? std::optional(text[0]) : std::nullopt;
  } else if constexpr (std::is_same_v<T, bool>) {
    if (text == "1" || equals_ignoring_case(text, "true")) return true;
    if (text == "0" || equals_ignoring_case(text, "false")) return false;
    return std::nullopt;
  } else if constexpr (std::is_same_v<T, uint64_t>) {
    return parse_amount(text);
  } else {
    const auto number = parse_number<T>(text);
    return number && std::isfinite(*number) ? number : std::nullopt;
  }
}

std::string text_of(const Settings& settings, const Field& field) {
  if (const auto* flag = std::get_if<Member<bool>>(&field)) return settings.**flag ? "1" : "0";
  return std::visit([&](auto member) { return fmt::to_string(settings.*member); }, field);
}

using Definitions = std::map<std::string_view, Definition>;

void add_list(Definitions& all, std::string_view list, bool fixed, std::string_view description) {
  constexpr std::string_view blanks = " \n";
  for (size_t start = list.find_first_not_of(blanks); start != std::string::npos;) {
    const size_t end = list.find_first_of(blanks, start);
    const std::string_view word = list.substr(start, end - start);
    const size_t equals = word.find('=');
    all.try_emplace(word.substr(0, equals),
                    Definition{std::nullopt, fixed, std::string(word.substr(equals + 1)), description});
    start = list.find_first_not_of(blanks, end);
  }
}

const Definitions& definitions() {
  static const Definitions known = [] {
    Definitions all{
#define STOA_DEFINITION(type, name, initial, text) {#name, {.field = &Settings::name, .description = (text)}},
        STOA_SETTINGS(STOA_DEFINITION)
#undef STOA_DEFINITION
    };
    const Settings defaults;
    for (auto& [name, definition] : all) {
      if (definition.field) definition.default_value = text_of(defaults, *definition.field);
    }
    for (const NamedSetting& setting : named_settings()) {
      all[setting.name] = {.default_value = std::string(setting.default_value),
                           .description = setting.description,
                           .kind = setting.kind};
    }
    add_list(all, fixed_settings(), true, "Supported at its default value only.");
    add_list(all, inert_settings(), false, "Accepted for compatibility with ClickHouse; has no effect.");
    return all;
  }();
  return known;
}

const Definition& definition_of(std::string_view name) {
  if (const auto found = definitions().find(name); found != definitions().end()) return found->second;
  std::vector<std::string> names;
  for (const auto& [known, definition] : definitions()) names.emplace_back(known);
  throw Error(ErrorCode::unknown_setting, "Unknown setting {}", quoted_text(name)).with_hint(suggestion(name, names));
}

bool same_value(std::string_view a, std::string_view b) {
  return equals_ignoring_case(a, b) || (parse<bool>(a) && parse<bool>(a) == parse<bool>(b)) ||
         (parse<double>(a) && parse<double>(a) == parse<double>(b));
}

void check_choice(std::string_view name, std::string_view text) {
  for (const auto& choice : choices) {
    const auto words = std::span(choice).subspan(1);
    if (choice[0] == name && std::ranges::find(words, text) == words.end()) {
      throw Error(ErrorCode::bad_arguments, "Setting {} is one of {}, not {}", name, fmt::join(words, ", "),
                  quoted_text(text));
    }
  }
}

template <typename T>
T parsed(std::string_view name, std::string_view text) {
  if (std::optional<T> value = parse<T>(text)) return std::move(*value);
  throw Error(std::is_same_v<T, bool> ? ErrorCode::cannot_parse_bool : ErrorCode::cannot_parse_input_assertion_failed,
              "Setting {} takes a value of type {}, not {}", name, type_names[Field(Member<T>()).index()],
              quoted_text(text));
}

/// As system.settings shows it.
std::string normalized(NamedSetting::Kind kind, std::string_view name, std::string_view text) {
  if (kind == NamedSetting::Kind::flag) return parsed<bool>(name, text) ? "1" : "0";
  return kind == NamedSetting::Kind::number ? std::to_string(parsed<uint64_t>(name, text)) : std::string(text);
}

void check_constraint(const SettingConstraint& constraint, std::string_view before, std::string_view text) {
  if (same_value(before, text)) return;
  const auto refuse = [&](const std::string& rule) {
    throw Error(ErrorCode::setting_constraint_violation, "Setting {} {}", constraint.name, rule);
  };
  if (constraint.is_constant) refuse("should not be changed");
  if (!constraint.least && !constraint.most) return;
  const std::optional<uint64_t> amount = parse_amount(text);
  const std::optional<double> number = amount ? static_cast<double>(*amount) : parse<double>(text);
  if (!number) return refuse("takes a number");
  if (constraint.least && *number < *constraint.least)
    refuse(fmt::format("shouldn't be less than {}", *constraint.least));
  // To a limit, 0 is more than any number.
  const bool lifts_limit = *number <= 0 && constraint.name.starts_with("max_");
  if (constraint.most && (*number > *constraint.most || lifts_limit)) {
    refuse(fmt::format("shouldn't be {}greater than {}", lifts_limit ? "0 or " : "", *constraint.most));
  }
}

void assign(Settings& settings, const Field& field, std::string_view name, std::string_view text) {
  check_choice(name, text);
  if (name == "max_threads" && text.starts_with("auto")) text = "0";
  if (name == "max_insert_block_size") {
    if (parse_amount(text) == 0) throw Error(ErrorCode::bad_arguments, "Setting {} must be greater than 0", name);
  }
  std::visit([&]<typename T>(Member<T> member) { settings.*member = parsed<T>(name, text); }, field);
}

/// Some settings take one or more of a few words, with commas between.
void check_choices(std::string_view name, std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> choices = {{
      {"join_algorithm",
       ",default,auto,hash,partial_merge,prefer_partial_merge,parallel_hash,direct,full_sorting_merge,grace_hash,"},
      {"join_default_strictness", ",all,any,"},
      {"log_queries_min_type", ",query_start,query_finish,exception_before_start,exception_while_processing,"},
      {"result_overflow_mode", ",throw,break,"},
      {"union_default_mode", ",all,distinct,"},
  }};
  const auto* choice = std::ranges::find(choices, name, &std::pair<std::string_view, std::string_view>::first);
  if (choice == choices.end()) return;
  std::string rest = to_lower(text);
  std::erase(rest, ' ');
  for (size_t end = 0; !rest.empty(); rest.erase(0, end + 1)) {
    end = std::min(rest.find(','), rest.size());
    if (choice->second.contains("," + rest.substr(0, end) + ",")) continue;
    throw Error(ErrorCode::bad_arguments, "Setting {} cannot be {}: it takes {}", name, quoted_text(text),
                choice->second.substr(1, choice->second.size() - 2));
  }
}

}  // namespace

void Settings::set(std::string_view name, std::string_view text) {
  const Definition& definition = definition_of(name);
  check_choices(name, text);
  if (const SettingConstraint* rule = constraint(name)) check_constraint(*rule, describe(name).value, text);
  if (definition.field) {
    assign(*this, *definition.field, name, text);
  } else if (definition.fixed && !same_value(text, definition.default_value)) {
    throw Error(ErrorCode::not_implemented, "Setting {} = {} is not supported: it can only be {}", name,
                quoted_text(text), quoted_text(definition.default_value));
  }
  SettingChange change{std::string(name), normalized(definition.kind, name, text)};
  std::erase_if(changes_, [&](const SettingChange& earlier) { return earlier.name == change.name; });
  changes_.push_back(std::move(change));
}

void Settings::apply(std::span<const SettingChange> changes) {
  if (changes.empty()) return;
  Settings next = *this;
  for (const auto& [name, value] : changes) {
    next.set(name, value);
    const SettingConstraint* rule = constraint(name);
    const bool locked = (readonly == 1 && (rule == nullptr || !rule->is_changeable_in_readonly)) ||
                        (readonly != 0 && name == "readonly") || (name == "allow_ddl" && !flag(name));
    if (locked && !same_value(next.describe(name).value, describe(name).value)) {
      throw Error(ErrorCode::readonly, "Cannot modify {} setting in readonly mode", quoted_text(name));
    }
  }
  *this = std::move(next);
}

void Settings::reset(std::string_view name) {
  set(name, definition_of(name).default_value);
  changes_.pop_back();
}

std::string_view Settings::text(std::string_view name) const {
  const auto change = std::ranges::find(changes_, name, &SettingChange::name);
  return change == changes_.end() ? definition_of(name).default_value : change->value;
}

bool Settings::flag(std::string_view name) const { return parsed<bool>(name, text(name)); }

uint64_t Settings::number(std::string_view name) const { return parsed<uint64_t>(name, text(name)); }

void Settings::constrain(std::vector<SettingConstraint> constraints) {
  constraints_ =
      constraints.empty() ? nullptr : std::make_shared<const std::vector<SettingConstraint>>(std::move(constraints));
}

const SettingConstraint* Settings::constraint(std::string_view name) const {
  if (!constraints_) return nullptr;
  const auto found = std::ranges::find(*constraints_, name, &SettingConstraint::name);
  return found == constraints_->end() ? nullptr : &*found;
}

SettingDescription Settings::describe(std::string_view name) const {
  const Definition& definition = definition_of(name);
  const auto change = std::ranges::find(changes_, name, &SettingChange::name);
  SettingDescription row{.name = std::string(name),
                         .value = change == changes_.end() ? definition.default_value : change->value,
                         .changed = change != changes_.end(),
                         .description = definition.description,
                         .type = kind_names[std::to_underlying(definition.kind)],
                         .default_value = definition.default_value};
  if (definition.field) {
    row.value = text_of(*this, *definition.field);
    row.type = name == "max_threads" ? "MaxThreads" : type_names[definition.field->index()];
  }
  return row;
}

std::vector<SettingDescription> Settings::describe_all() const {
  std::vector<SettingDescription> rows;
  rows.reserve(definitions().size());
  for (const auto& [name, definition] : definitions()) rows.push_back(describe(name));
  return rows;
}

}  // namespace stoa
