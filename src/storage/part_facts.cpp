#include "stoa/storage/part_facts.h"

#include "storage/group_reader.h"

namespace stoa {

void add_column_bytes(const Part& part, uint32_t id, ColumnBytes& sum) {
  const std::shared_ptr<const PartFile> file = part.file();
  for (const RowGroup& group : file->footer().groups) {
    const ColumnChunk* chunk = file->find_chunk(group, id);
    if (chunk == nullptr) return;
    sum.encoded += chunk->values.size;
    sum.plain += chunk->plain_bytes;
    sum.zones += chunk->zones.size;
  }
}

uint64_t primary_index_bytes(const Part& part) {
  uint64_t bytes = 0;
  for (const RowGroup& group : part.file()->footer().groups) bytes += group.first_keys.size;
  return bytes;
}

ValueRange column_range(const PartPtr& part, const PartLayout& layout, size_t column) {
  ValueRange range;
  for (const RowGroup& group : part->file()->footer().groups) {
    const std::optional<Zones> zones = GroupReader(part, 0, group, layout, {}).column_zones(column);
    for (size_t granule = 0; zones && granule < zones->contents.size(); ++granule) {
      if ((zones->contents.values<uint8_t>()[granule] & Zones::has_value) == 0) continue;
      range.low = std::min(range.low, zones->min.value(granule));
      if (Value high = zones->max.value(granule); range.high.is_null() || range.high < high) {
        range.high = std::move(high);
      }
    }
  }
  return range;
}

uint64_t granules_without(const Part& part, const SkipIndex& index) {
  const PartFooter& footer = part.file()->footer();
  uint64_t granules = 0;
  for (const RowGroup& group : footer.groups) {
    if (!group.derived.contains(index.signature)) granules += footer.granules(group);
  }
  return granules;
}

}  // namespace stoa
