#pragma once

#include <optional>

#include "stoa/engine/engine.h"
#include "stoa/formats/format.h"
#include "stoa/planner/planner.h"

namespace stoa {

/// The start of `rest` that is the data of an INSERT in a script. Values end at a semicolon, and other formats at an
/// empty line. There is no data if a semicolon comes first.
[[nodiscard]] std::string_view data_in_script(std::string_view rest, const Format& format);

/// Gives a script's input to the one statement that reads it.
class ScriptInputReader {
 public:
  explicit ScriptInputReader(const ScriptInput& input) : input_(input) {}

  /// Throws if there is no input, or if it was taken before.
  [[nodiscard]] ByteSource& take();

  [[nodiscard]] bool has_table() const { return input_.data != nullptr; }

  /// The input is taken only when the table is read, so it may be described first.
  [[nodiscard]] ReadTable table(const BindContext& context);

 private:
  const ScriptInput& input_;
  std::optional<Schema> schema_;

  /// What was read to infer the schema.
  std::string consumed_;
  std::optional<MemorySource> source_;
};

}  // namespace stoa
