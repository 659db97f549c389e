#include "columns/short_text.h"
#include "functions/aggregate/binding.h"
#include "functions/aggregate/combinators.h"
#include "functions/aggregate/nesting.h"
#include "functions/aggregate/state.h"
#include "stoa/base/bytes.h"
#include "stoa/columns/builder.h"

namespace stoa {
namespace {

/// Records of one size back to back, or strings that each follow their size.
struct Elements {
  Buffer<char> bytes;
  size_t count = 0;

  void add_string(std::string_view text) {
    char* to = bytes.extend(sizeof(size_t) + text.size());
    store(to, text.size());
    put_text(to + sizeof(size_t), text);
  }

  void merge(const Elements& later) {
    bytes.append(later.bytes);
    count += later.count;
  }
};

class GroupArray final : public VersionedAggregate<Boxed<Elements>> {
 public:
  GroupArray(const Type& element, size_t limit, bool is_ordered)
      : VersionedAggregate(Type::array(element)),
        element_(element),
        width_(packed_width(holds_numbers() ? element.bare() : element)),
        limit_(limit),
        is_ordered_(is_ordered) {}

  [[nodiscard]] bool depends_on_order() const override { return is_ordered_; }

  void add_all(char* state, Arguments arguments, size_t rows) const override {
    Elements& elements = content_of(state);
    const Vector kept = arguments[0].slice(0, std::min(rows, limit_ - std::min(limit_, elements.count)));
    if (width_ > 0) {
      elements.bytes.append(pack_records(kept, width_));
    } else {
      for (const std::string_view text : pack_values(element_, kept).values<std::string_view>())
        elements.add_string(text);
    }
    elements.count += kept.size();
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    const auto add_rows = [&](const auto& add_row) {
      for (size_t row = 0; row < groups.size(); ++row) {
        Elements& elements = content_of(states[groups[row]]);
        if (elements.count >= limit_) continue;
        add_row(elements, row);
        ++elements.count;
      }
    };
    if (width_ > 0) {
      add_rows([width = width_, records = pack_records(arguments[0], width_)](Elements& elements, size_t row) {
        append_text(elements.bytes, {&records[row * width], width});
      });
    } else {
      const Vector packed = pack_values(element_, arguments[0]);
      add_rows([texts = packed.values<std::string_view>()](Elements& elements, size_t row) {
        elements.add_string(texts[row]);
      });
    }
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    Buffer<uint32_t> offsets(1, 0);
    for (size_t i = 0; i < count; ++i) {
      offsets.push_back(array_offset(offsets.back() + std::min(content_of(states[i]).count, limit_)));
    }
    Buffer<char> records;
    StringBuilder strings;
    for (size_t i = 0; i < count; ++i) {
      Buffer<char>& bytes = content_of(states[i]).bytes;
      const size_t size = offsets[i + 1] - offsets[i];
      ByteReader in({bytes.data(), bytes.size()});
      if (width_ == 0) {
        for (size_t k = 0; k < size; ++k) strings.push(in.get_bytes(in.get<size_t>()));
      } else if (count == 1) {
        records = std::move(bytes);
        records.resize(size * width_);
      } else {
        records.reserve(offsets.back() * width_);
        records.append(in.get_bytes(size * width_));
      }
      at(states[i]).release();
    }
    return Vector::array(std::move(offsets), width_ > 0 ? unpack_records(element_, std::move(records), width_)
                                                        : unpack_values(element_, strings.finish()));
  }

 private:
  [[gnu::flatten]] static Elements& content_of(char* state) { return *at(state).operator->(); }

  /// Numbers are stored without their sizes.
  [[nodiscard]] bool holds_numbers() const { return is_number(element_.physical()); }

  void write(Boxed<Elements>& elements, ByteWriter& out) const override {
    const size_t size = std::min(elements->count, limit_);
    out.put_varint(size);
    ByteReader in({elements->bytes.data(), elements->bytes.size()});
    if (holds_numbers()) return out.put_bytes(in.get_bytes(size * width_));
    for (size_t k = 0; k < size; ++k) out.put_string(in.get_bytes(width_ > 0 ? width_ : in.get<size_t>()));
  }

