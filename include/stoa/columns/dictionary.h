#pragma once

#include <memory>
#include <span>
#include <vector>

#include "stoa/columns/vector.h"

namespace stoa {

/// The codes from `begin` up to, but without, `end`.
struct CodeRange {
  uint32_t begin = 0;
  uint32_t end = 0;
};

/// The numbers or strings that the codes of vectors stand for. It holds no NULL. It may have millions of entries and
/// decode them only when asked, so work on codes and ask for entries late. Many batches share one object, whose
/// address identifies it for as long as it is held. Thread-safe.
class Dictionary {
 public:
  struct Traits {
    Physical physical = Physical::string;
    size_t size = 0;

    /// The entries rise strictly, so codes compare as their values do. Otherwise entries may even repeat.
    bool sorted = false;

    /// About how many rows the query reads with this dictionary, before any filter.
    size_t scanned_rows = 0;

    /// The query is unlikely to meet another dictionary in this column.
    bool alone = false;
  };

  explicit Dictionary(const Traits& traits) : traits_(traits) {}
  virtual ~Dictionary() = default;

  /// A dictionary of entries that are in memory. Requires: they are flat and have no NULL marks.
  [[nodiscard]] static std::shared_ptr<const Dictionary> of(Vector entries, bool sorted, size_t scanned_rows);

  [[nodiscard]] const Traits& traits() const { return traits_; }
  [[nodiscard]] size_t size() const { return traits_.size; }
  [[nodiscard]] bool sorted() const { return traits_.sorted; }

  /// Whether going through all entries once beats looking up each row, if batches go on bringing `rows` rows.
  [[nodiscard]] bool worth_reading_whole(size_t rows) const;

  /// Neighbouring entries as a flat vector: the fast way through many.
  [[nodiscard]] virtual Vector slice(size_t begin, size_t count) const = 0;

  /// The entries with these codes as a flat vector.
  [[nodiscard]] virtual Vector take(std::span<const uint32_t> codes) const = 0;

  /// The codes whose entries lie in `range`, by binary search. Requires: sorted().
  [[nodiscard]] CodeRange find(const ValueRange& range) const;

 private:
  Traits traits_;
};

}  // namespace stoa
