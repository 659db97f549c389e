#include "stoa/columns/sort.h"

#include <hwy/contrib/sort/vqsort.h>

#include <cmath>
#include <numeric>

#include "stoa/columns/dictionary.h"
#include "stoa/columns/order_key.h"

namespace stoa {
namespace {

/// Places in the sorted order.
struct Span {
  uint32_t begin = 0;
  uint32_t end = 0;

  [[nodiscard]] size_t size() const { return end - begin; }
};

/// What sorts apart from the values, in either direction.
enum class Rank : uint8_t { value, nan, null };

template <typename T>
bool is_nan(T value) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(value);
  return false;
}

template <typename T>
int three_way(const T& a, const T& b) {
  return static_cast<int>(b < a) - static_cast<int>(a < b);
}

int three_way(std::string_view a, std::string_view b) { return a.compare(b); }

/// Seven bytes from `depth` on, then how many bytes are left, up to 8: such keys compare as the strings do.
uint64_t string_key(std::string_view text, size_t depth) {
  const size_t left = text.size() - depth;
  uint64_t bytes = 0;
  if (left >= 8) {
    std::memcpy(&bytes, text.data() + depth, 8);
  } else {
    for (size_t i = 0; i < left; ++i) bytes |= uint64_t{static_cast<uint8_t>(text[depth + i])} << (8 * i);
  }
  return (std::byteswap(bytes) & ~uint64_t{0xFF}) | std::min<size_t>(left, 8);
}

/// Sorts one column at a time: each orders the spans of rows that the columns before it left tied. Rows are sorted
/// as 64-bit words that hold the leading bits of a key above the row's place, which keeps equal rows in order.
class RowSorter {
 public:
  RowSorter(size_t rows, Span wanted) : wanted_(wanted), rows_(rows), moved_rows_(rows), keys_(rows), words_(rows) {
    std::iota(rows_.begin(), rows_.end(), 0);
    note_tie({.begin = 0, .end = static_cast<uint32_t>(rows)}, ties_);
  }

  void refine(const Vector& column, SortOrder order) {
    if (ties_.empty() || column.is_constant()) return;
    if (column.physical() == Physical::tuple) {
      for (const Vector& member : column.children()) refine(member, order);
      return;
    }
    Vector values = column.is_coded() && column.dictionary().sorted() ? column.code_vector() : column;
    values = values.is_coded() ? decode_tied(values) : values.flatten_deep();
    const Buffer<Span> spans = std::move(ties_);
    if (values.physical() == Physical::array) {
      for (const Span span : spans) {
        sort_by_comparing(span, [&](uint32_t a, uint32_t b) { return compare_rows(values, a, values, b, order); });
      }
      return;
    }
    visit_scalar(values.physical(), [&]<typename T>() {
      const T* data = values.values<T>().data();
      for (Span span : spans) {
        if (const uint8_t* nulls = values.nulls())
          span = set_aside(span, order, [&](uint32_t r) { return nulls[r] != 0; });
        if constexpr (std::is_floating_point_v<T>) {
          span = set_aside(span, order, [&](uint32_t row) { return std::isnan(data[row]); });
        }
        if (matters(span)) sort_values(span, data, order.descending);
      }
    });
  }

  [[nodiscard]] Buffer<uint32_t> finish() && {
    if (wanted_.size() == rows_.size()) return std::move(rows_);
    return Buffer<uint32_t>(std::span<const uint32_t>(rows_).subspan(wanted_.begin, wanted_.size()));
  }

 private:
  static constexpr size_t few_rows = 16;

  [[nodiscard]] bool matters(Span span) const {
    return span.size() > 1 && span.begin < wanted_.end && span.end > wanted_.begin;
  }

  void note_tie(Span span, Buffer<Span>& ties) const {
    if (matters(span)) ties.push_back(span);
  }

  /// Notes each run of places in `span` that are `equal` to the one before.
  template <typename Equal>
  void note_runs(Span span, Buffer<Span>& ties, const Equal& equal) const {
    for (uint32_t begin = span.begin, end = begin; begin < span.end; begin = end) {
      for (++end; end < span.end && equal(end - 1, end);) ++end;
      note_tie({.begin = begin, .end = end}, ties);
    }
  }

  /// `coded` as a flat vector that is right for the rows still tied.
  [[nodiscard]] Vector decode_tied(const Vector& coded) const {
    Buffer<uint32_t> tied;
    for (const Span span : ties_) tied.append({rows_.data() + span.begin, span.size()});
    Buffer<uint32_t> places(coded.size(), 0);
    for (uint32_t i = 0; i < tied.size(); ++i) places[tied[i]] = i;
    return coded.take(tied).flatten().take(places);
  }

