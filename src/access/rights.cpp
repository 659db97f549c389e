#include "stoa/access/rights.h"

#include <ranges>

namespace stoa {

void Rights::change(std::span<const std::string> path, const Privileges& privileges, bool grants) {
  if (path.empty()) {
    own_ = grants ? own_ | privileges : own_ & ~privileges;
    for (Rights& part : parts_ | std::views::values) part.change({}, privileges, grants);
  } else {
    const auto [part, is_new] = parts_.try_emplace(path.front());
    if (is_new) part->second.own_ = own_;
    part->second.change(path.subspan(1), privileges, grants);
  }
  drop_idle_parts();
}

void Rights::drop_idle_parts() {
  std::erase_if(parts_, [&](const auto& part) { return part.second.own_ == own_ && part.second.parts_.empty(); });
}

void Rights::unite(const Rights& other) {
  for (auto& [name, part] : parts_) {
    if (!other.parts_.contains(name)) part.grant({}, other.own_);
  }
  for (const auto& [name, theirs] : other.parts_) {
    const auto [part, is_new] = parts_.try_emplace(name);
    if (is_new) part->second.own_ = own_;
    part->second.unite(theirs);
  }
  own_ |= other.own_;
  drop_idle_parts();
}

const Rights* Rights::find(const GrantPath& path, Privileges& inherited) const {
  const Rights* rights = this;
  for (const std::string& name : path) {
    inherited = rights->own_;
    const auto part = rights->parts_.find(name);
    if (part == rights->parts_.end()) return nullptr;
    rights = &part->second;
  }
  inherited = rights->own_;
  return rights;
}

Privileges Rights::throughout(const GrantPath& path) const {
  Privileges held;
  if (const Rights* rights = find(path, held)) {
    for (const Rights& part : rights->parts_ | std::views::values) held &= part.throughout({});
  }
  return held;
}

Privileges Rights::anywhere(const GrantPath& path) const {
  Privileges held;
  if (const Rights* rights = find(path, held)) {
    for (const Rights& part : rights->parts_ | std::views::values) held |= part.anywhere({});
  }
  return held;
}

Privileges Rights::on(const GrantPath& path) const {
  Privileges held;
  std::ignore = find(path, held);
  return held;
}

void Rights::add_paths(const GrantPath& path, std::set<GrantPath>& paths) const {
  paths.insert(path);
  for (const auto& [name, part] : parts_) {
    GrantPath longer = path;
    longer.push_back(name);
    part.add_paths(longer, paths);
  }
}

}  // namespace stoa
