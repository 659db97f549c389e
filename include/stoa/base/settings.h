#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stoa/base/settings_table.h"

namespace stoa {

struct SettingChange {
  std::string name;
  std::string value;  ///< Plain text: a string has no quotes around it.
};

/// One row of system.settings.
struct SettingDescription {
  std::string name;
  std::string value;
  bool changed = false;
  std::string_view description;
  std::string_view type;
  std::string default_value;
};

/// What a user may make of a setting.
struct SettingConstraint {
  std::string name;
  std::optional<double> least;
  std::optional<double> most;
  bool is_constant = false;
  bool is_changeable_in_readonly = false;
};

/// The settings of a session or a statement: a value, cheap to copy.
///
/// A name that ClickHouse knows is one of three kinds. An honoured setting is a field, declared in settings_table.h, or
/// is listed in settings_by_name.cpp. One that only tunes ClickHouse's internals takes any value and has no effect. One
/// that would change results in a way that Stoa lacks takes only its default value.
class Settings {
 public:
#define STOA_FIELD(type, name, initial, description) type name = initial;
  STOA_SETTINGS(STOA_FIELD)
#undef STOA_FIELD

  /// Throws if the name is unknown, or the text is no value of the setting or breaks a constraint. Does not look at
  /// `readonly`.
  void set(std::string_view name, std::string_view text);

  /// Makes all of a user's changes or, if one is bad or forbidden by `readonly` as it was before them, none.
  void apply(std::span<const SettingChange> changes);

  /// Gives the setting its default value again.
  void reset(std::string_view name);

  // The value of a setting that is no field.
  [[nodiscard]] std::string_view text(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const;
  [[nodiscard]] uint64_t number(std::string_view name) const;

  /// They hold for all later changes, in copies too.
  void constrain(std::vector<SettingConstraint> constraints);

  /// Null if the setting has none.
  [[nodiscard]] const SettingConstraint* constraint(std::string_view name) const;

  /// What `set` was given, one entry for each name.
  [[nodiscard]] std::span<const SettingChange> changes() const { return changes_; }

  /// The setting's current value and all else that is known of it. Throws if the name is unknown.
  [[nodiscard]] SettingDescription describe(std::string_view name) const;

  /// Every setting of all three kinds, ordered by name.
  [[nodiscard]] std::vector<SettingDescription> describe_all() const;

 private:
  std::vector<SettingChange> changes_;
  std::shared_ptr<const std::vector<SettingConstraint>> constraints_;
};

}  // namespace stoa
