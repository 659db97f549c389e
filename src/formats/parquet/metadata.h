#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stoa/base/bytes.h"
#include "stoa/formats/seekable_input.h"

// The parts of a Parquet file's footer and page headers that Stoa uses. A file is row groups, a row group has a chunk
// for each leaf of the schema, and a chunk is pages. Enumerators have the format's numbers.

namespace stoa::parquet {

inline constexpr std::string_view magic = "PAR1";

/// Runs let a few bytes stand for any number of values, and a page is decoded whole.
inline constexpr size_t max_page_values = size_t{1} << 27;
inline constexpr size_t max_page_bytes = INT32_MAX;

/// Of groups within groups. Levels then fit in a byte.
inline constexpr size_t max_nesting = 100;

enum class Storage : uint8_t { boolean, int32, int64, int96, float32, float64, bytes, fixed_bytes };
enum class Repetition : uint8_t { required, optional, repeated };
enum class Codec : uint8_t { none, snappy, gzip, lzo, brotli, hadoop_lz4, zstd, lz4 };
enum class PageKind : uint8_t { data, index, dictionary, data_v2 };

enum class Encoding : uint8_t {
  plain = 0,
  plain_dictionary = 2,
  rle = 3,
  bit_packed = 4,
  delta_integers = 5,
  delta_lengths = 6,
  delta_strings = 7,
  rle_dictionary = 8,
  byte_stream_split = 9,
};

/// The logical type.
enum class Meaning : uint8_t {
  none = 0,
  string = 1,
  map = 2,
  list = 3,
  enumeration = 4,
  decimal = 5,
  date = 6,
  time = 7,
  timestamp = 8,
  integer = 10,
  json = 12,
  uuid = 14,
  float16 = 15,
};

struct Annotation {
  Meaning meaning = Meaning::none;
  uint32_t precision = 0;  ///< The digits of a decimal, or the bits of an integer.
  uint32_t scale = 0;      ///< The digits after the point of a decimal, time or timestamp.
  bool is_signed = true;

  bool operator==(const Annotation&) const = default;
};

/// A node of the schema, which is kept in depth-first order.
struct Element {
  std::string name;
  Repetition repetition = Repetition::required;
  std::optional<Storage> storage;  ///< A group has none.
  uint32_t fixed_size = 0;
  uint32_t children = 0;
  Annotation annotation;
};

struct Statistics {
  /// Both or neither, in the plain encoding but without a length. They bound the values, and need not be among them.
  std::optional<std::string> min;
  std::optional<std::string> max;

  /// The bounds are from before the format defined orders, and right only for signed integers.
  bool legacy = false;
  std::optional<uint64_t> nulls;
};

struct ColumnChunk {
  Codec codec = Codec::none;
  uint64_t values = 0;  ///< With NULLs and empty lists.
  uint64_t start = 0;
  uint64_t data_start = 0;  ///< After the dictionary page, if there is one.
  uint64_t stored_bytes = 0;
  uint64_t plain_bytes = 0;
  Statistics statistics;
};

struct RowGroup {
  uint64_t rows = 0;
  std::vector<ColumnChunk> chunks;
};

struct Footer {
  std::vector<Element> elements;
  std::vector<RowGroup> row_groups;
};

struct PageHeader {
  PageKind kind = PageKind::data;
  size_t plain_bytes = 0;
  size_t stored_bytes = 0;
  std::optional<uint32_t> checksum;
  size_t values = 0;
  Encoding encoding = Encoding::plain;

  // In a first-version data page.
  Encoding definition_encoding = Encoding::rle;
  Encoding repetition_encoding = Encoding::rle;

  // In a second-version one, whose levels are never compressed.
  size_t definition_bytes = 0;
  size_t repetition_bytes = 0;
  bool compressed = true;
};

[[nodiscard]] Footer read_footer(const SeekableInput& input);
[[nodiscard]] PageHeader read_page_header(ByteReader& input);

/// All that follows the last row group.
[[nodiscard]] std::string footer_bytes(const Footer& footer);

/// For a dictionary page or a first-version data page.
[[nodiscard]] std::string page_header_bytes(const PageHeader& header);

/// `error` at `place`. Input that ends early gets the code of bad input, not that of damaged storage.
[[nodiscard]] Error located(const Error& error, std::string_view place);

/// What the older annotations, the converted types, mean, by their numbers.
[[nodiscard]] std::span<const Annotation> converted_types();

}  // namespace stoa::parquet
