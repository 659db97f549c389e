#include "stoa/storage/commit_log.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "stoa/base/bytes.h"
#include "storage/log_file.h"

namespace stoa {
namespace {

constexpr uint64_t first_segment = 1;
constexpr uint64_t growth_step_bytes = 1 << 20;
constexpr size_t checkpoint_batch_bytes = 1 << 20;
constexpr std::string_view seal;

std::unique_ptr<LogFileWriter> create_segment(FileSystem& files, const std::string& folder, uint64_t number) {
  auto segment = std::make_unique<LogFileWriter>(files, folder, LogFileId{LogFileKind::segment, number});
  segment->allocate(CommitLog::reserve_bytes + growth_step_bytes);
  segment->publish();
  return segment;
}

/// Replays a file's valid batches, and returns the size of their records.
uint64_t replay_file(LogFileReader& file, const CommitLog::Replay& replay) {
  uint64_t record_bytes = 0;
  while (const auto payload = file.next_batch()) {
    try {
      for (ByteReader records(*payload); !records.at_end();) {
        const std::string_view record = records.get_string();
        record_bytes += record.size();
        replay(record);
      }
    } catch (const Error& error) {
      throw error.at(file.place());
    }
  }
  return record_bytes;
}

/// Throws unless the first segment without a seal ends as a crash could have left it.
void check_is_last(FileSystem& files, const std::string& folder, const LogFileReader& segment, uint64_t number,
                   const std::vector<LogFileId>& ids) {
  if (segment.has_later_batch()) throw segment.damage("the batch there is invalid, and a later one exists");
  for (const LogFileId id : ids) {
    if (id.kind != LogFileKind::segment || id.number <= number) continue;
    // A checkpoint that never got to its cut leaves one empty segment.
    LogFileReader later(files, folder, id);
    if (id.number > number + 1 || later.next_batch() || later.sealed() || later.has_later_batch()) {
      throw segment.damage(fmt::format("there is no valid batch there, and the log goes on in {}", id.name()));
    }
  }
}

/// Removes temporary files and those numbered outside [first, last].
void remove_unused_files(FileSystem& files, const std::string& folder, uint64_t first, uint64_t last) {
  for (const std::string& name : files.list(folder)) {
    const auto id = LogFileId::parse(name);
    if (id ? id->number < first || id->number > last : LogFileId::is_temporary(name)) {
      files.remove(fmt::format("{}/{}", folder, name));
    }
  }
}

}  // namespace

CommitLog::CommitLog(FileSystem& files, std::string folder, const Replay& replay)
    : files_(files), folder_(std::move(folder)) {
  files_.make_folder(folder_);
  recover(replay);
  promised_end_ = segment_->end();
}

CommitLog::~CommitLog() = default;

void CommitLog::recover(const Replay& replay) {
  std::vector<LogFileId> ids;
  std::optional<uint64_t> checkpoint_number;
  for (const std::string& name : files_.list(folder_)) {
    const auto id = LogFileId::parse(name);
    if (!id) continue;
    ids.push_back(*id);
    if (id->kind == LogFileKind::checkpoint) checkpoint_number = std::max(checkpoint_number.value_or(0), id->number);
  }
  if (ids.empty()) {
    segment_ = create_segment(files_, folder_, first_segment);
    return;
  }

  if (checkpoint_number) {
    LogFileReader checkpoint(files_, folder_, {LogFileKind::checkpoint, *checkpoint_number});
    replay_file(checkpoint, replay);
    if (!checkpoint.sealed()) throw checkpoint.damage("the batch there is invalid or missing");
  }
  const uint64_t first = checkpoint_number.value_or(first_segment);
  std::vector<LogFileReader> segments;
  while (segments.empty() || segments.back().sealed()) {
    const LogFileId id{LogFileKind::segment, first + segments.size()};
    bytes_since_checkpoint_ += replay_file(segments.emplace_back(files_, folder_, id), replay);
  }
  const uint64_t last = first + segments.size() - 1;
  check_is_last(files_, folder_, segments.back(), last, ids);

  // A killed process leaves names and bytes that can be read but are not durable. They must be before we rely on them.
  files_.sync_folder(folder_);
  for (const LogFileReader& segment : segments) segment_ = std::make_unique<LogFileWriter>(files_, folder_, segment);
  remove_unused_files(files_, folder_, first, last);
}

CommitLog::Ticket CommitLog::enqueue(std::string_view record, Space space) {
  const std::scoped_lock lock(mutex_);
  throw_if_poisoned();
  const uint64_t encoded_bytes = max_varint_bytes + record.size();
  const uint64_t worst_case_bytes = log_batch_bytes(encoded_bytes);
  make_room(worst_case_bytes, space);
  queue_.reserve(queue_.size() + encoded_bytes);  // Running out of memory must not leave half a record.
  ByteWriter(queue_).put_string(record);
  promised_end_ += worst_case_bytes;
  bytes_since_checkpoint_ += record.size();
  return ++last_enqueued_;
}

void CommitLog::make_room(uint64_t bytes, Space space) {
  const uint64_t needed = promised_end_ + bytes + log_batch_bytes(seal.size());
  if (needed + reserve_bytes <= segment_->allocated()) return;
  if (space == Space::frees && needed <= segment_->allocated()) return;
  segment_->allocate(needed + reserve_bytes + growth_step_bytes);
}

void CommitLog::wait(Ticket ticket) {
  std::unique_lock lock(mutex_);
  STOA_ASSERT(ticket <= last_enqueued_);
  while (last_durable_ < ticket) {
    throw_if_poisoned();
    if (writing_) {
      batch_done_[ticket <= last_written_ ? written_side_ : 1 - written_side_].wait(lock);
      continue;
    }
    write_queue(lock);
    const bool is_durable = last_durable_ >= ticket;
    const size_t side = written_side_;
    lock.unlock();  // Or those who wake would only queue for the mutex.
    batch_done_[side].notify_all();
    // One of the next batch is to lead it. All must hear of a failure.
    is_durable ? batch_done_[1 - side].notify_one() : batch_done_[1 - side].notify_all();
    if (is_durable) return;
    lock.lock();
  }
}

/// Leads one batch. Requires: `lock` is held, the queue is not empty and nobody is writing.
void CommitLog::write_queue(std::unique_lock<std::mutex>& lock) {
  const std::string payload = std::exchange(queue_, {});
  const Ticket last = last_written_ = last_enqueued_;
  written_side_ = 1 - written_side_;
  writing_ = true;
  lock.unlock();
  try {
    segment_->commit(payload);
    lock.lock();
    last_durable_ = last;
    promised_end_ = segment_->end() + log_batch_bytes(queue_.size());
  } catch (...) {
    lock.lock();
    poison();
  }
  writing_ = false;
}

/// Seals the segment and goes on in `next`.
void CommitLog::switch_segment(std::unique_ptr<LogFileWriter> next, std::unique_lock<std::mutex>& lock) {
  while (writing_) batch_done_[written_side_].wait(lock);
  // This thread may be the only one that was woken to lead the next batch.
  for (std::condition_variable& side : batch_done_) side.notify_all();
  throw_if_poisoned();
  try {
    // The seal gets a sync of its own: beside a torn batch it would look like proof of damage.
    if (!queue_.empty()) segment_->commit(std::exchange(queue_, {}));
    last_durable_ = last_enqueued_;
    segment_->commit(seal);
  } catch (...) {
    poison();
  }
  throw_if_poisoned();
  segment_ = std::move(next);
  promised_end_ = segment_->end();
}

/// Requires: called inside a catch block.
void CommitLog::poison() {
  poison_ = current_error()
                .at("The commit log has stopped")
                .with_hint("The last writes may or may not be stored. Repair the disk and restart the server.");
}

void CommitLog::throw_if_poisoned() const {
  if (poison_) throw Error(*poison_);
}

uint64_t CommitLog::bytes_since_checkpoint() const {
  const std::scoped_lock lock(mutex_);
  return bytes_since_checkpoint_;
}

CommitLog::Checkpoint CommitLog::prepare_checkpoint() { return Checkpoint(*this); }

CommitLog::Checkpoint::Checkpoint(CommitLog& log) : log_(log), only_checkpoint_(log.checkpoint_mutex_) {
  {
    const std::scoped_lock lock(log_.mutex_);
    log_.throw_if_poisoned();
    number_ = log_.segment_->number() + 1;
  }
  file_ = std::make_unique<LogFileWriter>(log_.files_, log_.folder_, LogFileId{LogFileKind::checkpoint, number_});
  next_segment_ = create_segment(log_.files_, log_.folder_, number_);
}

CommitLog::Checkpoint::~Checkpoint() = default;

void CommitLog::Checkpoint::cut() {
  STOA_ASSERT(next_segment_ != nullptr);
  std::unique_lock lock(log_.mutex_);
  log_.switch_segment(std::move(next_segment_), lock);
  replaced_bytes_ = log_.bytes_since_checkpoint_;
}

void CommitLog::Checkpoint::add(std::string_view record) {
  ByteWriter(batch_).put_string(record);
  if (batch_.size() >= checkpoint_batch_bytes) write_batch();
}

void CommitLog::Checkpoint::write_batch() {
  file_->append(batch_);
  batch_.clear();
}

void CommitLog::Checkpoint::finish() {
  STOA_ASSERT(replaced_bytes_.has_value());
  const uint64_t replaced_bytes = *std::exchange(replaced_bytes_, std::nullopt);
  if (!batch_.empty()) write_batch();
  file_->append(seal);
  file_->publish();
  {
    const std::scoped_lock lock(log_.mutex_);
    log_.bytes_since_checkpoint_ -= replaced_bytes;
  }
  remove_unused_files(log_.files_, log_.folder_, number_, number_);
}

}  // namespace stoa
