#include "formats/field_writer.h"

#include <utf8proc.h>

#include <array>
#include <cctype>
#include <numeric>
#include <ranges>

#include "formats/composite_parts.h"

namespace stoa {
namespace {

/// What stands round the parts of a composite.
struct Brackets {
  std::string_view open, close;
  std::string_view between = ",";
  std::string_view item_open, item_close;
  std::string_view after_key = ":";
};

const Brackets& brackets_of(TypeId id, Spelling spelling) {
  static constexpr std::array<Brackets, 3> literal = {{{"[", "]"}, {"(", ")"}, {"{", "}"}}};
  static constexpr std::array<Brackets, 3> xml = {
      {{"<array>", "</array>", "", "<elem>", "</elem>"},
       {"<tuple>", "</tuple>", "", "<elem>", "</elem>"},
       {"<map>", "</map>", "", "<elem><key>", "</value></elem>", "</key><value>"}}};
  return (spelling == Spelling::xml ? xml : literal)[static_cast<size_t>(id) - static_cast<size_t>(TypeId::array)];
}

bool is_pretty(Spelling spelling) { return spelling == Spelling::pretty || spelling == Spelling::pretty_member; }

bool holds_named_tuple(const Type& type) {
  return !type.member_names().empty() || std::ranges::any_of(parts_of(type), holds_named_tuple);
}

/// The style of TextWriter that spells a value, unless its plain text has to be escaped here.
std::optional<TextStyle> style_of(Spelling spelling, const Type& type) {
  const bool is_text = type.is_string() || type.is_enum();
  switch (spelling) {
    case Spelling::escaped:
      return TextStyle::escaped;
    case Spelling::quoted:
    case Spelling::pretty_member:
      return TextStyle::quoted;
    case Spelling::csv:
      return TextStyle::csv;
    case Spelling::json:
      return TextStyle::json;
    case Spelling::raw:
    case Spelling::pretty:
      return TextStyle::plain;
    case Spelling::doubled_quotes:
      return is_text ? std::nullopt : std::optional(TextStyle::quoted);
    case Spelling::markdown:
      return is_text ? std::nullopt : std::optional(TextStyle::escaped);
    default:
      return std::nullopt;
  }
}

void append_escaped(std::string_view text, Spelling spelling, const TextOptions& options, Buffer<char>& out) {
  if (spelling == Spelling::json_string) return write_string(text, TextStyle::json, options, out);
  if (spelling == Spelling::doubled_quotes) out.push_back('\'');
  for (const char c : text) {
    if (spelling == Spelling::xml && (c == '<' || c == '&')) {
      out.append(std::string_view(c == '<' ? "&lt;" : "&amp;"));
      continue;
    }
    if (spelling == Spelling::markdown && std::ispunct(static_cast<unsigned char>(c)) != 0) out.push_back('\\');
    if (spelling == Spelling::doubled_quotes && c == '\'') out.push_back(c);
    out.push_back(c);
  }
  if (spelling == Spelling::doubled_quotes) out.push_back('\'');
}

}  // namespace

FieldWriter::FieldWriter(const Type& type, const Vector& values, Spelling spelling, const TextOptions& options,
                         Indent indent)
    : type_(&type), options_(&options), spelling_(spelling), indent_(indent) {
  if (is_pretty(spelling) && !type.member_names().empty()) {
    spelling_ = Spelling::json;
    indent_ = {.step = " ", .margin = " "};
  }
  const bool by_children = spelling_ == Spelling::xml || spelling_ == Spelling::doubled_quotes ||
                           (is_pretty(spelling_) && holds_named_tuple(type));
  if (by_children && !is_scalar(type.physical())) {
    values_ = values.flatten_deep();
    const Vector& parent = type.id() == TypeId::map ? values_.elements() : values_;
    for (const auto& [child, rows] : std::views::zip(parts_of(type), parent.children())) {
      children_.emplace_back(child, rows, is_pretty(spelling_) ? Spelling::pretty_member : spelling_, options);
    }
    return;
  }
  const std::optional<TextStyle> style = style_of(spelling_, type);
  text_.emplace(type, values, style.value_or(TextStyle::plain), options);
  is_direct_ = style && (spelling_ != Spelling::json || indent_.step.empty());
  if (!style) values_ = values;
}

void FieldWriter::write_composed(size_t row, Buffer<char>& out) {
  if (!text_) return write_children(row, out);
  if (spelling_ == Spelling::json) return write_indented_json(*type_, *text_, row, indent_, out);
  if (spelling_ != Spelling::json_string && values_.is_null(row)) {
    return out.append(spelling_ == Spelling::doubled_quotes ? std::string_view("NULL") : options_->null_text);
  }
  plain_.clear();
  text_->write(row, plain_);
  append_escaped({plain_.data(), plain_.size()}, spelling_, *options_, out);
}

void FieldWriter::write_children(size_t row, Buffer<char>& out) {
  const Brackets& brackets = brackets_of(type_->id(), spelling_);
  const bool is_tuple = type_->id() == TypeId::tuple;
  const size_t first = is_tuple ? 0 : values_.offsets()[row];
  out.append(brackets.open);
  for (size_t i = first; i < (is_tuple ? children_.size() : values_.offsets()[row + 1]); ++i) {
    if (i != first) out.append(brackets.between);
    out.append(brackets.item_open);
    is_tuple ? children_[i].write(row, out) : children_[0].write(i, out);
    if (type_->id() == TypeId::map) {
      out.append(brackets.after_key);
      children_[1].write(i, out);
    }
    out.append(brackets.item_close);
  }
  out.append(brackets.close);
}

std::string spelled(std::string_view text, Spelling spelling, const TextOptions& options) {
  Buffer<char> out;
  const std::optional<TextStyle> style = style_of(spelling, TypeId::string);
  style ? write_string(text, *style, options, out) : append_escaped(text, spelling, options, out);
  return {out.begin(), out.end()};
}

void make_valid_utf8(Buffer<char>& text) {
  if (std::accumulate(text.begin(), text.end(), 0, std::bit_or()) >= 0) return;
  Buffer<char> valid;
  valid.reserve(text.size());
  bool replaced = false;
  for (const char* at = text.begin(); at != text.end();) {
    int32_t code = 0;
    const auto length = *at >= 0 ? 1 : utf8proc_iterate(reinterpret_cast<const uint8_t*>(at), text.end() - at, &code);
    if (length > 0) valid.append({at, at + length});
    if (length <= 0 && !replaced) valid.append(std::string_view("\uFFFD"));
    replaced = length <= 0;
    at += replaced ? 1 : length;
  }
  text = std::move(valid);
}

}  // namespace stoa
