#include <algorithm>

#include "stoa/columns/packed_object.h"
#include "stoa/columns/packed_text.h"

namespace stoa {
namespace {

/// Rewrites the text from `begin` on as a string in `style`.
void restyle(size_t begin, TextStyle style, const TextOptions& options, Buffer<char>& out) {
  const std::string text(out.data() + begin, out.end());
  out.resize(begin);
  write_string(text, style, options, out);
}

/// CSV would spread a tuple over several fields, and a column has only one.
bool is_one_field(const Type& type, TextStyle style) { return style != TextStyle::csv || type.id() != TypeId::tuple; }

}  // namespace

PackedWriter::PackedWriter(const Type& type, const Vector& values, TextStyle style, const TextOptions& options)
    : is_json_(type.id() == TypeId::json), values_(values), style_(style), options_(&options) {
  if (is_json_) {
    GroupedEntries entries(type.json_shape(), values);
    groups_ = std::move(entries.groups);
    first_entries_ = std::move(entries.offsets);
  } else {
    groups_ = TypeGroups(values);
  }
  writers_.reserve(groups_.size());
  for (size_t group = 0; group < groups_.size(); ++group) {
    const TextStyle own = is_one_field(groups_.type(group), style) ? style : TextStyle::plain;
    writers_.emplace_back(groups_.type(group), groups_.values(group), is_json_ ? TextStyle::json : own, options);
  }
}

bool PackedWriter::write(size_t row, Buffer<char>& out) const {
  const size_t begin = out.size();
  if (is_json_) {
    write_object(row, out);
    if (style_ != TextStyle::plain && style_ != TextStyle::json) restyle(begin, style_, *options_, out);
    return true;
  }
  const uint32_t group = groups_.places()[row].group;
  if (group == TypeGroups::no_group) return false;
  write_value(row, out);
  if (!is_one_field(groups_.type(group), style_)) restyle(begin, style_, *options_, out);
  return true;
}

void PackedWriter::write_value(size_t index, Buffer<char>& out) const {
  const auto [group, row] = groups_.places()[index];
  writers_.at(group).write(row, out);
}

void PackedWriter::write_object(size_t row, Buffer<char>& out) const {
  const auto write_key = [&](std::string_view key) {
    write_string(key, TextStyle::json, *options_, out);
    out.push_back(':');
  };
  std::string_view open;  // The path of the innermost open object, with a dot after it.
  const auto close_until = [&](std::string_view path) {
    while (!path.starts_with(open)) {
      open.remove_suffix(1);
      open = open.substr(0, open.rfind('.') + 1);
      out.push_back('}');
    }
  };
  out.push_back('{');
  size_t index = first_entries_[row];
  JsonEntry entry;
  for (JsonEntries entries(values_.values<std::string_view>()[row]); entries.next(entry); ++index) {
    close_until(entry.path);
    if (index != first_entries_[row]) out.push_back(',');
    for (size_t dot = 0; (dot = entry.path.find('.', open.size())) != std::string_view::npos;) {
      write_key(entry.path.substr(open.size(), dot - open.size()));
      out.push_back('{');
      open = entry.path.substr(0, dot + 1);
    }
    write_key(entry.path.substr(open.size()));
    write_value(index, out);
  }
  close_until("");
  out.push_back('}');
}

}  // namespace stoa
