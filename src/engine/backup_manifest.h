#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "stoa/catalog/catalog.h"

namespace stoa {

/// What a backup holds. docs/storage-format.md describes its bytes.
struct BackupManifest {
  /// Two checksums of a part's bytes, which name its file.
  using Digest = std::array<uint64_t, 2>;

  struct Part {
    PartitionName partition;
    PartSize size;
    Effort effort = Effort::light;
    RowMask deleted;
    Digest digest{};

    /// Whether its file is in the base, or in a base of that.
    bool is_in_base = false;
  };

  struct Object {
    EntryKey name;

    /// As Catalog::saved_bytes() gives it.
    std::string definition;

    /// Partition after partition, each with its oldest first.
    std::vector<Part> parts;
  };

  std::string id;

  /// Where its base is, such as "File('monday')", and the id of that. Empty for a full backup.
  std::string base;
  std::string base_id;
  std::vector<Database> databases;
  std::vector<Object> objects;

  /// The script of the users, roles, profiles and policies, if they are included.
  std::optional<std::string> access;

  [[nodiscard]] std::string encode() const;

  /// Throws backup_damaged or backup_version_not_supported.
  [[nodiscard]] static BackupManifest decode(std::string_view bytes);

  [[nodiscard]] static Digest digest_of(std::string_view bytes);
  [[nodiscard]] static std::string file_of(const Digest& digest);
};

}  // namespace stoa
