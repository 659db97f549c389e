#include <array>

#include "formats/parquet/metadata.h"
#include "formats/parquet/thrift.h"

namespace stoa::parquet {
namespace {

constexpr size_t max_footer_bytes = size_t{256} << 20;
constexpr size_t max_elements = size_t{1} << 20;

template <typename Enum>
Enum read_enum(ThriftReader& in, std::string_view what, Enum last = Enum{UINT8_MAX}) {
  return static_cast<Enum>(in.count(what, std::to_underlying(last)));
}

void read_parameter(ThriftReader& in, int64_t id, Annotation& annotation) {
  if (annotation.meaning == Meaning::decimal) {
    if (id == 1) annotation.scale = in.count("scale", INT32_MAX);
    if (id == 2) annotation.precision = in.count("precision", INT32_MAX);
  } else if (annotation.meaning == Meaning::integer) {
    if (id == 1) annotation.precision = in.count("width of an integer", 64);
    if (id == 2) annotation.is_signed = in.boolean();
  } else if ((annotation.meaning == Meaning::time || annotation.meaning == Meaning::timestamp) && id == 2) {
    in.fields([&](int64_t unit) { annotation.scale = 3 * unit; });
  }
}

Annotation read_logical_type(ThriftReader& in) {
  Annotation annotation;
  in.fields([&](int64_t meaning) {
    if (!std::in_range<uint8_t>(meaning)) return;
    annotation.meaning = static_cast<Meaning>(meaning);
    in.fields([&](int64_t id) { read_parameter(in, id, annotation); });
  });
  return annotation;
}

Element read_element(ThriftReader& in) {
  Element element;
  Annotation decimal{.meaning = Meaning::decimal};
  uint64_t converted = UINT64_MAX;
  in.fields([&](int64_t id) {
    if (id == 1) element.storage = read_enum(in, "physical type", Storage::fixed_bytes);
    if (id == 2) element.fixed_size = static_cast<uint32_t>(in.integer());
    if (id == 3) element.repetition = read_enum(in, "repetition", Repetition::repeated);
    if (id == 4) element.name = in.binary();
    if (id == 5) element.children = in.count("number of children", max_elements);
    if (id == 6) converted = in.integer();
    if (id == 7) decimal.scale = static_cast<uint32_t>(in.integer());
    if (id == 8) decimal.precision = static_cast<uint32_t>(in.integer());
    if (id == 10) element.annotation = read_logical_type(in);
  });
  if (element.children != 0) element.storage.reset();
  if (element.annotation.meaning == Meaning::none && converted < converted_types().size()) {
    const Annotation& older = converted_types()[converted];
    element.annotation = older.meaning == Meaning::decimal ? decimal : older;
  }
  return element;
}

Statistics read_statistics(ThriftReader& in) {
  Statistics current;
  Statistics legacy{.legacy = true};
  in.fields([&](int64_t id) {
    if (id == 1) legacy.max = in.binary();
    if (id == 2) legacy.min = in.binary();
    if (id == 3) legacy.nulls = current.nulls = in.integer();
    if (id == 5) current.max = in.binary();
    if (id == 6) current.min = in.binary();
  });
  if (current.min && current.max) return current;
  return legacy.min && legacy.max ? legacy : Statistics{.nulls = current.nulls};
}

ColumnChunk read_chunk_metadata(ThriftReader& in) {
  ColumnChunk chunk;
  size_t needed_fields = 0;
  in.fields([&](int64_t id) {
    if (id == 4) chunk.codec = read_enum<Codec>(in, "codec");
    if (id == 5) chunk.values = in.count("number of values");
    if (id == 7) chunk.stored_bytes = in.count("size of a column chunk");
    if (id == 9) chunk.data_start = in.count("offset of a data page");
    if (id == 11) chunk.start = in.integer();
    if (id == 12) chunk.statistics = read_statistics(in);
    if (id == 4 || id == 5 || id == 7 || id == 9) ++needed_fields;
  });
  if (needed_fields != 4) throw Error(ErrorCode::incorrect_data, "A column chunk lacks its codec, size or place");
  // Some writers give a dictionary the offset 0 when there is none, or when it lies at the data's offset.
  if (chunk.start == 0 || chunk.start > chunk.data_start) chunk.start = chunk.data_start;
  return chunk;
}

ColumnChunk read_chunk(ThriftReader& in) {
  std::optional<ColumnChunk> chunk;
  in.fields([&](int64_t id) {
    if (id == 3) chunk = read_chunk_metadata(in);
    if (id == 8) throw Error(ErrorCode::not_implemented, "Encrypted columns are not supported");
  });
  if (!chunk) throw Error(ErrorCode::incorrect_data, "A column chunk has no metadata");
  return *std::move(chunk);
}

RowGroup read_row_group(ThriftReader& in) {
  RowGroup group;
  in.fields([&](int64_t id) {
    if (id == 1) in.elements([&] { group.chunks.push_back(read_chunk(in)); });
    if (id == 3) group.rows = in.count("number of rows");
  });
  for (const ColumnChunk& chunk : group.chunks) {
    if (chunk.values >= group.rows && (group.rows != 0 || chunk.values == 0)) continue;
    throw Error(ErrorCode::incorrect_data, "A row group of {} rows has a column of {} values", group.rows,
                chunk.values);
  }
  return group;
}

Footer parse_footer(std::string_view bytes) {
  ByteReader input(bytes);
  ThriftReader in(input);
  Footer footer;
  const auto add_element = [&] {
    if (footer.elements.size() == max_elements) {
      throw Error(ErrorCode::incorrect_data, "The schema has more than {} fields", max_elements);
    }
    footer.elements.push_back(read_element(in));
  };
  const auto add_row_group = [&] {
    RowGroup group = read_row_group(in);
    if (group.rows == 0) return;
    if (group.chunks.empty()) throw Error(ErrorCode::incorrect_data, "A row group has no columns");
    footer.row_groups.push_back(std::move(group));
  };
  bool lists_row_groups = false;
  try {
    in.fields([&](int64_t id) {
      if (id == 2) in.elements(add_element);
      if (id == 4) in.elements(add_row_group);
      lists_row_groups |= id == 4;
    });
    if (!lists_row_groups) throw Error(ErrorCode::incorrect_data, "The list of row groups is missing");
  } catch (const Error& error) {
    throw located(error, fmt::format("Byte {} of the footer", bytes.size() - input.remaining()));
  }
  return footer;
}

void read_page_details(ThriftReader& in, PageKind kind, PageHeader& header) {
  in.fields([&](int64_t id) {
    if (id == 1) header.values = in.count("number of values in a page", max_page_values);
    if (id == (kind == PageKind::data_v2 ? 4 : 2)) header.encoding = read_enum<Encoding>(in, "encoding");
    if (kind == PageKind::data) {
      if (id == 3) header.definition_encoding = read_enum<Encoding>(in, "encoding");
      if (id == 4) header.repetition_encoding = read_enum<Encoding>(in, "encoding");
    } else if (kind == PageKind::data_v2) {
      if (id == 5) header.definition_bytes = in.count("size of the levels", max_page_bytes);
      if (id == 6) header.repetition_bytes = in.count("size of the levels", max_page_bytes);
      if (id == 7) header.compressed = in.boolean();
    }
  });
}

}  // namespace

Footer read_footer(const SeekableInput& input) {
  constexpr size_t tail_bytes = sizeof(uint32_t) + magic.size();
  if (input.size() < magic.size() + tail_bytes) {
    throw Error(ErrorCode::incorrect_data, "It has {} bytes, too few for Parquet", input.size());
  }
  const SharedBytes tail = input.read(input.size() - tail_bytes, tail_bytes);
  if (tail.view.ends_with("PARE")) throw Error(ErrorCode::not_implemented, "Encrypted files are not supported");
  if (!tail.view.ends_with(magic)) {
    throw Error(ErrorCode::incorrect_data, "It does not end in {}", magic)
        .with_hint(input.read(0, magic.size()).view == magic ? "It may be cut short, or still being written."
                                                             : "It may be in another format.");
  }
  const size_t size = load<uint32_t>(tail.view.data());
  const size_t most = std::min<uint64_t>(input.size() - tail_bytes - magic.size(), max_footer_bytes);
  if (size > most) throw Error(ErrorCode::incorrect_data, "The footer claims {} bytes, and can have {}", size, most);
  return parse_footer(input.read(input.size() - tail_bytes - size, size).view);
}

PageHeader read_page_header(ByteReader& input) {
  ThriftReader in(input);
  PageHeader header;
  in.fields([&](int64_t id) {
    if (id == 1) header.kind = read_enum<PageKind>(in, "kind of page");
    if (id == 2) header.plain_bytes = in.count("size of a page", max_page_bytes);
    if (id == 3) header.stored_bytes = in.count("size of a page", max_page_bytes);
    if (id == 4) header.checksum = static_cast<uint32_t>(in.integer());
    if (id == 5) read_page_details(in, PageKind::data, header);
    if (id == 7) read_page_details(in, PageKind::dictionary, header);
    if (id == 8) read_page_details(in, PageKind::data_v2, header);
  });
  return header;
}

Error located(const Error& error, std::string_view place) {
  const ErrorCode code = error.code() == ErrorCode::corrupted_data ? ErrorCode::incorrect_data : error.code();
  return Error(code, "{}", error.what()).at(place);
}

std::span<const Annotation> converted_types() {
  using enum Meaning;
  // clang-format off
  static constexpr auto types = std::to_array<Annotation>({
      {string}, {map}, {map}, {list}, {enumeration}, {decimal}, {date},
      {Meaning::time, 0, 3}, {Meaning::time, 0, 6}, {timestamp, 0, 3}, {timestamp, 0, 6},
      {integer, 8, 0, false}, {integer, 16, 0, false}, {integer, 32, 0, false}, {integer, 64, 0, false},
      {integer, 8}, {integer, 16}, {integer, 32}, {integer, 64}, {json},
  });
  // clang-format on
  return types;
}

}  // namespace stoa::parquet
