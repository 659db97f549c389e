#include "engine/partitioner.h"

#include <algorithm>
#include <chrono>
#include <numeric>

#include "stoa/base/bytes.h"
#include "stoa/base/checksum.h"
#include "stoa/base/settings.h"
#include "stoa/columns/runs.h"
#include "stoa/columns/selection.h"
#include "stoa/columns/string_table.h"

namespace stoa {
namespace {

Type tuple_type(const std::vector<ExpressionPtr>& members) {
  std::vector<Type> types;
  types.reserve(members.size());
  for (const ExpressionPtr& member : members) types.push_back(member->type);
  return Type::tuple(std::move(types));
}

/// Whether a value of this type goes into an id as its digits.
bool has_digits(const Type& type) {
  return !type.nullable() && byte_width(type.physical()) <= sizeof(uint64_t) &&
         (type.is_integer() || type.is_enum() || type.is_date() || type.id() == TypeId::datetime);
}

std::string digits_of(const Type& type, const Value& value) {
  if (type.id() != TypeId::date) return fmt::format("{}", value.as<Int128>());
  const std::chrono::year_month_day day{std::chrono::sys_days(std::chrono::days(value.as<int>()))};
  return fmt::format("{}{:02}{:02}", int{day.year()}, unsigned{day.month()}, unsigned{day.day()});
}

void put_value(ByteWriter& out, const Type& type, const Value& value) {
  out.put(value.is_null());
  if (value.is_null()) return;
  if (type.is_bytes()) return out.put_string(value.text());
  if (type.is_float()) return out.put(value.as<double>());
  if (is_number(type.physical())) return out.put(value.as<UInt128>());
  const Value::List& items = value.list();
  out.put_varint(items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    put_value(out, type.children()[type.id() == TypeId::tuple ? i : 0], items[i]);
  }
}

}  // namespace

Partitioner::Partitioner(const Table& table, const Settings& settings)
    : context_{.settings = settings, .zone = *table.zone},
      key_type_(tuple_type(table.layout->partition_key)),
      key_(table.layout->partition_key) {}

std::vector<Partitioner::Share> Partitioner::split(const Batch& batch) const {
  if (key_type_.children().empty()) return {{.id = id_of({}), .rows = batch}};
  const Vector keys = Vector::tuple(key_.evaluate(batch).columns, batch.rows);
  // Unlike partitions, runs take 0 and -0 to be the same.
  const bool has_runs =
      std::ranges::all_of(keys.children(), [](const Vector& key) { return is_integer(key.physical()); });
  const Selection run_starts =
      has_runs ? Selection(mark_changes(keys.children(), batch.rows)) : Selection::all(batch.rows);
  const std::span<const uint32_t> starts = run_starts.rows();
  const Vector serialized = serialize_rows(key_type_, keys.take(starts)).flatten();
  const std::span<const std::string_view> texts = serialized.values<std::string_view>();

  StringTable numbers;
  std::vector<Buffer<uint32_t>> rows_of;
  for (uint32_t run = 0, number = 0; run < starts.size(); ++run) {
    if (run == 0 || texts[run] != texts[run - 1]) {
      numbers.reserve(1);
      number = numbers.insert(texts[run], hash_bytes(texts[run]), std::identity());
      rows_of.resize(numbers.size());
    }
    const size_t rows = (run + 1 < starts.size() ? starts[run + 1] : batch.rows) - starts[run];
    uint32_t* added = rows_of[number].extend(rows);
    std::iota(added, added + rows, starts[run]);
  }
  check_count(rows_of.size());

  std::vector<Share> shares;
  for (const Buffer<uint32_t>& rows : rows_of) {
    const Value key = keys.value(rows[0]);
    shares.push_back({id_of(key), key, rows_of.size() == 1 ? batch : batch.take(rows)});
  }
  return shares;
}

std::string Partitioner::id_of(const Value& key) const {
  const std::span<const Type> members = key_type_.children();
  if (members.empty()) return "all";
  std::string text;
  if (std::ranges::all_of(members, has_digits)) {
    for (size_t i = 0; i < members.size(); ++i) text += (i == 0 ? "" : "-") + digits_of(members[i], key.list()[i]);
    return text;
  }
  ByteWriter out(text);
  put_value(out, key_type_, key);
  return fmt::format("{:016x}{:016x}", checksum(text, 0), checksum(text, 1));
}

std::string Partitioner::label_of(const Value& key) const {
  const std::span<const Type> members = key_type_.children();
  if (members.empty()) return "tuple()";
  ExpressionPtr shown = members.size() == 1 ? make_constant(key.list()[0], members[0]) : make_constant(key, key_type_);
  const ExpressionPtr text = make_call("toString", {std::move(shown)}, context_);
  return text->value.is_null() ? "\\N" : text->value.text();
}

void Partitioner::check_count(size_t partitions) const {
  const uint64_t limit = context_.settings.max_partitions_per_insert_block;
  if (limit == 0 || partitions <= limit) return;
  throw Error(ErrorCode::too_many_parts, "Too many partitions for single INSERT block (more than {})", limit)
      .with_hint("Partition by something coarser, such as the month, or raise max_partitions_per_insert_block.");
}

}  // namespace stoa
