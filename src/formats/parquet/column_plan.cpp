#include "formats/parquet/column_plan.h"

#include "formats/parquet/values.h"
#include "stoa/base/text.h"
#include "stoa/columns/builder.h"
#include "stoa/columns/packed.h"
#include "stoa/columns/selection.h"

namespace stoa::parquet {
namespace {

const Node* find_member(std::span<const Node> fields, std::string_view name) {
  auto found = std::ranges::find_if(fields, [&](const Node& field) { return field.element.name == name; });
  if (found == fields.end()) {
    found =
        std::ranges::find_if(fields, [&](const Node& field) { return equals_ignoring_case(field.element.name, name); });
  }
  return found == fields.end() ? nullptr : &*found;
}

std::optional<Node> find_inside(const Node& node, std::string_view name) {
  if (node.kind == Node::Kind::leaf) return std::nullopt;
  if (node.kind == Node::Kind::tuple) {
    const Node* member = find_member(node.children, name);
    return member != nullptr ? *member : find_nested(node.children, name);
  }
  const std::optional<Node> element = find_inside(node.children[0], name);
  if (!element) return std::nullopt;
  return Node{.kind = Node::Kind::array, .element = node.element, .levels = node.levels, .children = {*element}};
}

/// The offsets of the lists at `list`, from the levels of any leaf in them.
Buffer<uint32_t> offsets_of(Levels list, const LeafRows& leaf) {
  const Levels element = list.in_list();
  Buffer<uint32_t> offsets(array_offset(leaf.definitions.size()) + size_t{1});
  size_t lists = 0;
  uint32_t elements = 0;
  for (size_t i = 0; i < leaf.definitions.size(); ++i) {
    offsets[lists] = elements;
    lists += static_cast<size_t>(leaf.repetitions[i] <= list.repetition && leaf.definitions[i] >= list.slot);
    elements += static_cast<uint32_t>(leaf.repetitions[i] <= element.repetition && leaf.definitions[i] >= element.slot);
  }
  offsets[lists] = elements;
  offsets.resize(lists + 1);
  return offsets;
}

Error levels_disagree() { return {ErrorCode::incorrect_data, "The levels of its values contradict each other"}; }

/// Whether the values of one type are those of the other as they lie in memory.
bool same_values(const Type& a, const Type& b) {
  return a.bare() == b.bare() || (a.id() == TypeId::datetime64 && b.id() == a.id() && a.scale() == b.scale());
}

/// Whether the format orders the values as Stoa does. The bounds of floats leave NaN out.
bool has_usable_bounds(const Element& leaf, const Type& type, const Statistics& statistics) {
  if (!statistics.min || !statistics.max) return false;
  if (leaf.storage == Storage::int32 || leaf.storage == Storage::int64) {
    return !statistics.legacy || leaf.annotation.is_signed;
  }
  const Meaning meaning = leaf.annotation.meaning;
  const bool is_text = meaning == Meaning::string || meaning == Meaning::enumeration || meaning == Meaning::none;
  return !statistics.legacy && (type.is_decimal() || type.id() == TypeId::boolean || (type.is_string() && is_text));
}

bool overlaps(const ValueRange& range, const Value& min, const Value& max) {
  const bool is_below = !range.high.is_null() && (range.high_included ? range.high < min : !(min < range.high));
  const bool is_above = !range.low.is_null() && (range.low_included ? max < range.low : !(range.low < max));
  return !is_below && !is_above;
}

}  // namespace

std::optional<Node> find_nested(std::span<const Node> fields, std::string_view name) {
  for (size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
    const Node* outer = find_member(fields, name.substr(0, dot));
    if (auto found = outer != nullptr ? find_inside(*outer, name.substr(dot + 1)) : std::nullopt) return found;
  }
  return std::nullopt;
}

ColumnPlan::ColumnPlan(const Node& column, const Type& type, const InputOptions& options)
    : options_(&options), root_(plan(column, type)) {}

ColumnPlan::Step ColumnPlan::plan(const Node& node, const Type& type) {
  Step step{.node = &node, .read_as = type, .type = type, .first_leaf = leaves_.size()};
  if (node.kind == Node::Kind::leaf) {
    step.read_as = decoded_type(node.element, type);
    leaves_.push_back({&node, step.read_as});
    return step;
  }
  const bool is_tuple = node.kind == Node::Kind::tuple;
  if (type.physical() != (is_tuple ? Physical::tuple : Physical::array)) step.read_as = type_of(node);
  if (is_tuple) {
    plan_members(step);
  } else {
    step.children.push_back(plan(node.children[0], step.read_as.element()));
  }
  return step;
}

/// By name or, if no name matches, by position.
void ColumnPlan::plan_members(Step& step) {
  const std::span<const Node> fields = step.node->children;
  const std::span<const Type> types = step.read_as.children();
  const std::span<const std::string> names = step.read_as.member_names();
  const bool by_name = std::ranges::any_of(names, [&](auto& name) { return find_member(fields, name) != nullptr; });
  if (!by_name && (types.size() != fields.size() || types.empty())) {
    throw Error(ErrorCode::type_mismatch, "{} cannot be read as {}", type_of(*step.node).name(), step.read_as.name());
  }
  step.children.reserve(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    const Node* field = by_name ? find_member(fields, names[i]) : &fields[i];
    step.children.push_back(field != nullptr ? plan(*field, types[i]) : Step{.type = types[i]});
  }
}

Vector ColumnPlan::assemble(const Step& step, std::span<const LeafRows> rows) const {
  const LeafRows& leaf = rows[step.first_leaf];
  if (step.node->kind == Node::Kind::leaf) return convert_nullable(leaf.values, step.read_as, step.type);
  if (step.node->kind == Node::Kind::tuple) return convert(assemble_tuple(step, rows), step.read_as, step.type);
  Buffer<uint32_t> offsets = offsets_of(step.node->levels, leaf);
  Vector elements = assemble(step.children[0], rows);
  if (offsets[0] != 0 || offsets.back() != elements.size()) throw levels_disagree();
  return convert(Vector::array(std::move(offsets), std::move(elements)), step.read_as, step.type);
}

Vector ColumnPlan::assemble_tuple(const Step& step, std::span<const LeafRows> rows) const {
  std::vector<Vector> members(step.children.size());
  std::optional<size_t> size;
  for (size_t i = 0; i < members.size(); ++i) {
    if (step.children[i].node == nullptr) continue;
    members[i] = assemble(step.children[i], rows);
    if (size && size != members[i].size()) throw levels_disagree();
    size = members[i].size();
  }
  for (size_t i = 0; i < members.size(); ++i) {
    const Step& member = step.children[i];
    if (member.node == nullptr) members[i] = Vector::constant(member.type, Value::default_of(member.type), *size);
  }
  return Vector::tuple(std::move(members), *size);
}

Vector ColumnPlan::convert(const Vector& values, const Type& from, const Type& to) const {
  if (same_values(from, to)) return values;
  if (!options_->convert) throw Error(ErrorCode::type_mismatch, "It has the type {}, not {}", from.name(), to.name());
  return options_->convert(values, from, to);
}

/// NULL becomes the default of `to`. What lies under it is not converted, as that might fail.
Vector ColumnPlan::convert_nullable(const Vector& values, const Type& from, const Type& to) const {
  if (values.nulls() == nullptr || (to.nullable() && same_values(from, to))) return convert(values, from, to);
  const Selection present = Selection::where(values.null_marks()).inverted();
  if (present.is_all()) return convert(values.without_nulls(), from, to);
  if (!to.nullable() && !is_tagged(to) && !options_->settings.input_format_null_as_default) {
    throw Error(ErrorCode::cannot_insert_null_in_ordinary_column, "NULL is not a value of {}", to.name());
  }
  const Vector filler = Vector::constant(to, Value::default_of(to), 1);
  if (present.count() == 0) return filler.repeat(0, values.size());
  Buffer<uint32_t> places(values.size(), 0);
  uint32_t place = 0;
  for (const uint32_t row : present.rows()) places[row] = ++place;
  return Vector::concat(std::array{filler, convert(values.without_nulls().filter(present), from, to)}).take(places);
}

bool ColumnPlan::may_have(std::span<const ColumnChunk> chunks, std::span<const ValueRange> ranges) const {
  const Node& node = *root_.node;
  if (node.kind != Node::Kind::leaf) return true;
  const Statistics& statistics = chunks[node.chunk].statistics;
  const bool nulls_become_defaults = node.levels.nullable() && !root_.type.nullable() && statistics.nulls != 0;
  if (nulls_become_defaults || !same_values(root_.read_as, root_.type) ||
      !has_usable_bounds(node.element, root_.read_as, statistics)) {
    return true;
  }
  const Value min = decode_bound(node.element, root_.read_as, *statistics.min);
  const Value max = decode_bound(node.element, root_.read_as, *statistics.max);
  if (min.is_null() || max.is_null() || max < min) return true;
  return std::ranges::any_of(ranges, [&](const ValueRange& range) { return overlaps(range, min, max); });
}

}  // namespace stoa::parquet
