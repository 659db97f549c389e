#include <cstring>
#include <numeric>

#include "execution/row_numbering.h"
#include "execution/window.h"

namespace stoa {
namespace {

/// States of one function, which start empty.
class StateArray {
 public:
  StateArray(const AggregateFunction& function, size_t count)
      : function_(function), count_(count), size_(function.state_size()), words_(count * size_ / sizeof(uint64_t), 0) {}
  StateArray(const StateArray&) = delete;
  StateArray& operator=(const StateArray&) = delete;
  ~StateArray() { function_.destroy(from(0), count_); }

  [[nodiscard]] States from(size_t index) {
    return {.first = reinterpret_cast<char*>(words_.data()) + (index * size_), .stride = size_};
  }

  void merge(size_t index, States later) { function_.merge(from(index), std::array{0U}, later); }
  [[nodiscard]] Vector finish() { return function_.finish(from(0), count_); }

  // These require plain states.
  void assign(size_t index, States other) { std::memcpy(from(index).first, other.first, size_); }
  void clear(size_t index) { std::memset(from(index).first, 0, size_); }

 private:
  const AggregateFunction& function_;
  size_t count_;
  size_t size_;
  Buffer<uint64_t> words_;
};

/// Drops each frame that repeats the one before. Returns, for each row, which of the others is its own.
Buffer<uint32_t> find_distinct(const Frames& all, Frames& distinct) {
  Buffer<uint32_t> places(all.begins.size());
  for (size_t row = 0; row < places.size(); ++row) {
    if (row == 0 || all.begins[row] != all.begins[row - 1] || all.ends[row] != all.ends[row - 1]) {
      distinct.begins.push_back(all.begins[row]);
      distinct.ends.push_back(all.ends[row]);
    }
    places[row] = static_cast<uint32_t>(distinct.begins.size() - 1);
  }
  return places;
}

/// A frame is two merged states: one from its begin up to a middle, and one from there on. The first kind is made
/// for all rows up to the end whenever a begin passes the middle, so each row is merged twice at most.
Vector slide(const AggregateFunction& function, const Batch& arguments, const Frames& frames) {
  Buffer<uint32_t> own(arguments.rows);
  std::iota(own.begin(), own.end(), 0);
  StateArray rows(function, arguments.rows);
  function.add(rows.from(0), own, arguments.columns);

  StateArray results(function, frames.begins.size());
  StateArray tail(function, 1);
  size_t middle = 0;
  size_t reached = 0;
  for (size_t i = 0; i < frames.begins.size(); ++i) {
    const size_t begin = frames.begins[i];
    if (begin > middle) {
      reached = std::max(reached, begin);
      for (size_t row = reached; row > begin + 1; --row) rows.merge(row - 2, rows.from(row - 1));
      middle = reached;
      tail.clear(0);
    }
    for (; reached < frames.ends[i]; ++reached) tail.merge(0, rows.from(reached));
    results.assign(i, begin < middle ? rows.from(begin) : tail.from(0));
    if (begin < middle) results.merge(i, tail.from(0));
  }
  return results.finish();
}

/// For each row, one more than the last row before it that is equal, or 0.
Buffer<uint32_t> find_repeats(const AggregateCall& call, const Batch& arguments) {
  std::vector<Type> types;
  for (const ExpressionPtr& argument : call.arguments) types.push_back(argument->type);
  RowNumbering numbering(types);
  Buffer<uint32_t> repeats = numbering.number(arguments.columns, arguments.rows);
  Buffer<uint32_t> last(numbering.size(), 0);
  for (uint32_t row = 0; row < repeats.size(); ++row) repeats[row] = std::exchange(last[repeats[row]], row + 1);
  return repeats;
}

/// Adds the rows of each frame to a state of its own.
Vector aggregate_each(const AggregateCall& call, const Batch& arguments, const Frames& frames, QueryControl& control) {
  const Buffer<uint32_t> repeats = call.distinct ? find_repeats(call, arguments) : Buffer<uint32_t>();
  std::vector<Vector> pieces;
  Buffer<uint32_t> rows;
  Buffer<uint32_t> groups;
  for (size_t next = 0; next < frames.begins.size(); rows.clear(), groups.clear()) {
    control.check();
    uint32_t count = 0;
    for (; next < frames.begins.size() && rows.size() < batch_rows; ++next, ++count) {
      for (uint32_t row = frames.begins[next]; row < frames.ends[next]; ++row) {
        if (!call.distinct || repeats[row] <= frames.begins[next]) rows.push_back(row);
      }
      groups.resize(rows.size(), count);
    }
    StateArray states(*call.function, count);
    if (!rows.empty()) call.function->add(states.from(0), groups, arguments.take(rows).columns);
    pieces.push_back(states.finish());
  }
  return Vector::concat(pieces);
}

}  // namespace

Vector aggregate_frames(const step::WindowFunction& function, std::span<const Vector> arguments, const Frames& frames,
                        QueryControl& control) {
  const Batch batch{.columns = {arguments.begin(), arguments.end()}, .rows = frames.begins.size()};
  Frames distinct;
  const Buffer<uint32_t> places = find_distinct(frames, distinct);
  const bool may_overlap = function.frame.begin || function.frame.end;
  const Vector results = function.has_plain_states && may_overlap
                             ? slide(*function.aggregate.function, batch, distinct)
                             : aggregate_each(function.aggregate, batch, distinct, control);
  return results.take(places);
}

}  // namespace stoa
