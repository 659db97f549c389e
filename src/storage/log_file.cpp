#include "storage/log_file.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <charconv>
#include <random>

#include "stoa/base/bytes.h"
#include "stoa/base/checksum.h"

namespace stoa {
namespace {

constexpr uint64_t log_magic = 0x0a474f4c414f5453;  // "STOALOG\n"
constexpr uint32_t log_version = 1;
constexpr uint64_t batch_alignment = 8;
constexpr std::string_view temporary_suffix = ".tmp";

// Allocated space that was never written costs a metadata write at its first sync. Small batches avoid that by
// having zeros written ahead of them; for large ones the zeros would cost more than they save.
constexpr uint64_t fill_step_bytes = 256 << 10;
constexpr uint64_t small_batch_bytes = 32 << 10;

struct FileHeader {
  uint64_t magic;
  uint32_t version;
  uint32_t kind;
  uint64_t number;
  uint64_t salt;
  uint64_t check;
};

struct BatchHeader {
  uint64_t payload_bytes;
  uint64_t payload_check;
  uint64_t check;
};

/// The checksum of a header's fields before `check`.
template <typename Header>
uint64_t header_check(const Header& header, uint64_t seed) {
  return checksum({reinterpret_cast<const char*>(&header), offsetof(Header, check)}, seed);
}

/// Ties a batch to its file and place. Users never see the salt, so no record's bytes can pass for a batch.
uint64_t batch_seed(uint64_t salt, uint64_t offset) { return salt + offset; }

uint64_t random_salt() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

/// `bytes` without the zeros at its end.
std::string_view trim_zeros(std::string_view bytes) {
  constexpr size_t step = sizeof(uint64_t);
  while (bytes.size() >= step && load<uint64_t>(bytes.data() + bytes.size() - step) == 0) bytes.remove_suffix(step);
  return bytes.substr(0, bytes.find_last_not_of('\0') + 1);
}

}  // namespace

std::optional<LogFileId> LogFileId::parse(std::string_view name) {
  LogFileId id{.kind = name.starts_with("log") ? LogFileKind::segment : LogFileKind::checkpoint, .number = 0};
  const std::string_view digits = name.substr(name.find('-') + 1);
  std::from_chars(digits.data(), digits.data() + digits.size(), id.number);
  return id.name() == name ? std::optional(id) : std::nullopt;
}

bool LogFileId::is_temporary(std::string_view name) {
  return name.ends_with(temporary_suffix) && parse(name.substr(0, name.size() - temporary_suffix.size()));
}

std::string LogFileId::name() const {
  return fmt::format("{}-{:010}", kind == LogFileKind::segment ? "log" : "checkpoint", number);
}

uint64_t log_batch_bytes(uint64_t payload_bytes) {
  return sizeof(BatchHeader) + ((payload_bytes + batch_alignment - 1) / batch_alignment * batch_alignment);
}

LogFileReader::LogFileReader(FileSystem& files, const std::string& folder, LogFileId id)
    : id_(id), path_(id.path(folder)) {
  if (!files.exists(path_)) throw Error(ErrorCode::corrupted_data, "The commit log's file {} is missing", path_);
  file_ = files.map_file(path_);
  const std::string_view bytes = file_->view();
  if (bytes.size() < sizeof(FileHeader)) throw damage("the file is shorter than its header");

  const auto header = load<FileHeader>(bytes.data());
  if (header.magic == log_magic && header.version > log_version) {
    throw Error(ErrorCode::unknown_format_version, "{} has format version {}, and this Stoa reads up to {}", path_,
                header.version, log_version)
        .with_hint("Nothing was changed. Open the folder with a newer Stoa.");
  }
  if (header.check != header_check(header, 0)) throw damage("the header's checksum does not match");
  if (header.kind != static_cast<uint32_t>(id.kind) || header.number != id.number) {
    throw damage("the header is that of another file");
  }
  salt_ = header.salt;
  last_batch_ = end_ = sizeof(FileHeader);
}

bool LogFileReader::is_batch_header(uint64_t offset) const {
  const std::string_view bytes = file_->view();
  if (offset + sizeof(BatchHeader) > bytes.size()) return false;
  const auto header = load<BatchHeader>(bytes.data() + offset);
  return header.check == header_check(header, batch_seed(salt_, offset));
}

std::optional<std::string_view> LogFileReader::next_batch() {
  if (sealed_ || !is_batch_header(end_)) return std::nullopt;
  const std::string_view rest = file_->view().substr(end_);
  const auto header = load<BatchHeader>(rest.data());
  if (header.payload_bytes > rest.size() || log_batch_bytes(header.payload_bytes) > rest.size()) return std::nullopt;
  const std::string_view payload = rest.substr(sizeof(BatchHeader), header.payload_bytes);
  if (checksum(payload) != header.payload_check) return std::nullopt;

  last_batch_ = end_;
  end_ += log_batch_bytes(payload.size());
  sealed_ = payload.empty();
  return sealed_ ? std::nullopt : std::optional(payload);
}

std::string LogFileReader::place() const { return fmt::format("{} at offset {}", path_, last_batch_); }

bool LogFileReader::has_later_batch() const {
  const uint64_t written_end = end_ + trim_zeros(file_->view().substr(end_)).size();
  for (uint64_t offset = end_ + batch_alignment; offset < written_end; offset += batch_alignment) {
    if (is_batch_header(offset)) return true;
  }
  return false;
}

Error LogFileReader::damage(std::string_view evidence) const {
  return Error(ErrorCode::corrupted_data, "The commit log's file {} is damaged at offset {}: {}", path_, end_, evidence)
      .with_hint("Nothing was changed. Restore the folder from a backup.");
}

LogFileWriter::LogFileWriter(FileSystem& files, const std::string& folder, LogFileId id)
    : files_(files),
      folder_(folder),
      id_(id),
      temporary_path_(id.path(folder).append(temporary_suffix)),
      file_(files.create_file(temporary_path_)),
      salt_(random_salt()),
      end_(sizeof(FileHeader)) {
  FileHeader header{.magic = log_magic,
                    .version = log_version,
                    .kind = static_cast<uint32_t>(id.kind),
                    .number = id.number,
                    .salt = salt_};
  header.check = header_check(header, 0);
  std::string bytes;
  ByteWriter(bytes).put(header);
  file_->append(bytes);
}

LogFileWriter::LogFileWriter(FileSystem& files, const std::string& folder, const LogFileReader& reader)
    : files_(files),
      folder_(folder),
      id_(reader.id_),
      file_(files.open_file(reader.path_)),
      salt_(reader.salt_),
      end_(reader.end_),
      allocated_(reader.file_->view().size()) {
  const std::string_view bytes = reader.file_->view();
  const size_t torn_bytes = trim_zeros(bytes.substr(end_)).size();
  if (torn_bytes > 0) {
    spdlog::warn("Dropping an incomplete last batch of {} bytes from {} at offset {}", torn_bytes, reader.path_, end_);
  }
  // The last batch is written again: if its sync failed, the kernel may show it without ever writing it.
  std::string tail(bytes.substr(reader.last_batch_, end_ - reader.last_batch_));
  tail.append(torn_bytes, '\0');
  if (tail.empty()) return;
  file_->write_at(reader.last_batch_, tail);
  file_->sync();
}

LogFileWriter::~LogFileWriter() {
  if (temporary_path_.empty()) return;
  try {
    files_.remove(temporary_path_);
  } catch (...) {
    spdlog::warn("{}. It is tried again at the next start.", current_error().what());
  }
}

std::string LogFileWriter::encode_batch(std::string_view payload) const {
  BatchHeader header{.payload_bytes = payload.size(), .payload_check = checksum(payload)};
  header.check = header_check(header, batch_seed(salt_, end_));
  std::string batch;
  batch.reserve(log_batch_bytes(payload.size()));
  ByteWriter writer(batch);
  writer.put(header);
  writer.put_bytes(payload);
  batch.resize(log_batch_bytes(payload.size()));
  return batch;
}

void LogFileWriter::append(std::string_view payload) {
  const std::string batch = encode_batch(payload);
  file_->append(batch);
  end_ += batch.size();
}

void LogFileWriter::commit(std::string_view payload) {
  std::string batch = encode_batch(payload);
  const uint64_t batch_end = end_ + batch.size();
  if (batch_end > filled_ && !payload.empty() && payload.size() <= small_batch_bytes) {
    filled_ = std::max(batch_end, std::min(batch_end + fill_step_bytes, allocated()));
    batch.resize(filled_ - end_);
  }
  file_->write_at(end_, batch);
  file_->sync();
  end_ = batch_end;
}

void LogFileWriter::allocate(uint64_t size) {
  file_->allocate(size);
  allocated_ = size;
}

void LogFileWriter::publish() {
  file_->sync();
  const std::string path = id_.path(folder_);
  files_.rename(temporary_path_, path);
  temporary_path_.clear();
  files_.sync_folder(folder_);
  file_ = files_.open_file(path);  // So that errors give the new name.
}

}  // namespace stoa