  void read(ByteReader& in, Boxed<Elements>& elements) const override {
    const size_t size = read_count(in);
    const size_t kept = std::min(size, limit_ - std::min(limit_, elements->count));
    if (holds_numbers()) {
      elements->bytes.append(in.get_bytes(size * width_).substr(0, kept * width_));
    } else {
      for (size_t k = 0; k < size; ++k) {
        const std::string_view text = in.get_string();
        if (k >= kept) continue;
        width_ > 0 ? elements->bytes.append(ByteReader(text).get_bytes(width_)) : elements->add_string(text);
      }
    }
    elements->count += kept;
  }

  Type element_;
  size_t width_;  ///< Of each packed element, or 0 if that varies.
  size_t limit_;
  bool is_ordered_;
};

/// Makes a GroupArray whose size limit is the last and optional parameter, at `limit_index`.
AggregatePtr make_group_array(AggregateBinding& binding, size_t limit_index) {
  binding.call.expect_count(1);
  binding.parameters.expect_count(0, limit_index + 1);
  const size_t limit = binding.parameters.size() > limit_index ? size_limit(binding.parameters, limit_index) : SIZE_MAX;
  binding.most_distinct = limit;
  return std::make_shared<GroupArray>(binding.call.type(0), limit, !binding.distinct);
}

AggregatePtr bind_group_array(AggregateBinding& binding) { return make_group_array(binding, 0); }

AggregatePtr bind_group_uniq_array(AggregateBinding& binding) {
  binding.distinct = true;
  return bind_group_array(binding);
}

AggregatePtr bind_group_concat(AggregateBinding& binding) {
  Call& call = binding.call;
  call.expect_count(1, 2);
  std::string separator = binding.parameters.size() > 0 ? binding.parameters.constant_string(0) : "";
  if (call.size() == 2) separator = call.constant_string(1);
  call.arguments() = {call.call("toString", {call.argument(0)})};
  const AggregatePtr texts = make_group_array(binding, 1);
  return with_result(texts,
                     call.call("arrayStringConcat", {result_of(texts), make_constant(separator, TypeId::string)}));
}

AggregatePtr bind_single_value(AggregateBinding& binding) {
  const Call& call = binding.call;
  call.expect_count(1);
  call.expect(0, is_scalar(call.type(0).physical()), "a value that can be Nullable");
  binding.distinct = true;
  binding.most_distinct = 2;
  const AggregatePtr two = std::make_shared<GroupArray>(call.type(0), 2, false);
  const ExpressionPtr one = make_constant(1, TypeId::uint8);
  const ExpressionPtr is_single = call.call("equals", {call.call("length", {result_of(two)}), one});
  return with_result(two, call.call("if", {is_single, call.call("arrayElement", {result_of(two), one}),
                                           make_constant(Value(), call.type(0).with_nullable())}));
}

}  // namespace

void register_group_arrays(AggregateList& list) {
  list.push_back({.name = "groupArray",
                  .aliases = {"array_agg"},
                  .doc = "An array of the values; with a parameter, of at most so many.",
                  .example = {.sql = "groupArray(3)(number)", .result = "[0,1,2]"},
                  .takes_parameters = true,
                  .bind = bind_group_array});
  list.push_back({.name = "groupUniqArray",
                  .doc = "An array of the different values, in any order; with a parameter, of at most so many.",
                  .example = {.sql = "groupUniqArray(intDiv(number, 10))", .result = "[0]"},
                  .takes_parameters = true,
                  .bind = bind_group_uniq_array});
  list.push_back(
      {.name = "groupConcat",
       .aliases = {"group_concat", "string_agg"},
       .doc = "`groupConcat([separator[, limit]])(x)` or `groupConcat(x, separator)`: the values as one string.",
       .example = {.sql = "groupConcat(',', 2)(number)", .result = "0,1"},
       .takes_parameters = true,
       .bind = bind_group_concat});
  list.push_back({.name = "singleValueOrNull",
                  .doc = "The value, if there is exactly one different value; else NULL.",
                  .example = {.sql = "singleValueOrNull(intDiv(number, 10))", .result = "0"},
                  .bind = bind_single_value});
  list.push_back({.name = "array_concat_agg",
                  .doc = "The arrays joined into one, as by `groupArrayArray`.",
                  .example = {.sql = "array_concat_agg(range(intDiv(number, 8)))", .result = "[0,0]"},
                  .bind = [](AggregateBinding& binding) { return bind_over_arrays("groupArray", binding); }});
}

}  // namespace stoa
