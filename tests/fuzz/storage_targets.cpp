// Checksums would stop nearly every input at the door, so these targets make them fit.

#include "engine/simulated_server.h"
#include "engine/state.h"
#include "fuzz/sandbox.h"
#include "fuzz/targets.h"
#include "stoa/base/bytes.h"
#include "stoa/base/checksum.h"
#include "stoa/columns/hash.h"
#include "stoa/encoding/checked_bytes.h"
#include "stoa/storage/scan.h"

namespace stoa::fuzz {
namespace {

constexpr size_t trailer_bytes = 36;
constexpr uint64_t part_rows = 300;

/// A part's body, and then the offset of its footer.
std::string without_checksums(std::string_view part) {
  const std::string_view trailer = part.substr(part.size() - trailer_bytes);
  return std::string(part.substr(0, load<uint64_t>(&trailer[8]))).append(trailer.substr(0, 8));
}

std::string with_checksums(std::string_view input) {
  TextResult part;
  ChecksumSink body(part);
  body.write(input.substr(0, input.size() - 8));
  std::string tail = body.finish().append(input.substr(body.size()));
  ByteWriter out(tail);
  out.put<uint64_t>(body.size());
  out.put(checksum(tail));
  out.put<uint32_t>(1);
  return part.text + tail + "STOAPART";
}

void read_part(const Table& table, std::string_view input) {
  if (input.size() < 8) return;
  const auto bytes = std::make_shared<std::string>(with_checksums(input));
  const size_t size = bytes->size();
  bytes->resize(size + buffer_padding);
  const auto part = std::make_shared<Part>("part", PartSize{.rows = part_rows},
                                           [&] { return PartBytes{{bytes->data(), size}, bytes}; });

  QueryControl control;
  control.memory.set_limit(200 << 20);
  const MemoryScope scope(&control.memory);
  Schema columns;
  for (const StoredColumn& column : table.layout->columns) columns.push_back({column.name, column.type});
  const Settings settings;
  for (const char* condition : {"1", "n > 100 AND l = '1'", "s LIKE '%17%' OR j.a.b = 7"}) {
    const ExpressionPtr bound = bind_definition(*sql::parse_expression(condition), columns, {settings, *table.zone});
    for_each_batch({.layout = table.layout, .parts = {part}, .conditions = {bound}}, table.layout->all_columns(),
                   control, [](const Batch& batch) { std::ignore = hash_rows(batch.columns, batch.rows); });
  }
}

}  // namespace

Target part_file() {
  Catalog catalog({}, bind_definition);
  const std::string create = fmt::format(
      "CREATE TABLE t ({}, INDEX i s TYPE ngrambf_v1(2, 16, 2, 0), INDEX k l TYPE set(2)) ORDER BY n SETTINGS "
      "index_granularity = 128",
      wide_columns);
  Target target{.run = [table = catalog.define(*sql::parse_statement(create).as<sql::CreateTable>())](
                           std::string_view input) { read_part(*table, input); }};
  SimulatedDisk disk;
  SimulatedServer server(disk);
  server.run(create);
  server.run("INSERT INTO t " + fmt::format(wide_rows, part_rows));
  for (const std::string folder : {"/light", "/full"}) {
    server.run(fmt::format("BACKUP TABLE t TO File('{}')", folder));
    const std::vector<std::string> files = disk.list(folder);
    const auto part = std::ranges::find_if(files, [](const std::string& name) { return name.ends_with(".part"); });
    target.seeds.push_back(without_checksums(disk.read_file(folder + '/' + *part)));
    server.run("OPTIMIZE TABLE t FINAL");
  }
  return target;
}

Target log_record() {
  Target target;
  SimulatedDisk disk;
  std::vector<SimulatedDisk::State> before;
  for (const char* statement :
       {"CREATE TABLE t (k UInt8, s String DEFAULT 'x') PARTITION BY k % 2 ORDER BY k SETTINGS "
        "non_replicated_deduplication_window = 2",
        "CREATE MATERIALIZED VIEW v ORDER BY k AS SELECT k FROM t", "INSERT INTO t (k) VALUES (1), (2), (4)",
        "OPTIMIZE TABLE t FINAL", "DELETE FROM t WHERE k = 2", "ALTER TABLE t DETACH PARTITION 1",
        "ALTER TABLE t ATTACH PARTITION 1", "CREATE USER u", "RENAME TABLE v TO w", "TRUNCATE TABLE t"}) {
    SimulatedServer server(disk);
    before.push_back(disk.state());
    server.run(statement);
    SimulatedDisk copy(disk.state());
    std::string& seed = target.seeds.emplace_back();
    const CommitLog log(copy, "/data/log", [&](std::string_view record) {
      seed = static_cast<char>(before.size() - 1) + std::string(record);
    });
  }
  // The first byte chooses the state that the record finds.
  target.run = [before](std::string_view input) {
    if (input.size() < 2) return;
    SimulatedDisk changed(before[static_cast<uint8_t>(input[0]) % before.size()]);
    {
      CommitLog log(changed, "/data/log", [](std::string_view) {});
      log.wait(log.enqueue(input.substr(1)));
    }
    SimulatedServer(changed).run("SELECT count(), sum(rows) FROM system.parts");
  };
  return target;
}

}  // namespace stoa::fuzz
