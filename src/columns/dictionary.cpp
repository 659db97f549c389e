#include "stoa/columns/dictionary.h"

#include <algorithm>

namespace stoa {
namespace {

class MemoryDictionary final : public Dictionary {
 public:
  MemoryDictionary(const Traits& traits, Vector entries) : Dictionary(traits), entries_(std::move(entries)) {}

  [[nodiscard]] Vector slice(size_t begin, size_t count) const override { return entries_.slice(begin, count); }
  [[nodiscard]] Vector take(std::span<const uint32_t> codes) const override { return entries_.take(codes); }

 private:
  Vector entries_;
};

/// The first code from `from` on whose entry is above `value` or, with `or_equal`, equal to it.
uint32_t first_above(const Dictionary& dictionary, uint32_t from, const Value& value, bool or_equal) {
  auto end = static_cast<uint32_t>(dictionary.size());
  while (from < end) {
    const uint32_t middle = from + ((end - from) / 2);
    const int order = dictionary.take({&middle, 1}).value(0).compare(value);
    if (order > 0 || (order == 0 && or_equal)) {
      end = middle;
    } else {
      from = middle + 1;
    }
  }
  return from;
}

}  // namespace

std::shared_ptr<const Dictionary> Dictionary::of(Vector entries, bool sorted, size_t scanned_rows) {
  STOA_ASSERT(entries.is_flat() && entries.nulls() == nullptr && is_scalar(entries.physical()));
  const Traits traits{
      .physical = entries.physical(), .size = entries.size(), .sorted = sorted, .scanned_rows = scanned_rows};
  return std::make_shared<MemoryDictionary>(traits, std::move(entries));
}

bool Dictionary::worth_reading_whole(size_t rows) const {
  // An entry read in order costs a fraction of one that is looked up.
  constexpr size_t lookup_cost = 6;
  const size_t expected_rows = std::max(rows, traits_.scanned_rows * std::min(rows, batch_rows) / batch_rows);
  return size() <= expected_rows * lookup_cost;
}

CodeRange Dictionary::find(const ValueRange& range) const {
  STOA_ASSERT(sorted());
  CodeRange codes{.begin = 0, .end = static_cast<uint32_t>(size())};
  if (!range.low.is_null()) codes.begin = first_above(*this, 0, range.low, range.low_included);
  if (!range.high.is_null()) codes.end = first_above(*this, codes.begin, range.high, !range.high_included);
  return codes;
}

}  // namespace stoa
