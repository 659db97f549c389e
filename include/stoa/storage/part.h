#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "stoa/columns/vector.h"
#include "stoa/storage/row_mask.h"

namespace stoa {

class PartFile;

/// What write_part and merge_parts say of the part that they wrote.
struct PartSize {
  uint64_t rows = 0;
  uint64_t granules = 0;
  uint64_t bytes = 0;

  /// About what the values take when they are not encoded.
  uint64_t plain_bytes = 0;
};

/// The bytes of a part, mapped from its file or held in memory. Requires: buffer_padding readable bytes follow them.
struct PartBytes {
  std::span<const char> bytes;
  Owner owner;
};

/// Whether reading a part that is damaged or missing fails with this code.
[[nodiscard]] inline bool is_damage(ErrorCode code) {
  return code == ErrorCode::checksum_doesnt_match || code == ErrorCode::corrupted_data ||
         code == ErrorCode::file_doesnt_exist;
}

class Part;
using PartPtr = std::shared_ptr<const Part>;

/// Immutable, sorted, encoded rows of one partition of a table, some of which may count as deleted. Thread-safe.
class Part {
 public:
  /// `load` is called on first use, and again after it failed. It lives as long as the part.
  Part(std::string name, const PartSize& size, std::function<PartBytes()> load, uint64_t last_number = 0);

  [[nodiscard]] const std::string& name() const { return source_->name; }
  [[nodiscard]] std::string_view partition_id() const { return std::string_view(name()).substr(0, name().find('_')); }

  /// That of the latest insert whose rows it has.
  [[nodiscard]] uint64_t last_number() const { return source_->last_number; }

  /// It counts the deleted rows too.
  [[nodiscard]] const PartSize& size() const { return source_->size; }
  [[nodiscard]] const RowMask& deleted() const { return deleted_; }
  [[nodiscard]] uint64_t live_rows() const { return size().rows - deleted_.count(); }

  /// The same bytes, of which these rows count as deleted instead.
  [[nodiscard]] PartPtr with_deleted(RowMask deleted) const;

  /// Opens the part if need be. Throws an error that names it if it is missing or damaged.
  [[nodiscard]] std::shared_ptr<const PartFile> file() const;

 private:
  struct Source {
    std::string name;
    PartSize size;
    std::function<PartBytes()> load;
    uint64_t last_number = 0;
    std::mutex mutex;
    std::shared_ptr<const PartFile> file;
  };

  std::shared_ptr<Source> source_;
  RowMask deleted_;
};

}  // namespace stoa
