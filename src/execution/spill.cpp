#include "execution/spill.h"

#include <numeric>

#include "execution/operators.h"
#include "stoa/base/bytes.h"
#include "stoa/columns/hash.h"

namespace stoa {
namespace {

template <typename T>
void put_values(std::span<const T> values, ByteWriter& out) {
  out.put_bytes({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

template <typename T>
Buffer<T> get_values(ByteReader& in, size_t count) {
  Buffer<T> values(count);
  in.get_bytes(count * sizeof(T)).copy(reinterpret_cast<char*>(values.data()), count * sizeof(T));
  return values;
}

void put_vector(const Vector& any, ByteWriter& out) {
  const Vector vector = any.flatten();
  out.put(vector.physical());
  out.put_varint(vector.size());
  if (vector.physical() == Physical::string) {
    for (const std::string_view text : vector.values<std::string_view>()) out.put_string(text);
  } else if (is_number(vector.physical())) {
    visit_width(byte_width(vector.physical()), [&]<typename T>() { put_values(vector.values<T>(), out); });
  } else {
    out.put_varint(vector.children().size());
    for (const Vector& child : vector.children()) put_vector(child, out);
    if (vector.physical() == Physical::array) put_values(vector.offsets(), out);
  }
  out.put(vector.nulls() != nullptr);
  if (vector.nulls() != nullptr) put_values<uint8_t>({vector.nulls(), vector.size()}, out);
}

/// Its strings point into what `in` reads, which `owner` keeps.
Vector get_vector(ByteReader& in, const Owner& owner) {
  const auto physical = in.get<Physical>();
  const size_t rows = in.get_varint();
  Vector vector;
  if (physical == Physical::string) {
    Buffer<std::string_view> views(rows);
    for (std::string_view& text : views) text = in.get_string();
    vector = Vector(std::move(views), owner);
  } else if (is_number(physical)) {
    vector = Vector::from_bytes(physical, get_values<char>(in, rows * byte_width(physical)));
  } else {
    std::vector<Vector> children(in.get_varint());
    for (Vector& child : children) child = get_vector(in, owner);
    vector = physical == Physical::array ? Vector::array(get_values<uint32_t>(in, rows + 1), children[0])
                                         : Vector::tuple(std::move(children), rows);
  }
  return in.get<bool>() ? vector.with_nulls(Vector(get_values<uint8_t>(in, rows))) : vector;
}

class SpilledRows final : public BatchSource {
 public:
  SpilledRows(const SpillFile& file, std::span<const SpillFile::Entry> entries) : file_(file), entries_(entries) {}

  Morsel next() override {
    constexpr size_t morsel_bytes = 256 << 10;
    size_t count = 0;
    for (size_t bytes = 0; count < entries_.size() && bytes < morsel_bytes;) bytes += entries_[count++].size;
    if (count == 0) return {};
    return
        [this, entries = std::exchange(entries_, entries_.subspan(count)).first(count)](const BatchConsumer& consume) {
          std::vector<Batch> batches;
          for (const SpillFile::Entry entry : entries) batches.push_back(file_.read(entry));
          consume(Batch::concat(batches));
        };
  }

  [[nodiscard]] bool is_streaming() const override { return false; }

 private:
  const SpillFile& file_;
  std::span<const SpillFile::Entry> entries_;
};

}  // namespace

SpillFile::Entry SpillFile::write(const Batch& batch) {
  std::string bytes;
  ByteWriter out(bytes);
  put_vector(Vector::tuple(batch.columns, batch.rows), out);
  return {.offset = file_->append(bytes), .size = bytes.size()};
}

Batch SpillFile::read(Entry entry) const {
  const auto bytes = std::make_shared<Buffer<char>>(entry.size);
  file_->read(entry.offset, *bytes);
  ByteReader in({bytes->data(), bytes->size()});
  const Vector rows = get_vector(in, bytes);
  return {.columns = {rows.children().begin(), rows.children().end()}, .rows = rows.size()};
}

Buffer<uint32_t> spill_partitions_of(std::span<const Vector> keys, size_t rows, size_t depth) {
  Buffer<uint32_t> partitions(rows);
  std::ranges::transform(hash_rows(keys, rows, depth + 1), partitions.begin(),
                         [](uint64_t hash) { return (hash >> 32) % spill_partitions; });
  return partitions;
}

PartitionOrder::PartitionOrder(std::span<const uint32_t> partitions) : rows(partitions.size()) {
  for (const uint32_t partition : partitions) ++starts[partition + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  PartitionStarts next = starts;
  uint32_t* const ordered = rows.data();
  for (uint32_t row = 0; const uint32_t partition : partitions) ordered[next[partition]++] = row++;
}

PartitionedRows::PartitionedRows(const Resources& resources, size_t depth)
    : file_(resources),
      depth_(depth),
      pending_limit_(std::min<size_t>(resources.control.memory.room() / 32 / resources.workers.count(), 8 << 20)),
      pending_(resources.workers.count()) {}

void PartitionedRows::add(Batch batch, std::span<const Vector> keys, size_t worker) {
  Pending& pending = pending_[worker];
  pending.partitions.append(spill_partitions_of(keys, batch.rows, depth_));
  for (Vector& column : batch.columns) column = column.flatten_deep();
  pending.bytes += batch.byte_size() + (batch.rows * sizeof(uint32_t));
  pending.batches.push_back(std::move(batch));
  if (pending.bytes >= pending_limit_) write(pending);
}

void PartitionedRows::write(Pending& pending) {
  if (pending.batches.empty()) return;
  const Batch all = Batch::concat(std::exchange(pending.batches, {}));
  const PartitionOrder order(pending.partitions);
  pending = {};
  for (size_t partition = 0; partition < spill_partitions; ++partition) {
    if (order.rows_of(partition).empty()) continue;
    const SpillFile::Entry entry = file_.write(all.take(order.rows_of(partition)));
    const std::lock_guard lock(mutex_);
    entries_[partition].push_back(entry);
  }
}

void PartitionedRows::flush() {
  for (Pending& pending : pending_) write(pending);
}

Source PartitionedRows::read(size_t partition) const {
  return std::make_unique<SpilledRows>(file_, entries_[partition]);
}

HeldRows hold_or_spill(Source input, size_t most_bytes, size_t row_bytes, const KeysOf& keys_of,
                       const Resources& resources, size_t depth) {
  HeldRows held;
  const auto spill = [&] {
    if (!held.spilled) held.spilled = std::make_shared<PartitionedRows>(resources, depth);
    resources.workers.run(held.batches.size(), [&](size_t i, size_t worker) {
      const Batch batch = std::move(held.batches[i]);
      held.spilled->add(batch, keys_of(batch), worker);
    });
    held.batches.clear();
  };
  size_t bytes = 0;
  OrderedReader reader(std::move(input), resources);
  while (std::optional<Batch> batch = reader.next()) {
    bytes += batch->byte_size() + (batch->rows * row_bytes);
    held.batches.push_back(std::move(*batch));
    if (most_bytes != SIZE_MAX && is_crowded_out(bytes)) most_bytes = 0;
    if (bytes > most_bytes && held.batches.size() >= 4 * resources.workers.count()) spill();
  }
  if (bytes <= most_bytes) return held;
  spill();
  held.spilled->flush();
  return held;
}

Source for_each_partition(std::function<Source(size_t partition)> open) {
  const auto shared = std::make_shared<decltype(open)>(std::move(open));
  std::vector<std::function<Source()>> partitions;
  for (size_t partition = 0; partition < spill_partitions; ++partition) {
    partitions.emplace_back([shared, partition] { return (*shared)(partition); });
  }
  return concatenate(std::move(partitions));
}

}  // namespace stoa
