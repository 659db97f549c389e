#include "formats/csv_tuples.h"

namespace stoa {
namespace {

void spread_tuple(const std::string& name, const Type& type, Schema& out) {
  if (!spreads_in_csv(type)) return out.push_back({name, type});
  for (size_t i = 0; i < type.children().size(); ++i) {
    spread_tuple(name + "." + (type.member_names().empty() ? std::to_string(i + 1) : type.member_names()[i]),
                 type.children()[i], out);
  }
}

size_t field_count(const Type& type) {
  if (!spreads_in_csv(type)) return 1;
  size_t count = 0;
  for (const Type& member : type.children()) count += field_count(member);
  return count;
}

Vector gather(const Type& type, const Batch& spread, size_t& next) {
  if (!spreads_in_csv(type)) return spread.columns[next++];
  std::vector<Vector> members;
  for (const Type& member : type.children()) members.push_back(gather(member, spread, next));
  return Vector::tuple(std::move(members), spread.rows);
}

}  // namespace

Schema spread_tuples(const Schema& schema) {
  Schema fields;
  for (const Field& field : schema) spread_tuple(field.name, field.type, fields);
  return fields;
}

std::vector<size_t> spread_positions(const Schema& schema, std::span<const size_t> columns) {
  std::vector<size_t> starts{0};
  for (const Field& field : schema) starts.push_back(starts.back() + field_count(field.type));
  std::vector<size_t> positions;
  for (const size_t column : columns) {
    for (size_t at = starts[column]; at < starts[column + 1]; ++at) positions.push_back(at);
  }
  return positions;
}

Batch gather_tuples(const Schema& schema, std::span<const size_t> tracked, const Batch& spread) {
  Batch batch{.rows = spread.rows};
  size_t next = 0;
  for (const Field& field : schema) batch.columns.push_back(gather(field.type, spread, next));
  for (const size_t column : tracked) {
    Buffer<uint8_t> all_omitted(spread.rows, 1);
    for (size_t left = field_count(schema[column].type); left > 0; --left) {
      std::ranges::transform(all_omitted, spread.columns[next++].values<uint8_t>(), all_omitted.begin(),
                             std::bit_and());
    }
    batch.columns.emplace_back(std::move(all_omitted));
  }
  return batch;
}

}  // namespace stoa
