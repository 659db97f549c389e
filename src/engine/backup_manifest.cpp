#include "engine/backup_manifest.h"

#include "stoa/base/bytes.h"
#include "stoa/base/checksum.h"

namespace stoa {
namespace {

constexpr std::string_view magic = "STOABACK";
constexpr uint32_t format_version = 1;

std::string get_text(ByteReader& in) { return std::string(in.get_string()); }

void put_part(ByteWriter& out, const BackupManifest::Part& part) {
  out.put_string(part.partition.id);
  out.put_string(part.partition.label);
  for (const uint64_t number : {part.size.rows, part.size.granules, part.size.bytes, part.size.plain_bytes}) {
    out.put_varint(number);
  }
  out.put(part.effort == Effort::full);
  part.deleted.encode(out);
  out.put(part.digest);
  out.put(part.is_in_base);
}

BackupManifest::Part get_part(ByteReader& in) {
  return {.partition = {.id = get_text(in), .label = get_text(in)},
          .size = {in.get_varint(), in.get_varint(), in.get_varint(), in.get_varint()},
          .effort = in.get<bool>() ? Effort::full : Effort::light,
          .deleted = RowMask::decode(in),
          .digest = in.get<BackupManifest::Digest>(),
          .is_in_base = in.get<bool>()};
}

}  // namespace

std::string BackupManifest::encode() const {
  std::string bytes(magic);
  ByteWriter out(bytes);
  out.put(format_version);
  for (const std::string* text : {&id, &base, &base_id}) out.put_string(*text);
  out.put(access.has_value());
  if (access) out.put_string(*access);
  out.put_varint(databases.size());
  for (const Database& database : databases) {
    out.put_string(database.name);
    out.put_string(database.comment);
  }
  out.put_varint(objects.size());
  for (const Object& object : objects) {
    for (const std::string* text : {&object.name.database, &object.name.name, &object.definition})
      out.put_string(*text);
    out.put_varint(object.parts.size());
    for (const Part& part : object.parts) put_part(out, part);
  }
  out.put(checksum(bytes));
  return bytes;
}

BackupManifest BackupManifest::decode(std::string_view bytes) {
  const auto damaged = [] { return Error(ErrorCode::backup_damaged, "Its manifest does not match its checksum"); };
  if (bytes.size() < magic.size() + sizeof(format_version) + sizeof(uint64_t) || !bytes.starts_with(magic)) {
    throw damaged();
  }
  const std::string_view body = bytes.substr(0, bytes.size() - sizeof(uint64_t));
  ByteReader in(body.substr(magic.size()));
  if (const auto version = in.get<uint32_t>(); version != format_version) {
    throw Error(ErrorCode::backup_version_not_supported, "It has format version {}, and this Stoa reads version {}",
                version, format_version);
  }
  if (checksum(body) != load<uint64_t>(&bytes[body.size()])) throw damaged();

  BackupManifest manifest{.id = get_text(in), .base = get_text(in), .base_id = get_text(in)};
  if (in.get<bool>()) manifest.access = get_text(in);
  for (uint64_t left = in.get_varint(); left > 0; --left) manifest.databases.push_back({get_text(in), get_text(in)});
  for (uint64_t left = in.get_varint(); left > 0; --left) {
    Object object{.name = {get_text(in), get_text(in)}, .definition = get_text(in)};
    for (uint64_t parts = in.get_varint(); parts > 0; --parts) object.parts.push_back(get_part(in));
    manifest.objects.push_back(std::move(object));
  }
  return manifest;
}

BackupManifest::Digest BackupManifest::digest_of(std::string_view bytes) {
  return {checksum(bytes), checksum(bytes, 1)};
}

std::string BackupManifest::file_of(const Digest& digest) {
  return fmt::format("{:016x}{:016x}.part", digest[0], digest[1]);
}

}  // namespace stoa
