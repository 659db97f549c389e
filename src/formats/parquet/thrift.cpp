#include "formats/parquet/thrift.h"

namespace stoa::parquet {
namespace {

constexpr size_t max_depth = 32;

Wire wire_of(unsigned code) {
  if (code == 0 || code > std::to_underlying(Wire::uuid)) {
    throw Error(ErrorCode::incorrect_data, "{} is not a type of Thrift", code);
  }
  return static_cast<Wire>(code);
}

}  // namespace

void ThriftReader::take(Wire expected) {
  if (const Wire found = std::exchange(next_, Wire::stop); found != expected) {
    throw Error(ErrorCode::incorrect_data, "A field has the Thrift type {} instead of {}", std::to_underlying(found),
                std::to_underlying(expected));
  }
}

void ThriftReader::enter(Wire expected) {
  take(expected);
  if (++depth_ > max_depth) throw Error(ErrorCode::incorrect_data, "Fields are nested more than {} deep", max_depth);
}

bool ThriftReader::boolean() {
  const bool value = next_ == Wire::yes;
  take(value ? Wire::yes : Wire::no);
  return value;
}

int64_t ThriftReader::integer() {
  const Wire wire = next_;
  take(wire >= Wire::byte && wire <= Wire::i64 ? wire : Wire::i32);
  return wire == Wire::byte ? input_->get<int8_t>() : from_zigzag(input_->get_varint());
}

uint64_t ThriftReader::count(std::string_view what, uint64_t most) {
  const int64_t value = integer();
  if (value < 0 || std::cmp_greater(value, most)) {
    throw Error(ErrorCode::incorrect_data, "The {} is {}, and not from 0 to {}", what, value, most);
  }
  return value;
}

std::string_view ThriftReader::binary() {
  take(Wire::binary);
  return input_->get_string();
}

bool ThriftReader::next_field(int64_t& id) {
  const auto header = input_->get<uint8_t>();
  if (header == 0) return false;
  id = header >> 4 != 0 ? id + (header >> 4) : static_cast<int16_t>(from_zigzag(input_->get_varint()));
  next_ = wire_of(header & 15);
  return true;
}

// Unlike a field, an element that is a boolean takes a byte: so each takes at least one, which bounds a list.
void ThriftReader::start_element(unsigned wire) { next_ = std::max(wire_of(wire), Wire::byte); }

void ThriftReader::skip() {
  switch (next_) {
    case Wire::byte:
    case Wire::i16:
    case Wire::i32:
    case Wire::i64:
      return void(integer());
    case Wire::binary:
      return void(binary());
    case Wire::list:
    case Wire::set:
      return elements([] {});
    case Wire::map:
      return skip_map();
    case Wire::structure:
      return fields([](int64_t) {});
    case Wire::real:
    case Wire::uuid:
      return void(input_->get_bytes(std::exchange(next_, Wire::stop) == Wire::real ? 8 : 16));
    default:
      next_ = Wire::stop;
  }
}

void ThriftReader::skip_map() {
  enter(Wire::map);
  uint64_t left = input_->get_varint();
  for (const unsigned wires = left == 0 ? 0 : input_->get<uint8_t>(); left > 0; --left) {
    for (const unsigned wire : {wires >> 4, wires & 15}) {
      start_element(wire);
      skip();
    }
  }
  --depth_;
}

void ThriftWriter::field(int id, Wire wire) {
  const int step = id - std::exchange(last_id_, id);
  STOA_ASSERT(step > 0 && step < 16);
  out_.put<uint8_t>((step << 4) | std::to_underlying(wire));
}

void ThriftWriter::byte(int id, uint8_t value) {
  field(id, Wire::byte);
  out_.put(value);
}

void ThriftWriter::i32(int id, int64_t value) {
  STOA_ASSERT(std::in_range<int32_t>(value));
  field(id, Wire::i32);
  bare_integer(value);
}

void ThriftWriter::i64(int id, int64_t value) {
  field(id, Wire::i64);
  bare_integer(value);
}

void ThriftWriter::binary(int id, std::string_view bytes) {
  field(id, Wire::binary);
  bare_binary(bytes);
}

void ThriftWriter::list(int id, Wire element, size_t size) {
  field(id, Wire::list);
  out_.put<uint8_t>((std::min<size_t>(size, 15) << 4) | std::to_underlying(element));
  if (size >= 15) out_.put_varint(size);
}

void ThriftWriter::bare_integer(int64_t value) {
  out_.put_varint((static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63));
}

}  // namespace stoa::parquet
