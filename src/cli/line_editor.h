#pragma once

#include <histedit.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace stoa {

/// Reads lines from the terminal, with editing, history and completion.
class LineEditor {
 public:
  /// The words that begin with `prefix`.
  using Complete = std::function<std::vector<std::string>(std::string_view prefix)>;

  /// An empty `history_file` keeps no history past this run.
  LineEditor(std::string history_file, Complete complete);

  /// Without its line break. Nothing at the end of the input, or if a signal came.
  [[nodiscard]] std::optional<std::string> read(std::string prompt);

  void remember(const std::string& entry);

 private:
  [[nodiscard]] static LineEditor& of(EditLine* editor);
  [[nodiscard]] unsigned char complete_word();

  std::string history_file_;
  Complete complete_;
  std::string prompt_;
  std::unique_ptr<History, void (*)(History*)> history_{nullptr, history_end};
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor_{nullptr, el_end};
};

}  // namespace stoa
