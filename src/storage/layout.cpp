#include "stoa/storage/layout.h"

#include <fmt/format.h>

#include <algorithm>

#include "stoa/base/checksum.h"

namespace stoa {

ExpressionPtr PartLayout::column(size_t place) const {
  return make_column(place, columns[place].type, columns[place].name);
}

std::vector<ExpressionPtr> PartLayout::all_columns() const {
  std::vector<ExpressionPtr> all;
  for (size_t place = 0; place < columns.size() && columns[place].origin == ColumnOrigin::stored; ++place)
    all.push_back(column(place));
  return all;
}

size_t PartLayout::place_of(ColumnOrigin origin) const {
  return std::ranges::find(columns, origin, &StoredColumn::origin) - columns.begin();
}

PartLayout PartLayout::with_virtual_columns() const {
  const Type text = Type(TypeId::string).with_low_cardinality();
  PartLayout wider = *this;
  wider.columns.insert(wider.columns.end(),
                       {{.type = text, .name = "_part", .origin = ColumnOrigin::part_name},
                        {.type = text, .name = "_partition_id", .origin = ColumnOrigin::partition_id},
                        {.type = TypeId::uint64, .name = "_part_index", .origin = ColumnOrigin::part_index},
                        {.type = TypeId::uint64, .name = "_part_offset", .origin = ColumnOrigin::part_offset}});
  return wider;
}

std::vector<size_t> used_columns(std::span<const ExpressionPtr> expressions) {
  std::vector<size_t> columns;
  for (const ExpressionPtr& expression : expressions) {
    std::ranges::copy(used_columns(*expression), std::back_inserter(columns));
  }
  std::ranges::sort(columns);
  columns.erase(std::ranges::unique(columns).begin(), columns.end());
  return columns;
}

std::vector<size_t> key_columns(const PartLayout& layout) {
  std::vector<ExpressionPtr> keys = layout.sorting_key;
  std::ranges::copy(layout.partition_key, std::back_inserter(keys));
  return used_columns(keys);
}

bool follows_from(const ExpressionPtr& expression, std::span<const ExpressionPtr> keys) {
  const auto in_key = [&](const ExpressionPtr& node) {
    const auto is_same = [&](const ExpressionPtr& key) { return same_expression(*key, *node); };
    return std::ranges::any_of(keys, is_same) ? make_constant(Value::default_of(node->type), node->type) : nullptr;
  };
  return used_columns(*rewrite(expression, in_key)).empty();
}

uint64_t signature_of(std::string_view kind, std::span<const ExpressionPtr> expressions, const PartLayout& layout) {
  std::string text(kind);
  for (const ExpressionPtr& expression : expressions)
    text += fmt::format(";{} {}", text_by_ids(expression, layout), expression->type.name());
  for (const size_t column : used_columns(expressions)) text += ';' + layout.columns[column].type.name();
  return checksum(text);
}

std::string text_by_ids(const ExpressionPtr& expression, const PartLayout& layout) {
  return to_string(*rewrite(expression, [&](const ExpressionPtr& node) {
    return node->kind == Expression::Kind::column ? make_column(layout.columns[node->column].id, node->type) : nullptr;
  }));
}

bool keys_stay_in_partition(const PartLayout& layout) {
  return std::ranges::all_of(layout.partition_key,
                             [&](const ExpressionPtr& member) { return follows_from(member, layout.sorting_key); });
}

}  // namespace stoa
