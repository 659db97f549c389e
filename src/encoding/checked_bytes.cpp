#include "stoa/encoding/checked_bytes.h"

#include <sys/mman.h>
#include <unistd.h>

#include <tuple>

#include "stoa/base/bytes.h"
#include "stoa/base/checksum.h"

namespace stoa {
namespace {

constexpr size_t most_pages_read_whole = 16;

/// Has these bytes of a mapped file read, and no more: a page fault would also read a megabyte or so around them.
void read_alone(std::string_view bytes) {
  const size_t before = reinterpret_cast<uintptr_t>(bytes.data()) % static_cast<size_t>(::getpagesize());
  ::posix_madvise(const_cast<char*>(bytes.data()) - before, before + bytes.size(), POSIX_MADV_WILLNEED);
}

}  // namespace

void ChecksumSink::write(std::string_view bytes) {
  out_.write(bytes);
  size_ += bytes.size();
  while (open_page_.size() + bytes.size() >= checked_page_bytes) {
    std::string_view page = bytes.substr(0, checked_page_bytes - open_page_.size());
    bytes.remove_prefix(page.size());
    if (!open_page_.empty()) page = open_page_.append(page);
    ByteWriter(checksums_).put(checksum(page));
    open_page_.clear();
  }
  open_page_ += bytes;
}

std::string ChecksumSink::finish() {
  if (!open_page_.empty()) ByteWriter(checksums_).put(checksum(open_page_));
  return std::move(checksums_);
}

CheckedBytes::CheckedBytes(std::string_view bytes, std::string_view checksums, std::string name)
    : bytes_(bytes),
      checksums_(checksums),
      name_(std::move(name)),
      verified_((bytes.size() + checked_page_bytes - 1) / checked_page_bytes) {
  if (checksums.size() != verified_.size() * sizeof(uint64_t)) fail("it has the wrong number of checksums");
}

void CheckedBytes::verify(size_t page) const {
  const size_t offset = page * checked_page_bytes;
  const std::string_view bytes = bytes_.substr(offset, checked_page_bytes);
  const bool in_scan = page >= 2 && verified_[page - 1] && verified_[page - 2];
  if (!in_scan && verified_.size() > most_pages_read_whole) read_alone(bytes);
  if (checksum(bytes) != load<uint64_t>(&checksums_[page * sizeof(uint64_t)])) {
    throw Error(ErrorCode::checksum_doesnt_match, "Part {} is damaged: the page at byte {} does not match its checksum",
                name_, offset);
  }
  verified_[page].store(true, std::memory_order_relaxed);
}

void CheckedBytes::fail(std::string_view problem) const {
  throw Error(ErrorCode::corrupted_data, "Part {} is damaged: {}", name_, problem);
}

Region Region::take(size_t size) {
  const Region front = sub(0, size);
  *this = sub(size, size_ - size);
  return front;
}

uint64_t Region::take_varint() {
  const std::string_view front = sub(0, std::min(size_, max_varint_bytes)).view();
  ByteReader in(front);
  const uint64_t value = in.get_varint();
  std::ignore = take(front.size() - in.remaining());
  return value;
}

}  // namespace stoa
