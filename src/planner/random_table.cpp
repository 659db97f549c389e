#include "planner/random_table.h"

#include <random>

#include "stoa/columns/builder.h"
#include "stoa/columns/hash.h"

namespace stoa {
namespace {

class RandomValues {
 public:
  RandomValues(const RandomOptions& options, uint64_t batch)
      : options_(options), words_(hash_word(batch, options.seed)) {}

  Vector make(const Type& type, size_t rows) {
    const Vector values = make_bare(type, rows);
    if (!type.nullable()) return values;
    constexpr uint64_t rows_per_null = 16;
    return values.with_nulls(
        numbers<uint8_t>(rows, [&] { return type.id() == TypeId::nothing || words_() % rows_per_null == 0; }));
  }

 private:
  template <typename T, typename Draw>
  static Vector numbers(size_t rows, const Draw& draw) {
    Buffer<T> values(rows);
    for (T& value : values) value = static_cast<T>(draw());
    return Vector(std::move(values));
  }

  UInt128 wide_word() {
    const UInt128 high = words_();
    return (high << 64) | words_();
  }

  uint64_t up_to(uint64_t most) { return std::uniform_int_distribution<uint64_t>(0, most)(words_); }

  /// For a type whose bits are not all values.
  Value restricted(const Type& type) {
    constexpr int64_t days_before_1970 = 25'567;
    constexpr uint64_t date32_days = 146'096;
    if (type.id() == TypeId::boolean) return up_to(1);
    if (type.id() == TypeId::date32) return static_cast<int64_t>(up_to(date32_days)) - days_before_1970;
    if (type.is_enum()) return type.enum_entries()[up_to(type.enum_entries().size() - 1)].value;
    Int128 limit = type.is_decimal() ? 1 : UINT32_MAX;
    for (unsigned i = 0; i < (type.is_decimal() ? type.precision() : type.scale()); ++i) limit *= 10;
    return (type.is_decimal() ? static_cast<Int128>(wide_word()) : static_cast<Int128>(words_())) % limit;
  }

  Vector strings(const Type& type, size_t rows) {
    StringBuilder texts;
    for (size_t row = 0; row < rows; ++row) {
      const size_t size = type.fixed_size() > 0 ? type.fixed_size() : up_to(options_.max_string_bytes);
      std::generate_n(texts.bytes().extend(size), size, [&] { return static_cast<char>(' ' + up_to('~' - ' ')); });
      texts.end_string();
    }
    return texts.finish();
  }

  Vector make_bare(const Type& type, size_t rows) {
    if (type.is_string()) return strings(type, rows);
    if (type.id() == TypeId::tuple) {
      std::vector<Vector> members;
      for (const Type& member : type.children()) members.push_back(make(member, rows));
      return Vector::tuple(std::move(members), rows);
    }
    if (!is_scalar(type.physical())) {
      Buffer<uint32_t> offsets(1, 0);
      for (size_t row = 0; row < rows; ++row) {
        offsets.push_back(array_offset(offsets.back() + up_to(options_.max_array_size)));
      }
      Vector elements = make(type.element(), offsets.back());
      return Vector::array(std::move(offsets), std::move(elements));
    }
    if (type.is_enum() || type.is_decimal() || type.id() == TypeId::boolean || type.id() == TypeId::date32 ||
        type.id() == TypeId::datetime64) {
      VectorBuilder values(type.bare());
      for (size_t row = 0; row < rows; ++row) values.push(restricted(type));
      return values.finish();
    }
    Buffer<char> bytes(rows * byte_width(type.physical()));
    for (char& byte : bytes) byte = static_cast<char>(words_());
    return Vector::from_bytes(type.physical(), std::move(bytes));
  }

  RandomOptions options_;
  std::mt19937_64 words_;
};

class RandomRows final : public BatchSource {
 public:
  RandomRows(Schema schema, const RandomOptions& options, QueryControl& control)
      : schema_(std::move(schema)), options_(options), control_(control) {}

  Morsel next() override {
    // Batches grow, as most queries want few rows and a row may be large.
    constexpr uint64_t first_rows = 16;
    const size_t rows = std::min<uint64_t>(batch_rows, first_rows * ++batches_);
    return [this, rows, number = batches_](const BatchConsumer& consume) {
      RandomValues values(options_, number);
      Batch batch{.rows = rows};
      for (const Field& field : schema_) batch.columns.push_back(values.make(field.type, rows));
      control_.read_rows += rows;
      control_.read_bytes += batch.byte_size();
      consume(std::move(batch));
    };
  }

 private:
  Schema schema_;
  RandomOptions options_;
  QueryControl& control_;
  uint64_t batches_ = 0;
};

}  // namespace

ReadTable random_table(const Schema& schema, const RandomOptions& options) {
  constexpr uint64_t largest = 1 << 30;
  if (std::max(options.max_string_bytes, options.max_array_size) > largest) {
    throw Error(ErrorCode::too_large_array_size, "Random strings and arrays hold at most {} elements", largest);
  }
  const auto open = [=](QueryControl& control) { return std::make_unique<RandomRows>(schema, options, control); };
  return {.schema = schema, .read = {.name = "generateRandom", .open = open}};
}

}  // namespace stoa
