#include "storage/part_file.h"

#include "stoa/base/bytes.h"
#include "stoa/base/checksum.h"
#include "stoa/storage/scan_report.h"

namespace stoa {
namespace {

constexpr std::string_view magic = "STOAPART";
constexpr uint32_t format_version = 1;

/// The last bytes of a part.
struct [[gnu::packed]] StoredTrailer {
  uint64_t footer_offset;
  uint64_t body_size;

  /// Of the page checksums and the two fields above, which follow them.
  uint64_t checksum;
  uint32_t version;
  std::array<char, magic.size()> magic_bytes;
};

void put_extent(ByteWriter& out, Extent extent) {
  out.put_varint(extent.offset);
  out.put_varint(extent.size);
}

Extent get_extent(ByteReader& in) { return {.offset = in.get_varint(), .size = in.get_varint()}; }

std::string serialize(const PartFooter& footer) {
  std::string bytes;
  ByteWriter out(bytes);
  out.put_varint(footer.granule_rows);
  out.put_string(footer.key);
  out.put(footer.folded);
  out.put_varint(footer.columns.size());
  for (const PartFooter::Column& column : footer.columns) {
    out.put_varint(column.id);
    out.put_string(column.type);
  }
  out.put_varint(footer.groups.size());
  for (const RowGroup& group : footer.groups) {
    out.put_varint(group.rows);
    for (const ColumnChunk& chunk : group.columns) {
      put_extent(out, chunk.values);
      put_extent(out, chunk.zones);
      out.put_varint(chunk.working_bytes);
      out.put_varint(chunk.plain_bytes);
    }
    out.put_varint(group.key_zones.size());
    for (const Extent extent : group.key_zones) put_extent(out, extent);
    put_extent(out, group.first_keys);
    out.put_varint(group.derived.size());
    for (const auto& [signature, extent] : group.derived) {
      out.put(signature);
      put_extent(out, extent);
    }
  }
  return bytes;
}

PartFooter parse_footer(std::string_view bytes) {
  ByteReader in(bytes);
  PartFooter footer{
      .granule_rows = in.get_varint(), .key = std::string(in.get_string()), .folded = in.get<uint8_t>() != 0};
  uint64_t rows = 0;
  for (uint64_t left = in.get_varint(); left > 0; --left) {
    footer.columns.push_back({.id = static_cast<uint32_t>(in.get_varint()), .type = std::string(in.get_string())});
  }
  for (uint64_t groups_left = in.get_varint(); groups_left > 0; --groups_left) {
    RowGroup& group = footer.groups.emplace_back();
    group.rows = in.get_varint();
    group.first_row = std::exchange(rows, rows + group.rows);
    group.columns.resize(footer.columns.size());
    for (ColumnChunk& chunk : group.columns) {
      chunk = {.values = get_extent(in),
               .zones = get_extent(in),
               .working_bytes = in.get_varint(),
               .plain_bytes = in.get_varint()};
    }
    for (uint64_t left = in.get_varint(); left > 0; --left) group.key_zones.push_back(get_extent(in));
    group.first_keys = get_extent(in);
    for (uint64_t left = in.get_varint(); left > 0; --left) {
      const auto signature = in.get<uint64_t>();
      group.derived[signature] = get_extent(in);
    }
  }
  return footer;
}

}  // namespace

std::vector<ExpressionPtr> computed_keys(const PartLayout& layout) {
  std::vector<ExpressionPtr> keys;
  for (const auto* key : {&layout.sorting_key, &layout.partition_key}) {
    std::ranges::copy_if(*key, std::back_inserter(keys),
                         [](const ExpressionPtr& part) { return part->kind == Expression::Kind::call; });
  }
  return keys;
}

std::string key_signature(const PartLayout& layout) {
  std::string text;
  for (const auto* key : {&layout.sorting_key, &layout.partition_key}) {
    for (const ExpressionPtr& member : *key) text += text_by_ids(member, layout) + ',';
    text += ';';
  }
  return text;
}

uint64_t key_hash(const PartLayout& layout) { return checksum(key_signature(layout)); }

Type sorting_key_type(const PartLayout& layout) {
  std::vector<Type> types;
  types.reserve(layout.sorting_key.size());
  for (const ExpressionPtr& key : layout.sorting_key) types.push_back(key->type);
  return Type::tuple(std::move(types));
}

uint64_t finish_part(const PartFooter& footer, ChecksumSink& body, ByteSink& out) {
  const uint64_t footer_offset = body.size();
  body.write(serialize(footer));
  std::string tail = body.finish();
  ByteWriter writer(tail);
  writer.put(footer_offset);
  writer.put<uint64_t>(body.size());
  writer.put(checksum(tail));
  writer.put(format_version);
  writer.put_bytes(magic);
  out.write(tail);
  return body.size() + tail.size();
}

/// The end of a part, verified.
struct PartFile::Trailer {
  Trailer(std::string_view bytes, const std::string& name) {
    const auto damaged = [&] {
      return Error(ErrorCode::corrupted_data, "Part {} is damaged: its last bytes are missing or changed", name);
    };
    if (bytes.size() < sizeof(StoredTrailer) || !bytes.ends_with(magic)) throw damaged();
    const size_t start = bytes.size() - sizeof(StoredTrailer);
    const auto stored = load<StoredTrailer>(&bytes[start]);
    if (stored.version != format_version) {
      throw Error(ErrorCode::unknown_format_version, "Part {} has format version {}, and this Stoa reads version {}",
                  name, uint32_t{stored.version}, format_version);
    }
    if (stored.body_size > start) throw damaged();
    body = bytes.substr(0, stored.body_size);
    checksums = bytes.substr(body.size(), start - body.size());
    footer_offset = stored.footer_offset;
    const size_t covered = checksums.size() + offsetof(StoredTrailer, checksum);
    if (checksum(bytes.substr(body.size(), covered)) != stored.checksum) throw damaged();
  }

