#include "stoa/formats/native_block.h"

#include "formats/binary.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

constexpr uint64_t zone_in_type_revision = 54337;
constexpr uint64_t serialization_flag_revision = 54454;

constexpr size_t max_columns = 100'000;

/// Numbered fields, ended by 0, that matter only between ClickHouse's servers: no overflow row, and no bucket.
constexpr std::string_view block_info{"\x01\x00\x02\xff\xff\xff\xff\x00", 8};

void skip_block_info(StreamReader& input) {
  while (const uint64_t field = input.get_varint()) {
    if (field > 2) throw Error(ErrorCode::incorrect_data, "A block has the unknown field {}", field);
    std::ignore = input.get_bytes(field == 1 ? sizeof(uint8_t) : sizeof(int32_t));
  }
}

}  // namespace

void write_native_block(const Schema& schema, const Batch& batch, uint64_t revision, const TextOptions& json_text,
                        Buffer<char>& out, NativeForm form) {
  if (revision > 0) out.append(block_info);
  append_varint(schema.size(), out);
  append_varint(batch.rows, out);
  for (size_t i = 0; i < schema.size(); ++i) {
    const auto& [name, type] = schema[i];
    append_string(name, out);
    const bool drops_zone = revision < zone_in_type_revision && type.id() == TypeId::datetime && type == type.bare();
    append_string(drops_zone ? "DateTime" : type.name(), out);
    if (revision >= serialization_flag_revision) out.push_back(0);
    if (batch.rows != 0) write_native_column(type, batch.columns[i], out, json_text, form);
  }
}

NativeBlock NativeBlock::receive(StreamReader& input, uint64_t revision) {
  input.begin("A block", max_native_block_bytes);
  if (revision > 0) skip_block_info(input);
  const size_t columns = input.get_varint();
  NativeBlock block{.rows = input.get_varint()};
  if (columns > max_columns) {
    throw Error(ErrorCode::incorrect_data, "A block has {} columns, but the limit is {}", columns, max_columns);
  }
  append_varint(columns, block.bytes);
  append_varint(block.rows, block.bytes);
  while (block.schema.size() < columns) {
    const std::string name(input.get_string());
    const std::string type(input.get_string());
    append_string(name, block.bytes);
    append_string(type, block.bytes);
    block.starts.push_back(block.bytes.size());
    try {
      block.schema.push_back({name, Type::parse(type)});
      if (revision >= serialization_flag_revision && input.get<uint8_t>() != 0) {
        throw Error(ErrorCode::not_implemented, "Sparse columns are not supported");
      }
      const size_t start = input.message().size();
      skip_native_column(block.schema.back().type, block.rows, input);
      block.bytes.append(input.message().substr(start));
    } catch (const Error& error) {
      throw error.at("Column " + quoted_name(name));
    }
  }
  return block;
}

Batch NativeBlock::decode(const TextOptions& json_text) {
  const auto owner = std::make_shared<const Buffer<char>>(std::move(bytes));
  Batch batch{.rows = rows};
  batch.columns.reserve(schema.size());
  for (size_t i = 0; i < schema.size(); ++i) {
    ByteReader input({owner->data() + starts[i], owner->end()});
    batch.columns.push_back(read_native_column(schema[i].type, rows, input, owner, json_text));
  }
  return batch;
}

}  // namespace stoa