  /// Moves the `special` rows to their end of `span` as a tie, and returns the places of the others.
  template <typename Special>
  Span set_aside(Span span, SortOrder order, const Special& special) {
    uint32_t* middle = &rows_[span.begin];
    uint32_t* later = moved_rows_.data();
    for (uint32_t i = span.begin; i < span.end; ++i)
      *(special(rows_[i]) == order.nulls_first ? middle : later)++ = rows_[i];
    std::copy(moved_rows_.data(), later, middle);
    const Span front{.begin = span.begin, .end = static_cast<uint32_t>(middle - rows_.data())};
    const Span back{.begin = front.end, .end = span.end};
    note_tie(order.nulls_first ? front : back, ties_);
    return order.nulls_first ? back : front;
  }

  template <typename Compare>
  void sort_by_comparing(Span span, const Compare& compare) {
    std::sort(&rows_[span.begin], &rows_[span.end], [&](uint32_t a, uint32_t b) {
      const int order = compare(a, b);
      return order < 0 || (order == 0 && a < b);
    });
    note_runs(span, ties_, [&](uint32_t a, uint32_t b) { return compare(rows_[a], rows_[b]) == 0; });
  }

  template <typename T>
  void sort_values(Span span, const T* values, bool descending) {
    const uint64_t flip = descending ? ~uint64_t{0} : 0;
    if constexpr (sizeof(T) <= 8) {
      sort_by_key(span, ties_, [&](uint32_t row) { return order_key(values[row]) ^ flip; });
    } else {
      Buffer<Span> halves;
      sort_by_key(span, halves,
                  [&](uint32_t row) { return static_cast<uint64_t>(order_key(values[row]) >> 64) ^ flip; });
      for (const Span half : halves) {
        sort_by_key(half, ties_, [&](uint32_t row) { return static_cast<uint64_t>(values[row]) ^ flip; });
      }
    }
  }

  void sort_values(Span whole, const std::string_view* strings, bool descending) {
    const uint64_t flip = descending ? ~uint64_t{0} : 0;
    std::vector<std::pair<Span, size_t>> pending = {{whole, 0}};
    Buffer<Span> tied;
    while (!pending.empty()) {
      const auto [span, depth] = pending.back();
      pending.pop_back();
      if (span.size() <= few_rows) {
        sort_by_comparing(span, [&](uint32_t a, uint32_t b) {
          return strings[descending ? b : a].substr(depth).compare(strings[descending ? a : b].substr(depth));
        });
        continue;
      }
      tied.clear();
      sort_by_key(span, tied, [&](uint32_t row) { return string_key(strings[row], depth) ^ flip; });
      for (const Span tie : tied) {
        if (strings[rows_[tie.begin]].size() < depth + 8) {
          ties_.push_back(tie);
        } else {
          pending.emplace_back(tie, depth + 7);
        }
      }
    }
  }

  /// Orders `span` by the 64-bit `key` of each row, and notes in `ties` where keys are equal.
  template <typename Key>
  void sort_by_key(Span span, Buffer<Span>& ties, const Key& key) {
    for (uint32_t i = span.begin; i < span.end; ++i) keys_[i] = key(rows_[i]);
    sort_keys(span, ties);
  }

  void sort_keys(Span span, Buffer<Span>& ties) {
    if (std::is_sorted(&keys_[span.begin], &keys_[span.end])) {
      note_runs(span, ties, [&](uint32_t a, uint32_t b) { return keys_[a] == keys_[b]; });
      return;
    }
    const auto [min, max] = extremes_of(&keys_[span.begin], span.size());
    const int place_bits = std::bit_width(span.size() - 1);
    const int dropped_bits = std::max(0, static_cast<int>(std::bit_width(max - min)) + place_bits - 64);
    uint64_t* words = &words_[span.begin];
    for (size_t i = 0; i < span.size(); ++i)
      words[i] = ((keys_[span.begin + i] - min) >> dropped_bits << place_bits) | i;

    const Span sorted = discard_unwanted(span, place_bits);
    sort_words({&words_[sorted.begin], sorted.size()});
    const auto origin = [&](uint32_t i) { return span.begin + (words_[i] & ((uint64_t{1} << place_bits) - 1)); };
    for (uint32_t i = sorted.begin; i < sorted.end; ++i) moved_rows_[i] = rows_[origin(i)];
    std::copy(&moved_rows_[sorted.begin], &moved_rows_[sorted.end], &rows_[sorted.begin]);

    const auto same_lead = [&](uint32_t a, uint32_t b) { return (words_[a] ^ words_[b]) >> place_bits == 0; };
    if (dropped_bits == 0) {
      note_runs(sorted, ties, same_lead);
      return;
    }
    Buffer<Span> unsettled;
    note_runs(sorted, unsettled, same_lead);
    for (const Span run : unsettled) {
      for (uint32_t i = run.begin; i < run.end; ++i) words_[i] = keys_[origin(i)];
    }
    for (const Span run : unsettled) {
      std::copy(&words_[run.begin], &words_[run.end], &keys_[run.begin]);
      sort_keys(run, ties);
    }
  }