  std::string_view body;
  std::string_view checksums;
  uint64_t footer_offset;
};

PartFile::PartFile(PartBytes bytes, const std::string& name)
    : PartFile(std::move(bytes.owner), Trailer({bytes.bytes.data(), bytes.bytes.size()}, name), name) {}

PartFile::PartFile(Owner owner, const Trailer& trailer, const std::string& name)
    : owner_(std::move(owner)),
      body_(trailer.body),
      bytes_(trailer.body, trailer.checksums, name),
      footer_(parse_footer(Region(bytes_).sub(trailer.footer_offset, bytes_.size() - trailer.footer_offset).view())) {
  if (footer_.granule_rows == 0) bytes_.fail("its granules have no rows");
}

const PartFooter::Column* PartFooter::find(uint32_t id) const {
  const auto found = std::ranges::find(columns, id, &Column::id);
  return found == columns.end() ? nullptr : &*found;
}

const ColumnChunk* PartFile::find_chunk(const RowGroup& group, uint32_t id) const {
  const PartFooter::Column* column = footer_.find(id);
  return column == nullptr ? nullptr : &group.columns[column - footer_.columns.data()];
}

void PartFile::verify() const { std::ignore = Region(bytes_).view(); }

std::string_view PartFile::bytes(Extent extent) const { return Region(bytes_).sub(extent.offset, extent.size).view(); }

PartPtr PartFile::inner_part(Extent extent, const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  PartPtr& part = inner_parts_[extent.offset];
  if (part) return part;
  std::ignore = Region(bytes_).sub(extent.offset, extent.size);
  // It has checksums of its own, so it is verified only as far as it is read.
  const PartBytes inner{.bytes = {body_.data() + extent.offset, extent.size}, .owner = owner_};
  const PartFile file(inner, name);
  PartSize size{.bytes = extent.size};
  for (const RowGroup& group : file.footer().groups) {
    size.rows += group.rows;
    size.granules += file.footer().granules(group);
  }
  return part = std::make_shared<const Part>(name, size, [inner] { return inner; });
}

EncodedColumn PartFile::encoded(Extent extent, size_t rows, ReadForecast forecast) const {
  return {.bytes = Region(bytes_).sub(extent.offset, extent.size),
          .owner = shared_from_this(),
          .rows = rows,
          .forecast = forecast};
}

std::optional<Zones> PartFile::zones(const RowGroup& group, Extent extent, const Type& type,
                                     const std::shared_ptr<const Dictionary>& dictionary) const {
  if (extent.size == 0) return std::nullopt;
  return read_zones(type.physical(), dictionary, encoded(extent, footer_.granules(group), {}));
}

Vector PartFile::first_keys(const RowGroup& group, const PartLayout& layout) const {
  const size_t granules = footer_.granules(group);
  return ColumnReader::open(sorting_key_type(layout), encoded(group.first_keys, granules, {}))
      ->read(0, granules, nullptr);
}

Part::Part(std::string name, const PartSize& size, std::function<PartBytes()> load, uint64_t last_number)
    : source_(std::make_shared<Source>(std::move(name), size, std::move(load), last_number)) {}

PartPtr Part::with_deleted(RowMask deleted) const {
  auto other = std::make_shared<Part>(*this);
  other->deleted_ = std::move(deleted);
  return other;
}

std::shared_ptr<const PartFile> Part::file() const {
  const std::lock_guard lock(source_->mutex);
  if (source_->file) return source_->file;
  PartBytes bytes;
  try {
    bytes = source_->load();
  } catch (const Error& error) {
    throw error.at("Part " + name());
  }
  auto file = std::make_shared<PartFile>(std::move(bytes), name());
  const std::vector<RowGroup>& groups = file->footer().groups;
  if (const uint64_t rows = groups.empty() ? 0 : groups.back().first_row + groups.back().rows; rows != size().rows) {
    throw Error(ErrorCode::corrupted_data, "Part {} is damaged: its file has {} rows instead of {}", name(), rows,
                size().rows);
  }
  return source_->file = std::move(file);
}

}  // namespace stoa
