#include <algorithm>
#include <bit>
#include <optional>

#include "stoa/columns/dictionary.h"
#include "stoa/columns/sort.h"
#include "stoa/columns/string_table.h"
#include "stoa/encoding/column_writer.h"

namespace stoa {
namespace {

/// Fewer strings than this are stored plain.
constexpr size_t least_coded_rows = 64;

constexpr size_t trial_rows = 200'000;

/// Whether over nine tenths of the bytes of the first strings are in strings not seen before. A bit for each hash is
/// enough to tell, and it ends as soon as too many have come again.
bool are_mostly_unique(std::span<const std::string_view> texts) {
  constexpr size_t bits_per_string = 64;
  texts = texts.first(std::min(trial_rows, texts.size()));
  size_t bytes = 0;
  for (const std::string_view text : texts) bytes += text.size();
  Buffer<uint64_t> seen(std::bit_ceil(texts.size() * bits_per_string) / 64, 0);
  size_t repeated_bytes = 0;
  for (size_t i = 0; i < texts.size() && 10 * repeated_bytes < bytes; ++i) {
    const uint64_t hash = hash_bytes(texts[i]);
    uint64_t& word = seen[(hash / 64) & (seen.size() - 1)];
    repeated_bytes += texts[i].size() * ((word >> (hash % 64)) & 1);
    word |= uint64_t{1} << (hash % 64);
  }
  return 10 * repeated_bytes < bytes;
}

/// `strings`, which are flat, as codes into a sorted dictionary.
Vector code_strings(const Vector& strings, const Workers& workers) {
  constexpr size_t step = 256;
  const std::span<const std::string_view> texts = strings.values<std::string_view>();
  StringTable table;
  Buffer<uint32_t> codes(texts.size());
  for (size_t begin = 0; begin < texts.size(); begin += step) {
    const size_t count = std::min(step, texts.size() - begin);
    std::array<uint64_t, step> hashes;
    table.reserve(count);
    for (size_t i = 0; i < count; ++i) hashes[i] = hash_bytes(texts[begin + i]);
    table.prefetch({hashes.data(), count});
    for (size_t i = 0; i < count; ++i) codes[begin + i] = table.insert(texts[begin + i], hashes[i], std::identity());
  }

  const SortColumn distinct{.values = Vector(Buffer<std::string_view>(table.strings()), strings.bytes_owner())};
  const Buffer<uint32_t> order = sort_rows({&distinct, 1}, table.size(), workers);
  Buffer<uint32_t> ranks(order.size());
  for (uint32_t rank = 0; rank < order.size(); ++rank) ranks[order[rank]] = rank;
  for (uint32_t& code : codes) code = ranks[code];
  return Vector::coded(Vector(std::move(codes)), Dictionary::of(distinct.values.take(order), true, texts.size()));
}

/// Walks through the entries of a sorted dictionary that are in use, and learns their codes in a merged one.
class DictionaryCursor {
 public:
  explicit DictionaryCursor(const Dictionary& dictionary)
      : dictionary_(&dictionary), new_codes_(dictionary.size(), unused) {}

  [[nodiscard]] const Dictionary* dictionary() const { return dictionary_; }
  [[nodiscard]] std::string_view entry() const { return entry_; }
  [[nodiscard]] uint32_t new_code(uint32_t code) const { return new_codes_[code]; }

  void use(std::span<const uint32_t> codes) {
    for (const uint32_t code : codes) new_codes_[code] = 0;
  }

  void assign(uint32_t new_code) { new_codes_[next_ - 1] = new_code; }

  /// Steps to the next entry in use, if there is one.
  bool advance() {
    constexpr size_t page_entries = 1024;
    while (next_ < new_codes_.size() && new_codes_[next_] == unused) ++next_;
    if (next_ == new_codes_.size()) return false;
    if (next_ >= page_begin_ + page_.size()) {
      page_begin_ = next_ / page_entries * page_entries;
      page_ = dictionary_->slice(page_begin_, std::min(page_entries, new_codes_.size() - page_begin_));
    }
    entry_ = page_.values<std::string_view>()[next_++ - page_begin_];
    return true;
  }

 private:
  static constexpr uint32_t unused = UINT32_MAX;

