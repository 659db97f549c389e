#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "stoa/access/privileges.h"

namespace stoa {

/// Nothing for the whole server; else a database, perhaps a table of it, and perhaps a column of that.
using GrantPath = std::vector<std::string>;

[[nodiscard]] inline GrantLevel level_of(const GrantPath& path) { return static_cast<GrantLevel>(path.size()); }

/// Privileges on the server, its databases, their tables and their columns. What holds on a thing holds on all in it,
/// but for what was revoked there.
class Rights {
 public:
  void grant(const GrantPath& path, const Privileges& privileges) { change(path, privileges, true); }
  void revoke(const GrantPath& path, const Privileges& privileges) { change(path, privileges, false); }

  /// Adds all that `other` has.
  void unite(const Rights& other);

  /// Those that hold on the thing and on everything in it.
  [[nodiscard]] Privileges throughout(const GrantPath& path) const;

  /// Those that hold on the thing or on anything in it.
  [[nodiscard]] Privileges anywhere(const GrantPath& path) const;

  /// Those that hold on the thing itself, and so on all in it that has nothing of its own.
  [[nodiscard]] Privileges on(const GrantPath& path) const;

  /// Adds `path`, which is that of this thing, and those of the things in it that have something of their own.
  void add_paths(const GrantPath& path, std::set<GrantPath>& paths) const;

  bool operator==(const Rights&) const = default;

 private:
  void change(std::span<const std::string> path, const Privileges& privileges, bool grants);
  void drop_idle_parts();

  /// Null if nothing at or below `path` differs from what `inherited` is set to.
  [[nodiscard]] const Rights* find(const GrantPath& path, Privileges& inherited) const;

  Privileges own_;

  /// Only those whose privileges differ somewhere from `own_`.
  std::map<std::string, Rights> parts_;
};

}  // namespace stoa
