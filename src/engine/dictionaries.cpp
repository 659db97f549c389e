#include "engine/dictionaries.h"

#include "stoa/base/text.h"
#include "stoa/catalog/table_definition.h"
#include "stoa/planner/input.h"

namespace stoa {

LookupTablePtr Dictionaries::get(const TablePtr& dictionary, const Load& load) {
  const DictionaryDefinition& definition = *dictionary->dictionary;
  if (definition.is_direct) return load();
  LookupTablePtr old;
  {
    const std::scoped_lock lock(mutex_);
    Slot& slot = slots_[dictionary];
    const uint64_t lifetime = definition.create.lifetime ? definition.create.lifetime->second : 0;
    const auto now = std::chrono::steady_clock::now();
    const auto age = static_cast<uint64_t>(std::chrono::floor<std::chrono::seconds>(now - slot.tried_at).count());
    if (slot.rows && (lifetime == 0 || age < lifetime)) return slot.rows;
    slot.tried_at = now;
    old = slot.rows;
  }
  try {
    return reload(dictionary, load);
  } catch (const Error&) {
    if (!old) throw;
    return old;
  }
}

LookupTablePtr Dictionaries::reload(const TablePtr& dictionary, const Load& load) {
  const auto started_at = std::chrono::system_clock::now();
  try {
    LookupTablePtr rows = load();
    const std::scoped_lock lock(mutex_);
    Slot& slot = slots_[dictionary];
    // Of two loads that overlap, the one that started later saw the newer rows.
    if (!slot.rows || slot.loaded_at <= started_at) {
      slot = {{.rows = rows, .loaded_at = started_at}, std::chrono::steady_clock::now()};
    }
    return rows;
  } catch (const Error& error) {
    const std::scoped_lock lock(mutex_);
    slots_[dictionary].error = error.what();
    throw;
  }
}

DictionaryState Dictionaries::state(const TablePtr& dictionary) {
  const std::scoped_lock lock(mutex_);
  const auto found = slots_.find(dictionary);
  return found == slots_.end() ? DictionaryState() : static_cast<const DictionaryState&>(found->second);
}

void Dictionaries::keep_only(std::span<const TablePtr> dictionaries) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(slots_,
                [&](const auto& slot) { return std::ranges::find(dictionaries, slot.first) == dictionaries.end(); });
}

LookupShape shape_of(const Table& dictionary, const BindContext& context) {
  const DictionaryDefinition& definition = *dictionary.dictionary;
  LookupShape shape{.columns = full_schema(dictionary),
                    .key_count = definition.create.primary_key.size(),
                    .has_range = definition.create.range.has_value(),
                    .last_duplicate_wins = definition.last_duplicate_wins,
                    .latest_range_wins = definition.latest_range_wins};
  for (const auto& [name, type] : shape.columns) {
    const sql::DictionaryColumn& column =
        *std::ranges::find(definition.create.columns, name, &sql::DictionaryColumn::name);
    if (column.hierarchical) shape.parent = shape.defaults.size();
    try {
      shape.defaults.push_back(column.default_value
                                   ? stored_value(bind_expression(*column.default_value, {}, context), type, context)
                                   : Value::default_of(type));
    } catch (const Error& error) {
      throw error.at("The default of column " + quoted_name(name));
    }
  }
  if (!shape.has_range) return shape;
  const Type bound = shape.columns[shape.key_count].type.bare();
  if (!is_number(bound.physical()) || bound != shape.columns[shape.key_count + 1].type.bare()) {
    throw Error(ErrorCode::bad_arguments, "The ends of a RANGE must be numbers, dates or times of one type");
  }
  return shape;
}

}  // namespace stoa
