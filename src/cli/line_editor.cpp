#include "cli/line_editor.h"

#include <langinfo.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <csignal>
#include <cstdio>

#include "stoa/base/error.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

constexpr int history_entries = 10'000;
constexpr size_t most_listed = 100;

/// In the C locale, which containers have, libedit drops what is not ASCII.
void use_utf8() {
  std::setlocale(LC_CTYPE, "");
  if (std::string_view(nl_langinfo(CODESET)) != "UTF-8") std::setlocale(LC_CTYPE, "C.UTF-8");
}

unsigned char interrupt(EditLine* /*editor*/, int /*key*/) {
  std::raise(SIGINT);
  return CC_EOF;
}

bool is_word_byte(char byte) { return byte == '_' || (byte & 0x80) != 0 || std::isalnum(byte) != 0; }

/// The longest start that all of `words` have, in any letter case.
std::string common_start(const std::vector<std::string>& words) {
  std::string start = words.front();
  for (const std::string& word : words) {
    while (!equals_ignoring_case(start, std::string_view(word).substr(0, start.size()))) start.pop_back();
  }
  return start;
}

}  // namespace

LineEditor::LineEditor(std::string history_file, Complete complete)
    : history_file_(std::move(history_file)), complete_(std::move(complete)) {
  use_utf8();
  history_.reset(history_init());
  editor_.reset(el_init("stoa", stdin, stdout, stderr));
  if (!history_ || !editor_) throw Error(ErrorCode::system_error, "Cannot set up line editing");
  HistEvent event;
  history(history_.get(), &event, H_SETSIZE, history_entries);
  history(history_.get(), &event, H_SETUNIQUE, 1);
  if (!history_file_.empty()) history(history_.get(), &event, H_LOAD, history_file_.c_str());

  EditLine* const editor = editor_.get();
  el_set(editor, EL_CLIENTDATA, this);
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_SIGNAL, 1);
  el_set(editor, EL_HIST, history, history_.get());
  el_set(editor, EL_PROMPT, +[](EditLine* self) { return of(self).prompt_.data(); });
  el_set(
      editor, EL_ADDFN, "complete", "Complete a word", +[](EditLine* self, int) { return of(self).complete_word(); });
  el_set(editor, EL_BIND, "^I", "complete", nullptr);
  el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  el_set(editor, EL_ADDFN, "interrupt", "Drop the line", interrupt);
  el_set(editor, EL_BIND, "^C", "interrupt", nullptr);
  el_source(editor, nullptr);
}

LineEditor& LineEditor::of(EditLine* editor) {
  void* self = nullptr;
  el_get(editor, EL_CLIENTDATA, &self);
  return *static_cast<LineEditor*>(self);
}

std::optional<std::string> LineEditor::read(std::string prompt) {
  prompt_ = std::move(prompt);
  // The prompt would otherwise show before the terminal stops echoing, and fast typing would appear twice.
  el_set(editor_.get(), EL_PREP_TERM, 1);
  // Until the line ends, Ctrl-C is a key. As a signal it would be lost if it came between two reads.
  if (termios modes{}; tcgetattr(STDIN_FILENO, &modes) == 0) {
    modes.c_cc[VINTR] = _POSIX_VDISABLE;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  }
  int size = 0;
  const char* const text = el_gets(editor_.get(), &size);
  if (text == nullptr) return std::nullopt;
  std::string line(text);
  if (line.ends_with('\n')) line.pop_back();
  return line;
}

void LineEditor::remember(const std::string& entry) {
  HistEvent event;
  history(history_.get(), &event, H_ENTER, entry.c_str());
  if (!history_file_.empty()) history(history_.get(), &event, H_SAVE, history_file_.c_str());
}

unsigned char LineEditor::complete_word() {
  const LineInfo& line = *el_line(editor_.get());
  const char* start = line.cursor;
  while (start != line.buffer && is_word_byte(start[-1])) --start;
  const std::string prefix(start, line.cursor);
  // A tab that begins no word is indentation, as in pasted text.
  if (prefix.empty()) return el_insertstr(editor_.get(), " ") == 0 ? CC_REFRESH : CC_ERROR;

  const std::vector<std::string> words = complete_(prefix);
  if (words.empty()) return CC_REFRESH_BEEP;
  if (const std::string common = common_start(words); common.size() > prefix.size() || words.size() == 1) {
    const auto characters = std::ranges::count_if(prefix, [](char byte) { return (byte & 0xc0) != 0x80; });
    el_deletestr(editor_.get(), static_cast<int>(characters));
    el_insertstr(editor_.get(), common.c_str());
    return CC_REFRESH;
  }
  std::string list = "\n";
  for (size_t i = 0; i < std::min(words.size(), most_listed); ++i) list += words[i] + "  ";
  std::puts((words.size() > most_listed ? list + "..." : list).c_str());
  return CC_REDISPLAY;
}

}  // namespace stoa
