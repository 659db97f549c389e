#pragma once

#include <cstdint>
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

/// The settings of a session or a statement: a value, cheap to copy.
///
/// A name that ClickHouse knows is one of three kinds. An honoured setting is a field, declared in settings_table.h.
/// One that only tunes ClickHouse's internals takes any value and has no effect. One that would change results in a
/// way that Stoa lacks takes only its default value.
class Settings {
 public:
#define STOA_FIELD(type, name, initial, description) type name = initial;
  STOA_SETTINGS(STOA_FIELD)
#undef STOA_FIELD

  /// Throws if the name is unknown or the text is no value of the setting. Does not look at `readonly`.
  void set(std::string_view name, std::string_view text);

  /// Makes all of a user's changes or, if one is bad or forbidden by `readonly` as it was before them, none.
  void apply(std::span<const SettingChange> changes);

  /// Gives the setting its default value again.
  void reset(std::string_view name);

  /// The setting's current value and all else that is known of it. Throws if the name is unknown.
  [[nodiscard]] SettingDescription describe(std::string_view name) const;

  /// Every setting of all three kinds, ordered by name.
  [[nodiscard]] std::vector<SettingDescription> describe_all() const;

 private:
  std::vector<SettingChange> changes_;  // What `set` was given, one entry for each name.
};

}  // namespace stoa
