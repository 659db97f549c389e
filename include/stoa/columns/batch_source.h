#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "stoa/columns/vector.h"

namespace stoa {

using BatchConsumer = std::function<void(Batch)>;

/// A share of a source's work, of a millisecond or so: it passes its batches on in order. Morsels run once each, on
/// any thread and at the same time as each other and as BatchSource::next, and end before their source does.
using Morsel = std::move_only_function<void(const BatchConsumer&)>;

/// Rows that come in order, cut into morsels: a table scan, a file being parsed, the output of an aggregation.
class BatchSource {
 public:
  virtual ~BatchSource() = default;

  /// The next morsel, or an empty function at the end and ever after. Called on the query's own thread, so it may
  /// wait for a client, and should leave the real work to the morsel.
  [[nodiscard]] virtual Morsel next() = 0;

  /// Whether a waiting morsel holds data, or next() does real work, so that few should be fetched ahead.
  [[nodiscard]] virtual bool is_streaming() const { return true; }
};

/// A source of rows that are in memory already.
[[nodiscard]] std::unique_ptr<BatchSource> source_of(std::vector<Batch> batches);

}  // namespace stoa