  const Dictionary* dictionary_;
  Buffer<uint32_t> new_codes_;
  size_t next_ = 0;
  Vector page_;
  size_t page_begin_ = 0;
  std::string_view entry_;
};

Vector merge_entries(std::span<DictionaryCursor> cursors) {
  std::vector<DictionaryCursor*> heap;  // The lowest entry is first.
  for (DictionaryCursor& cursor : cursors) {
    if (cursor.advance()) heap.push_back(&cursor);
  }
  std::ranges::sort(heap, {}, &DictionaryCursor::entry);
  const auto bytes = std::make_shared<StringPages>();
  Buffer<std::string_view> entries;
  while (!heap.empty()) {
    DictionaryCursor* cursor = heap.front();
    if (entries.empty() || entries.back() != cursor->entry()) entries.push_back(bytes->keep(cursor->entry()));
    cursor->assign(static_cast<uint32_t>(entries.size() - 1));
    if (!cursor->advance()) {
      cursor = heap.back();
      heap.pop_back();
    }
    size_t place = 0;
    for (size_t child = 1; child < heap.size(); place = child, child = (2 * child) + 1) {
      child += static_cast<size_t>(child + 1 < heap.size() && heap[child + 1]->entry() < heap[child]->entry());
      if (cursor->entry() <= heap[child]->entry()) break;
      heap[place] = heap[child];
    }
    if (!heap.empty()) heap[place] = cursor;
  }
  return {std::move(entries), bytes};
}

/// Requires: each piece is coded, with a sorted dictionary.
Vector merge_dictionaries(std::span<const Vector> pieces, size_t rows) {
  std::vector<DictionaryCursor> cursors;
  const auto cursor_of = [&](const Vector& piece) -> DictionaryCursor& {
    const auto found = std::ranges::find(cursors, &piece.dictionary(), &DictionaryCursor::dictionary);
    return found != cursors.end() ? *found : cursors.emplace_back(piece.dictionary());
  };
  for (const Vector& piece : pieces) cursor_of(piece).use(piece.codes());
  Vector entries = merge_entries(cursors);
  Buffer<uint32_t> codes;
  codes.reserve(rows);
  for (const Vector& piece : pieces) {
    const DictionaryCursor& cursor = cursor_of(piece);
    std::ranges::transform(piece.codes(), codes.extend(piece.size()), [&](uint32_t c) { return cursor.new_code(c); });
  }
  return Vector::coded(Vector(std::move(codes)), Dictionary::of(std::move(entries), true, rows));
}

Vector join_strings(std::span<const Vector> pieces, const Workers& workers) {
  const auto is_ready = [](const Vector& piece) { return piece.is_coded() && piece.dictionary().sorted(); };
  std::vector<Vector> others;
  std::vector<Vector> marks;
  size_t rows = 0;
  for (const Vector& piece : pieces) {
    if (!is_ready(piece)) others.push_back(piece.flatten());
    marks.push_back(piece.null_marks());
    rows += piece.size();
  }
  if (rows < least_coded_rows) return Vector::concat(pieces).flatten();

  std::optional<Vector> coded;
  if (!others.empty()) {
    const Vector flat = Vector::concat(others);
    if (flat.size() > rows / 2 && are_mostly_unique(flat.values<std::string_view>())) {
      return flat.size() == rows ? flat : Vector::concat(pieces).flatten();
    }
    coded = code_strings(flat, workers);
  }
  if (!coded || coded->size() < rows) {
    std::vector<Vector> ready;
    size_t taken = 0;
    for (const Vector& piece : pieces) {
      ready.push_back(is_ready(piece) ? piece : coded->slice(std::exchange(taken, taken + piece.size()), piece.size()));
    }
    coded = merge_dictionaries(ready, rows);
  }
  return std::ranges::any_of(pieces, &Vector::nulls) ? coded->with_nulls(Vector::concat(marks)) : *coded;
}

}  // namespace

Vector join_for_writing(std::span<const Vector> pieces, const Workers& workers) {
  const Physical physical = pieces[0].physical();
  if (physical == Physical::string) return join_strings(pieces, workers);
  if (is_number(physical)) return Vector::concat(pieces).flatten();
  return Vector::concat_nested(pieces, [](std::span<const Vector> children) { return join_for_writing(children); });
}

}  // namespace stoa
