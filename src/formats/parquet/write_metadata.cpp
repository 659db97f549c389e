#include "formats/parquet/metadata.h"
#include "formats/parquet/thrift.h"

namespace stoa::parquet {
namespace {

/// A leaf of the schema, as each of its chunks repeats it.
struct LeafPath {
  Storage storage;
  std::vector<std::string_view> names;
};

/// Collects the leaves under the group at `index`, and moves past it.
void collect_leaves(std::span<const Element> elements, size_t& index, std::vector<std::string_view>& path,
                    std::vector<LeafPath>& leaves) {
  const Element& element = elements[index++];
  if (element.storage) leaves.push_back({*element.storage, path});
  for (size_t i = 0; i < element.children; ++i) {
    path.push_back(elements[index].name);
    collect_leaves(elements, index, path, leaves);
    path.pop_back();
  }
}

void write_parameters(ThriftWriter& out, const Annotation& annotation) {
  if (annotation.meaning == Meaning::decimal) {
    out.i32(1, annotation.scale);
    out.i32(2, annotation.precision);
  } else if (annotation.meaning == Meaning::integer) {
    out.byte(1, annotation.precision);
    out.boolean(2, annotation.is_signed);
  } else if (annotation.meaning == Meaning::timestamp) {
    out.boolean(1, true);  // Adjusted to UTC.
    out.structure(2, [&] { out.structure(static_cast<int>(annotation.scale / 3), [] {}); });
  }
}

void write_element(ThriftWriter& out, const Element& element, bool is_root) {
  if (element.storage) out.i32(1, std::to_underlying(*element.storage));
  if (element.storage == Storage::fixed_bytes) out.i32(2, element.fixed_size);
  if (!is_root) out.i32(3, std::to_underlying(element.repetition));
  out.binary(4, element.name);
  if (!element.storage) out.i32(5, element.children);
  const Annotation& annotation = element.annotation;
  if (annotation.meaning == Meaning::none) return;
  const bool is_decimal = annotation.meaning == Meaning::decimal;
  const auto older = std::ranges::find(converted_types(), is_decimal ? Annotation{Meaning::decimal} : annotation);
  if (older != converted_types().end()) out.i32(6, older - converted_types().begin());
  if (is_decimal) {
    out.i32(7, annotation.scale);
    out.i32(8, annotation.precision);
  }
  out.structure(
      10, [&] { out.structure(std::to_underlying(annotation.meaning), [&] { write_parameters(out, annotation); }); });
}

void write_chunk_metadata(ThriftWriter& out, const ColumnChunk& chunk, const LeafPath& leaf) {
  const bool has_dictionary = chunk.start != chunk.data_start;
  out.i32(1, std::to_underlying(leaf.storage));
  out.list(2, Wire::i32, has_dictionary ? 3 : 2);
  out.bare_integer(std::to_underlying(Encoding::plain));
  out.bare_integer(std::to_underlying(Encoding::rle));
  if (has_dictionary) out.bare_integer(std::to_underlying(Encoding::rle_dictionary));
  out.list(3, Wire::binary, leaf.names.size());
  for (const std::string_view name : leaf.names) out.bare_binary(name);
  out.i32(4, std::to_underlying(chunk.codec));
  out.i64(5, chunk.values);
  out.i64(6, chunk.plain_bytes);
  out.i64(7, chunk.stored_bytes);
  out.i64(9, chunk.data_start);
  if (has_dictionary) out.i64(11, chunk.start);
  out.structure(12, [&] {
    const Statistics& statistics = chunk.statistics;
    if (statistics.nulls) out.i64(3, *statistics.nulls);
    if (statistics.max) out.binary(5, *statistics.max);
    if (statistics.min) out.binary(6, *statistics.min);
  });
}

void write_row_group(ThriftWriter& out, const RowGroup& group, std::span<const LeafPath> leaves) {
  uint64_t plain_bytes = 0;
  uint64_t stored_bytes = 0;
  out.list(1, Wire::structure, leaves.size());
  for (size_t i = 0; i < leaves.size(); ++i) {
    const ColumnChunk& chunk = group.chunks[i];
    plain_bytes += chunk.plain_bytes;
    stored_bytes += chunk.stored_bytes;
    out.bare_structure([&] {
      out.i64(2, 0);  // An offset that the format requires and no longer uses.
      out.structure(3, [&] { write_chunk_metadata(out, chunk, leaves[i]); });
    });
  }
  out.i64(2, plain_bytes);
  out.i64(3, group.rows);
  out.i64(5, group.chunks[0].start);
  out.i64(6, stored_bytes);
}

}  // namespace

std::string footer_bytes(const Footer& footer) {
  std::vector<LeafPath> leaves;
  std::vector<std::string_view> path;
  size_t index = 0;
  collect_leaves(footer.elements, index, path, leaves);
  uint64_t rows = 0;
  for (const RowGroup& group : footer.row_groups) rows += group.rows;

  std::string bytes;
  ThriftWriter out(bytes);
  out.bare_structure([&] {
    out.i32(1, 2);  // The version of the format.
    out.list(2, Wire::structure, footer.elements.size());
    for (const Element& element : footer.elements) {
      out.bare_structure([&] { write_element(out, element, &element == footer.elements.data()); });
    }
    out.i64(3, rows);
    out.list(4, Wire::structure, footer.row_groups.size());
    for (const RowGroup& group : footer.row_groups) out.bare_structure([&] { write_row_group(out, group, leaves); });
    out.binary(6, "Stoa");
    // Readers trust the statistics only if each column is said to be in the order of its type.
    out.list(7, Wire::structure, leaves.size());
    for (size_t i = 0; i < leaves.size(); ++i) out.bare_structure([&] { out.structure(1, [] {}); });
  });
  ByteWriter(bytes).put(static_cast<uint32_t>(bytes.size()));
  bytes += magic;
  return bytes;
}

std::string page_header_bytes(const PageHeader& header) {
  std::string bytes;
  ThriftWriter out(bytes);
  out.bare_structure([&] {
    out.i32(1, std::to_underlying(header.kind));
    out.i32(2, header.plain_bytes);
    out.i32(3, header.stored_bytes);
    if (header.checksum) out.i32(4, static_cast<int32_t>(*header.checksum));
    out.structure(header.kind == PageKind::data ? 5 : 7, [&] {
      out.i32(1, header.values);
      out.i32(2, std::to_underlying(header.encoding));
      if (header.kind != PageKind::data) return;
      out.i32(3, std::to_underlying(header.definition_encoding));
      out.i32(4, std::to_underlying(header.repetition_encoding));
    });
  });
  return bytes;
}

}  // namespace stoa::parquet
