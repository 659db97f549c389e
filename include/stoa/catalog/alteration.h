#pragma once

#include "stoa/catalog/table.h"

namespace stoa {

/// The definition of a stored table as the commands of an ALTER change it. What only the whole can show, such as a
/// default that names a dropped column, is found when it is defined.
class Alteration {
 public:
  Alteration(const Table& table, bool flattens_nested);

  /// Requires: the command changes the definition.
  void apply(const sql::AlterCommand& command);

  [[nodiscard]] const sql::CreateTable& definition() const { return create_; }
  [[nodiscard]] const StoredIds& ids() const { return ids_; }

  /// Throws if the rows of the table could not be carried over to `result`, which was defined from this.
  void check(const Table& result) const;

 private:
  using Columns = std::vector<sql::ColumnDefinition>;

  /// The column of this name or the members of the Nested one. Empty if there are none and `if_exists`.
  [[nodiscard]] std::span<sql::ColumnDefinition> find(const std::string& name, bool if_exists);
  [[nodiscard]] Columns::iterator place_for(const sql::AlterCommand& command);
  void refuse_key_column(const std::string& name, std::string_view verb) const;

  void add_column(const sql::AlterCommand& command);
  void drop_column(const sql::AlterCommand& command);
  void rename_column(const sql::AlterCommand& command);
  void modify_column(const sql::AlterCommand& command);
  void modify_order_by(const sql::ExprPtr& key);
  void change_settings(const sql::SettingList& changes, bool resets);

  const Table& table_;
  bool flattens_nested_;
  sql::CreateTable create_;
  StoredIds ids_;
};

}  // namespace stoa
