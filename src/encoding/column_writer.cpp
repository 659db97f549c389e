#include "stoa/encoding/column_writer.h"

#include "encoding/block_list.h"
#include "encoding/column_format.h"
#include "encoding/json_streams.h"
#include "encoding/number_block.h"
#include "encoding/number_scheme.h"
#include "encoding/stored_dictionary.h"
#include "encoding/text_codec.h"
#include "stoa/columns/dictionary.h"

namespace stoa {
namespace {

template <typename T>
std::span<const T> block_of(std::span<const T> values, size_t index) {
  return values.subspan(index * block_values, std::min(block_values, values.size() - (index * block_values)));
}

/// Under a NULL mark the value before is stored again, which costs next to nothing.
template <typename T>
void write_numbers(std::span<const T> values, const uint8_t* nulls, Effort effort, std::string& out) {
  write_block_list(count_blocks(values.size()), out, [&](size_t index, std::string& to) {
    std::span<const T> block = block_of(values, index);
    Scratch<T> filled;
    if (nulls != nullptr) {
      const uint8_t* marks = nulls + (index * block_values);
      T last = block[(std::find(marks, marks + block.size(), 0) - marks) % block.size()];
      for (size_t i = 0; i < block.size(); ++i) filled[i] = last = marks[i] != 0 ? last : block[i];
      block = {filled.data(), block.size()};
    }
    encode_block(block, effort, to);
  });
}

void write_plain_strings(std::span<const std::string_view> strings, const EncodingOptions& options, std::string& out) {
  const size_t blocks = count_blocks(strings.size());
  size_t total_bytes = 0;
  for (const std::string_view text : strings) total_bytes += text.size();
  const auto join_block = [&](size_t index, std::string& bytes) {
    bytes.clear();
    for (size_t row = index * block_values; const std::string_view text : block_of(strings, index)) {
      prefetch_later_string(strings, row++);
      bytes += text;
    }
  };
  std::vector<std::string> sample(options.effort == Effort::full ? sample_size(blocks, total_bytes) : 0);
  for (size_t i = 0; i < sample.size(); ++i) join_block(i * blocks / sample.size(), sample[i]);
  const TextEncoder text(strings, sample, total_bytes, TextEncoder::Pieces::large, options);

  text.write_header(out);
  const auto write_block = [&, bytes = std::string()](size_t index, std::string& to) mutable {
    const std::span<const std::string_view> block = block_of(strings, index);
    Scratch<uint32_t> sizes;
    std::ranges::transform(block, sizes.begin(), [](std::string_view s) { return static_cast<uint32_t>(s.size()); });
    encode_block<uint32_t>({sizes.data(), block.size()}, Effort::light, to);
    join_block(index, bytes);
    text.encode(bytes, to);
  };
  write_block_list(blocks, out, write_block, options.workers, 2);
}

void write_strings(const Vector& strings, const EncodingOptions& options, std::string& out) {
  ByteWriter(out).put(strings.is_coded() ? StringForm::dictionary : StringForm::plain);
  if (!strings.is_coded()) {
    write_plain_strings(strings.values<std::string_view>(), options, out);
    return;
  }
  STOA_ASSERT(strings.dictionary().sorted());
  const Vector entries = strings.dictionary().slice(0, strings.dictionary().size());
  write_section(out, [&] { write_dictionary(entries.values<std::string_view>(), options, out); });
  write_numbers(strings.codes(), strings.nulls(), options.effort, out);
}

}  // namespace

void write_column(const Type& type, const Vector& values, const EncodingOptions& options, std::string& out) {
  const Vector column = type.is_bytes() && values.is_coded() ? values : values.flatten();
  const uint8_t* nulls = column.nulls();
  if (nulls != nullptr && std::memchr(nulls, 1, column.size()) == nullptr) nulls = nullptr;
  STOA_ASSERT(column.physical() == type.physical() && (nulls == nullptr || type.nullable()));
  if (type.nullable()) {
    write_section(out,
                  [&] { write_numbers<uint8_t>({nulls, nulls ? column.size() : 0}, nullptr, options.effort, out); });
  }

  if (type.id() == TypeId::json) {
    write_json(type.json_shape(), column, options, out);
  } else if (type.is_bytes()) {
    write_strings(column, options, out);
  } else if (type.physical() == Physical::array) {
    ByteWriter(out).put_varint(column.elements().size());
    write_section(out, [&] { write_numbers(column.offsets(), nullptr, options.effort, out); });
    write_column(type.element(), column.elements(), options, out);
  } else if (type.physical() == Physical::tuple) {
    for (size_t i = 0; i < type.children().size(); ++i) {
      write_section(out, [&] { write_column(type.children()[i], column.children()[i], options, out); });
    }
  } else {
    visit_encoded(type.physical(),
                  [&]<typename T>() { write_numbers(column.values<T>(), nulls, options.effort, out); });
  }
}

}  // namespace stoa
