#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <set>

#include "engine/authorization.h"
#include "engine/backups.h"
#include "engine/statements.h"
#include "stoa/base/text.h"
#include "stoa/planner/input.h"

namespace stoa {
namespace {

std::string random_id() { return boost::uuids::to_string(boost::uuids::random_generator()()); }

std::vector<std::string> arguments_of(const sql::NamedCall& place, StatementContext& context) {
  std::vector<std::string> texts;
  for (const sql::ExprPtr& argument : place.arguments) {
    texts.push_back(evaluate_text(bind_expression(*argument, {}, context.bind())).value_or(""));
    if (texts.back().empty()) {
      throw Error(ErrorCode::bad_arguments, "The arguments of {} are strings that are not empty", place.name);
    }
  }
  return texts;
}

std::unique_ptr<BackupPlace> open_s3_place(const sql::NamedCall& place, StatementContext& context) {
  context.check_source("S3");
  const std::vector<std::string> texts = arguments_of(place, context);
  if (texts.size() != 1 && texts.size() != 3 && texts.size() != 4) {
    throw Error(ErrorCode::number_of_arguments_doesnt_match,
                "S3 takes an address, and perhaps a key's id, its secret and a session token");
  }
  std::optional<S3Credentials> credentials;
  if (texts.size() > 1) credentials = {texts[1], texts[2], texts.size() > 3 ? texts[3] : ""};
  return backup_in(std::make_shared<const S3Bucket>(texts[0], credentials, context.cluster_config().s3,
                                                    context.settings(), context.control()));
}

bool flag_of(const sql::Setting& option) {
  const std::string text = to_lower(option.value->text);
  if (text != "0" && text != "1" && text != "false" && text != "true") {
    throw Error(ErrorCode::cannot_parse_bool, "The setting {} is 0 or 1, not {}", option.name, stoa::quoted_text(text));
  }
  return text == "1" || text == "true";
}

BackupOptions options_of(const sql::Backup& backup) {
  BackupOptions options{.id = random_id()};
  for (const sql::Setting& option : backup.options) {
    if (!option.value) continue;
    if (option.name == "id") {
      options.id = option.value->text;
    } else if (option.name == "structure_only") {
      options.structure_only = flag_of(option);
    } else if (option.name == "allow_non_empty_tables" && backup.restores) {
      options.allow_non_empty_tables = flag_of(option);
    } else {
      throw Error(ErrorCode::not_implemented, "{} does not support the setting {}",
                  backup.restores ? "RESTORE" : "BACKUP", option.name)
          .with_hint("Give a setting of queries with SET, or in a second SETTINGS clause.");
    }
  }
  return options;
}

BackupSelection selection_of(const sql::Backup& backup, StatementContext& context) {
  const CatalogView& view = context.view();
  const std::vector<EntryKey> names =
      view.tables() | std::views::transform(&NamedTable::name) | std::ranges::to<std::vector>();
  const auto missing = [&](const EntryKey& name) {
    if (name.name.empty()) {
      context.access().require("BACKUP", {name.database});
      return Error(ErrorCode::unknown_database, "Database {} does not exist", quoted_name(name.database));
    }
    context.access().require("BACKUP", {name.database, name.name});
    return Error(ErrorCode::unknown_table, "There is no table {} to back up", full_name(name));
  };
  BackupSelection selection(backup.items, view.databases(), names, missing, context);
  for (const std::string& database : selection.databases | std::views::keys)
    context.access().require("BACKUP", {database});
  for (const BackupSelection::Chosen& chosen : selection.tables) {
    context.access().require("BACKUP", {chosen.name.database, chosen.name.name});
    require_all_rows(chosen.name, context.access());
  }
  if (selection.has_access) context.access().require("BACKUP", {std::string(system_database), "users"});
  return selection;
}

/// Such as "File('monday')".
std::string place_text(const sql::NamedCall& place, StatementContext& context) {
  std::string text;
  // The keys of S3 are for no manifest and no message.
  for (const std::string& argument : arguments_of(place, context) | std::views::take(place.name == "S3" ? 1 : 2))
    text += (text.empty() ? "" : ", ") + stoa::quoted_text(argument);
  return fmt::format("{}({})", place.name, text);
}

/// Checks that the user may use such a place.
std::unique_ptr<BackupPlace> open_place(const sql::NamedCall& place, StatementContext& context) {
  if (place.name == "S3") return open_s3_place(place, context);
  if (place.name != "File" && place.name != "Disk" && place.name != "Memory") {
    throw Error(ErrorCode::not_implemented, "A backup cannot be in {}", quoted_name(place.name))
        .with_hint("Use File('folder'), S3('address') or Memory('name').");
  }
  const std::vector<std::string> arguments = arguments_of(place, context);
  if (const size_t count = place.name == "Disk" ? 2 : 1; arguments.size() != count) {
    throw Error(ErrorCode::number_of_arguments_doesnt_match, "{} takes {} arguments, not {}", place.name, count,
                arguments.size());
  }
  if (place.name == "Memory") return context.session().backups.open(arguments[0]);
  context.check_source("FILE");
  if (place.name == "Disk" && arguments[0] != "backups") {
    throw Error(ErrorCode::unknown_disk, "There is no disk {} for backups", stoa::quoted_text(arguments[0]))
        .with_hint("The disk 'backups' is the server's folder of backups.");
  }
  return context.session().engine.backups.open(arguments.back());
}

void make_backup(const sql::Backup& backup, const BackupOptions& options, StatementContext& context) {
  const BackupSelection selection = selection_of(backup, context);
  BackupManifest manifest{.id = random_id()};
  std::set<BackupManifest::Digest> in_base;
  if (backup.base) {
    const OpenBackup base(*backup.base, context);
    manifest.base = place_text(*backup.base, context);
    manifest.base_id = base.manifest.id;
    for (const BackupManifest::Object& object : base.manifest.objects) {
      for (const BackupManifest::Part& part : object.parts) in_base.insert(part.digest);
    }
  }
  for (const Database& database : selection.databases | std::views::values) manifest.databases.push_back(database);
  if (selection.has_access) manifest.access = context.view().access();

  const std::unique_ptr<BackupPlace> place = open_place(backup.place, context);
  place->begin();
  QueryControl& control = context.resources().control;
  std::set<BackupManifest::Digest> written;
  for (const BackupSelection::Chosen& chosen : selection.tables) {
    const TablePtr table = context.view().table(chosen.name);
    const auto is_wanted = chosen.filter(*table, context);
    manifest.objects.push_back({chosen.new_name, Catalog::saved_bytes(selection.renamed(table, context.catalog()))});
    if (!table->layout || options.structure_only) continue;
    context.session().engine.replication.check_readable(*table, context.view().snapshot());
    for (const StoredPartPtr& part : context.parts_of(*table).all()) {
      if (!is_wanted(part->partition.id)) continue;
      control.check();
      part->verify(fmt::format("{} of {}", part->part->name(), full_name(chosen.name)));
      const PartBytes held = part->bytes();
      const std::string_view bytes(held.bytes);
      const BackupManifest::Digest digest = BackupManifest::digest_of(bytes);
      manifest.objects.back().parts.push_back(
          {part->partition, part->size, part->effort, part->deleted, digest, in_base.contains(digest)});
      control.read_rows += part->size.rows;
      control.read_bytes += bytes.size();
      if (!in_base.contains(digest) && written.insert(digest).second)
        place->write(BackupManifest::file_of(digest), bytes);
    }
  }
  place->finish(manifest.encode());
}

}  // namespace

OpenBackup::OpenBackup(const sql::NamedCall& place, StatementContext& context)
    : name("Backup " + place_text(place, context)), files(open_place(place, context)) {
  const std::optional<std::string> bytes = files->manifest();
  if (!bytes) {
    throw Error(ErrorCode::backup_not_found, "{} is not there, or was never finished", name)
        .with_hint(place.name == "Memory" ? "It lasts as long as the session that made it." : "");
  }
  try {
    manifest = BackupManifest::decode(*bytes);
  } catch (const Error& error) {
    throw error.at(name);
  }
}

void run(const sql::Backup& backup, StatementContext& context) {
  static const Type status = Type::parse(
      "Enum8('CREATING_BACKUP' = 0, 'BACKUP_CREATED' = 1, 'BACKUP_FAILED' = 2, 'RESTORING' = 3, 'RESTORED' = 4, "
      "'RESTORE_FAILED' = 5, 'BACKUP_CANCELLED' = 6, 'RESTORE_CANCELLED' = 7)");
  const BackupOptions options = options_of(backup);
  backup.restores ? restore_backup(backup, options, context) : make_backup(backup, options, context);
  const Value::List row{options.id, backup.restores ? 4 : 1};
  send_rows({{"id", TypeId::string}, {"status", status}}, {&row, 1}, context);
}

}  // namespace stoa
