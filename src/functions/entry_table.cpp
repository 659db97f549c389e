#include "functions/entry_table.h"

#include <cstring>
#include <numeric>

#include "functions/lift.h"
#include "functions/vector_tools.h"
#include "stoa/columns/runs.h"
#include "stoa/columns/selection.h"

namespace stoa {
namespace {

constexpr size_t most_compared_ranges = 6;
constexpr uint32_t slice_entries = 2048;

/// Whether the exception being handled is about the query as a whole, and not about one value.
bool ends_query() {
  const ErrorCode code = current_error().code();
  return code == ErrorCode::memory_limit_exceeded || code == ErrorCode::query_was_cancelled ||
         code == ErrorCode::timeout_exceeded;
}

}  // namespace

std::vector<CodeRange> find_codes(const Dictionary& dictionary, const AcceptedRanges& accepted) {
  std::vector<CodeRange> ranges;
  for (const ValueRange& range : accepted.ranges) {
    const CodeRange codes = dictionary.find(range);
    if (codes.begin >= codes.end) continue;
    if (!ranges.empty() && ranges.back().end == codes.begin) {
      ranges.back().end = codes.end;
    } else {
      ranges.push_back(codes);
    }
  }
  return ranges;
}

CodeSet::CodeSet(std::vector<CodeRange> ranges, size_t dictionary_size) : ranges_(std::move(ranges)) {
  if (ranges_.size() <= most_compared_ranges) return;
  bits_.resize((dictionary_size / 32) + 1, 0);
  for (const CodeRange range : ranges_) {
    for (uint32_t code = range.begin; code < range.end; ++code) bits_[code / 32] |= 1U << (code % 32);
  }
}

Vector CodeSet::contains(const Vector& coded) const { return test(coded.code_vector()).with_nulls(coded.null_marks()); }

Vector CodeSet::test(const Vector& codes) const {
  if (!bits_.empty()) {
    return map_rows<uint32_t>(
        codes, [bits = bits_.data()](uint32_t code) -> uint8_t { return (bits[code / 32] >> (code % 32)) & 1; });
  }
  Vector result = constant_number<uint8_t>(0, codes.size());
  for (const CodeRange range : ranges_) {
    const auto within = [begin = range.begin, count = range.end - range.begin](uint32_t code) {
      return code - begin < count;
    };
    result = either_mark(result, map_rows<uint32_t>(codes, within));
  }
  return result;
}

EntryTable::EntryTable(Type column, Type result, const Dictionary& dictionary, std::span<const CodeRange> wanted)
    : column_(std::move(column)), result_(std::move(result)), traits_(dictionary.traits()) {
  size_t entries = traits_.size;
  size_t skipped = entries;
  for (const CodeRange range : wanted) {
    skipped -= range.end - range.begin;
    for (uint32_t begin = range.begin; begin < range.end; begin += slice_entries) {
      slices_.push_back({.begin = begin, .end = std::min(range.end, begin + slice_entries)});
    }
  }
  if (column_.nullable()) {
    slices_.push_back({.begin = static_cast<uint32_t>(entries), .end = static_cast<uint32_t>(entries + 1)});
    ++entries;
  }
  if (result_.nullable()) nulls_.resize(entries, 0);
  if (result_.is_bytes()) {
    strings_.resize(entries);
    string_bytes_.resize(slices_.size());
  }
  numbers_.resize(entries * byte_width(result_.is_bytes() ? Physical::u32 : result_.physical()));
  if (skipped > 0) std::ranges::fill(numbers_, 0);
  if (slices_.empty()) publish();
}

bool EntryTable::fill(const Dictionary& dictionary, const Compute& compute) {
  if (ready_) return !failed_;
  std::exception_ptr fatal;
  for (size_t index = next_slice_++; index < slices_.size(); index = next_slice_++) {
    try {
      if (!failed_) compute_slice(index, dictionary, compute);
    } catch (...) {
      failed_ = true;
      if (ends_query()) fatal = std::current_exception();
    }
    end_slice();
  }
  if (fatal) std::rethrow_exception(fatal);
  ready_.wait(false);
  return !failed_;
}

void EntryTable::compute_slice(size_t index, const Dictionary& dictionary, const Compute& compute) {
  const size_t begin = slices_[index].begin;
  const size_t count = slices_[index].end - begin;
  const Vector entries = begin == traits_.size ? Vector::constant(column_, {}, 1) : dictionary.slice(begin, count);
  Vector results = compute(entries).flatten();
  if (result_.nullable() && results.nulls() != nullptr) {
    std::memcpy(nulls_.data() + begin, results.nulls(), count);
    has_nulls_ = true;
  }
  if (result_.is_bytes()) results = keep_strings(index, results.without_nulls(), entries);
  visit_width(byte_width(results.physical()), [&]<typename T>() {
    std::memcpy(numbers_.data() + (begin * sizeof(T)), results.values<T>().data(), count * sizeof(T));
  });
}

Vector EntryTable::keep_strings(size_t index, const Vector& results, const Vector& entries) {
  const Buffer<uint8_t> changes = mark_changes({&results, 1}, results.size());
  Vector kept = results.filter(Selection(changes));
  // Short results that point into long entries would keep the whole dictionary decoded.
  if (kept.byte_size() * 2 < entries.byte_size()) kept = kept.compact();
  const uint32_t first = string_count_.fetch_add(static_cast<uint32_t>(kept.size()));
  std::ranges::copy(kept.values<std::string_view>(), strings_.data() + first);
  string_bytes_[index] = kept.bytes_owner();
  Buffer<uint32_t> places(changes.size());
  std::inclusive_scan(changes.begin(), changes.end(), places.begin(), std::plus<uint32_t>(), first - 1);
  return Vector(std::move(places));
}

void EntryTable::end_slice() {
  if (++ended_slices_ == slices_.size()) publish();
}

void EntryTable::publish() {
  // Other threads are waiting, so even a lack of memory must end in `ready_`.
  try {
    if (failed_) {
      numbers_ = {};
      strings_ = {};
      string_bytes_.clear();
    } else if (result_.is_bytes()) {
      strings_.resize(string_count_);
      number_table_ = Vector::from_bytes(Physical::u32, std::move(numbers_));
      Vector entries(std::move(strings_), std::make_shared<std::vector<Owner>>(std::move(string_bytes_)));
      string_table_ = Dictionary::of(std::move(entries), false, traits_.scanned_rows);
    } else {
      number_table_ = Vector::from_bytes(result_.physical(), std::move(numbers_));
    }
    if (has_nulls_) null_table_ = Vector(std::move(nulls_));
  } catch (const std::exception&) {
    failed_ = true;
  }
  ready_ = true;
  ready_.notify_all();
}

Vector EntryTable::look_up(const Vector& coded) const {
  Vector codes = coded.code_vector().without_nulls();
  if (coded.nulls() != nullptr && column_.nullable()) {
    const auto place = [null_code = static_cast<uint32_t>(traits_.size)](uint32_t code, uint8_t is_null) {
      return is_null != 0 ? null_code : code;
    };
    codes = map_rows<uint32_t, uint8_t>(codes, coded.null_marks(), place);
  }
  const std::span<const uint32_t> places = codes.values<uint32_t>();
  const Vector result =
      string_table_ ? Vector::coded(number_table_.take(places), string_table_) : number_table_.take(places);
  return has_nulls_ ? result.with_nulls(null_table_.take(places)) : result;
}

}  // namespace stoa