  /// Narrows `span` by histograms to the words that may end up at a wanted place, keeping equal keys together.
  Span discard_unwanted(Span span, int place_bits) {
    constexpr int bucket_bits = 11;
    const auto overlap = [&] { return std::min(span.end, wanted_.end) - std::max(span.begin, wanted_.begin); };
    while (span.size() > (size_t{1} << bucket_bits) && span.size() > size_t{2} * overlap()) {
      const std::span<uint64_t> words(&words_[span.begin], span.size());
      const auto [min, max] = extremes_of(words.data(), words.size());
      const int range_bits = std::bit_width((max >> place_bits) - (min >> place_bits));
      const int shift = std::max(0, range_bits - bucket_bits);
      const auto bucket = [&](uint64_t word) { return ((word >> place_bits) - (min >> place_bits)) >> shift; };
      std::array<uint32_t, (1 << bucket_bits) + 1> starts{};
      starts[0] = span.begin;
      for (const uint64_t word : words) ++starts[bucket(word) + 1];
      std::partial_sum(starts.begin(), starts.end(), starts.begin());

      const size_t first = std::ranges::upper_bound(starts, std::max(span.begin, wanted_.begin)) - starts.begin() - 1;
      const size_t end = std::ranges::lower_bound(starts, std::min(span.end, wanted_.end)) - starts.begin();
      const Span kept{.begin = starts[first], .end = starts[end]};
      if (kept.size() == span.size()) break;
      size_t count = 0;
      for (const uint64_t word : words) {
        words[count] = word;
        count += static_cast<size_t>(bucket(word) - first < end - first);
      }
      std::memmove(&words_[kept.begin], words.data(), count * sizeof(uint64_t));
      span = kept;
    }
    return span;
  }

  Span wanted_;
  Buffer<uint32_t> rows_;
  Buffer<uint32_t> moved_rows_;
  Buffer<uint64_t> keys_;
  Buffer<uint64_t> words_;
  Buffer<Span> ties_;
};

int compare_ranks(Rank a, Rank b, SortOrder order) { return order.nulls_first ? three_way(b, a) : three_way(a, b); }

}  // namespace

void sort_words(std::span<uint64_t> words) {
  thread_local const hwy::Sorter sorter;
  sorter(words.data(), words.size(), hwy::SortAscending());
}

Buffer<uint32_t> sort_rows(std::span<const SortColumn> columns, size_t rows, size_t begin, size_t end) {
  constexpr size_t most_rows = std::numeric_limits<uint32_t>::max();
  if (rows > most_rows) throw Error(ErrorCode::too_many_rows, "Cannot sort {} rows: at most {}", rows, most_rows);
  end = std::min(end, rows);
  if (begin >= end) return {};
  RowSorter sorter(rows, {.begin = static_cast<uint32_t>(begin), .end = static_cast<uint32_t>(end)});
  for (const SortColumn& column : columns) sorter.refine(column.values, column.order);
  return std::move(sorter).finish();
}

int compare_rows(const Vector& a, size_t i, const Vector& b, size_t j, SortOrder order) {
  const int direction = order.descending ? -1 : 1;
  if (is_scalar(a.physical())) {
    return visit_scalar(a.physical(), [&]<typename T>() {
      const auto rank = [](const Vector& vector, size_t row) {
        if (vector.is_null(row)) return Rank::null;
        return is_nan(vector.values<T>()[row]) ? Rank::nan : Rank::value;
      };
      if (rank(a, i) != Rank::value || rank(b, j) != Rank::value) return compare_ranks(rank(a, i), rank(b, j), order);
      return direction * three_way(three_way(a.values<T>()[i], b.values<T>()[j]), 0);
    });
  }
  if (a.physical() == Physical::tuple) {
    for (size_t member = 0; member < a.children().size(); ++member) {
      if (const int result = compare_rows(a.children()[member], i, b.children()[member], j, order)) return result;
    }
    return 0;
  }
  size_t x = a.offsets()[i];
  size_t y = b.offsets()[j];
  for (; x < a.offsets()[i + 1] && y < b.offsets()[j + 1]; ++x, ++y) {
    if (const int result = compare_rows(a.elements(), x, b.elements(), y, order)) return result;
  }
  return direction * three_way(a.offsets()[i + 1] - x, b.offsets()[j + 1] - y);
}

}  // namespace stoa
