#include "server/external_tables.h"

#include "stoa/base/text.h"

namespace stoa::native {
namespace {

void run(Session& session, const std::string& sql, ByteSource* body = nullptr) {
  NoResult result;
  session.execute({.sql = sql, .body = body, .is_internal = true}, result, std::make_shared<QueryControl>());
}

std::string structure_of(const Schema& schema) {
  std::string text;
  for (const auto& [name, type] : schema) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", stoa::quoted(name, '`'), type.name());
  }
  return text;
}

}  // namespace

ExternalTables ExternalTables::receive(Channel& channel) {
  ExternalTables all;
  for (size_t bytes = 0;;) {
    if (const auto type = channel.receive_type<ClientPacket>(); type != ClientPacket::data) throw unexpected(type);
    const std::string name(channel.input.get_string());
    NativeBlock block = channel.receive_block();
    if (block.schema.empty()) return all;
    bytes += name.size() + block.bytes.size();
    Table& table = all.tables_[name.empty() ? "_data" : name];
    if (bytes > max_bytes || all.tables_.size() > max_tables) {
      throw Error(ErrorCode::too_many_bytes, "A query can bring at most {} external tables, of {} in all", max_tables,
                  readable_size(max_bytes));
    }
    if (table.schema.empty()) table.schema = std::move(block.schema);
    table.blocks.append(block.bytes);
  }
}

void ExternalTables::use(Session& session, const std::function<void()>& work) const {
  std::vector<std::string> made;
  std::exception_ptr failure;
  try {
    for (const auto& [plain_name, table] : tables_) {
      const std::string name = stoa::quoted(plain_name, '`');
      run(session, fmt::format("CREATE TEMPORARY TABLE {} ({})", name, structure_of(table.schema)));
      made.push_back(name);
      MemorySource blocks(view_of(table.blocks));
      run(session, fmt::format("INSERT INTO {} FORMAT Native\n", name), &blocks);
    }
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  for (const std::string& name : made) run(session, "DROP TEMPORARY TABLE IF EXISTS " + name);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace stoa::native
