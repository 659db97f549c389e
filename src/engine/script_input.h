#pragma once

#include <optional>

#include "stoa/engine/engine.h"
#include "stoa/engine/script.h"
#include "stoa/planner/planner.h"

namespace stoa {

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
