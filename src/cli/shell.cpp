#include "cli/shell.h"

#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <ranges>
#include <set>

#include "cli/line_editor.h"
#include "stoa/base/text.h"
#include "stoa/server/error_text.h"
#include "stoa/sql/lexer.h"

namespace stoa {
namespace {

constexpr std::string_view vertical_mark = "\\G";

constexpr std::string_view keywords =
    "ALTER\nARRAY\nBETWEEN\nCOLUMN\nCREATE\nDATABASE\nDATABASES\nDEFAULT\nDELETE\nDESCRIBE\nDICTIONARY\nDISTINCT\n"
    "DROP\nENGINE\nEXISTS\nEXPLAIN\nFINAL\nFORMAT\nFROM\nGROUP\nHAVING\nINNER\nINSERT\nINTERVAL\nINTO\nJOIN\nLEFT\n"
    "LIMIT\nMATERIALIZED\nMergeTree\nOFFSET\nOPTIMIZE\nORDER\nPARTITION\nPREWHERE\nRENAME\nSELECT\nSETTINGS\nSHOW\n"
    "SYSTEM\nTABLE\nTABLES\nTOTALS\nTRUNCATE\nUNION\nUPDATE\nUSING\nVALUES\nVIEW\nWHERE\nWINDOW\nWITH\n";

constexpr std::string_view names_query =
    "SELECT name FROM system.functions UNION ALL SELECT name FROM system.formats UNION ALL "
    "SELECT name FROM system.settings UNION ALL SELECT name FROM system.databases UNION ALL "
    "SELECT name FROM system.tables UNION ALL SELECT DISTINCT name FROM system.columns";

std::atomic<bool> interrupted = false;
pthread_t shell_thread;

/// Ctrl-C must end the shell's wait for a key, whichever thread the signal came to.
void catch_interrupts() {
  shell_thread = pthread_self();
  struct sigaction action = {};
  action.sa_handler = [](int number) {
    interrupted = true;
    if (pthread_equal(pthread_self(), shell_thread) == 0) pthread_kill(shell_thread, number);
  };
  sigaction(SIGINT, &action, nullptr);
}

std::string history_path(const ScriptCommand& command) {
  const char* const home = std::getenv("HOME");
  return command.history_file.empty() && home != nullptr ? std::string(home) + "/.stoa_history" : command.history_file;
}

std::string_view trimmed(std::string_view text, std::string_view blanks = " \t\r\n") {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

bool is_exit(std::string_view text) {
  constexpr std::array<std::string_view, 5> words{"exit", "quit", "logout", "q", "\\q"};
  return std::ranges::count(words, to_lower(trimmed(text, " \t\r\n;"))) != 0;
}

/// Whether more has been typed already, as when several lines are pasted.
bool has_typed_ahead() {
  pollfd state{.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&state, 1, 0) > 0;
}

enum class Ending : uint8_t { closed, possible, impossible, in_quotes };

Ending ending_of(std::string_view text) {
  using Kind = sql::Token::Kind;
  sql::Token last;
  int depth = 0;
  for (sql::Token token = next_token(text, last); token.kind != Kind::end; token = next_token(text, token)) {
    if (token.kind == Kind::unclosed) return Ending::in_quotes;
    if (token.is_any({"(", "["})) ++depth;
    if (token.is_any({")", "]"})) --depth;
    last = token;
  }
  if (last.text.empty() || last.is(";") || text.ends_with(vertical_mark)) return Ending::closed;
  const bool wants_more = last.kind == Kind::symbol
                              ? !last.is_any({")", "]", "}", "*"})
                              : last.is_any({"SELECT", "WITH", "FROM", "WHERE", "AND", "OR", "BY", "AS", "VALUES"});
  return depth > 0 || wants_more ? Ending::impossible : Ending::possible;
}

class Shell {
 public:
  Shell(ScriptRunner& runner, const ScriptCommand& command)
      : runner_(runner),
        multiline_(command.multiline),
        editor_(history_path(command), [this](std::string_view prefix) { return words_from(prefix); }) {}

  void run() {
    for (std::optional<std::string> text; (text = read_statements()) && !is_exit(*text);) {
      if (text->empty()) continue;
      editor_.remember(*text);
      execute(*text);
    }
    console_.write("Bye.\n");
  }

 private:
  /// Empty after Ctrl-C, and nothing after Ctrl-D.
  std::optional<std::string> read_statements() {
    for (std::string text;; text += '\n') {
      const bool is_first = text.empty();
      interrupted = false;
      const std::optional<std::string> line = editor_.read(is_first ? "stoa :) " : "     :-] ");
      if (!line) {
        console_.write("\n");
        return interrupted ? std::optional<std::string>("") : std::nullopt;
      }
      text += *line;
      if (text.ends_with('\\')) {
        text.pop_back();
        continue;
      }
      const std::string_view whole = trimmed(text);
      const Ending ending = ending_of(whole);
      const bool enter_ends = !multiline_ && ending != Ending::in_quotes &&
                              (is_first ? ending == Ending::possible : line->empty()) && !has_typed_ahead();
      if (ending == Ending::closed || enter_ends || is_exit(whole)) return std::string(whole);
    }
  }

  void execute(std::string_view script) {
    std::optional<std::string> usual_format;
    if (script.ends_with(vertical_mark)) {
      script.remove_suffix(vertical_mark.size());
      usual_format = runner_.set_format("Vertical");
    }
    try {
      std::unique_ptr<ByteSource> no_input;
      runner_.run(script, no_input, console_);
    } catch (...) {
      const Error error = current_error();
      const bool cancelled = interrupted && error.code() == ErrorCode::query_was_cancelled;
      std::fprintf(stderr, "%s\n\n", cancelled ? "Query was cancelled." : error_text(error).c_str());
    }
    if (usual_format) runner_.set_format(std::move(*usual_format));
    words_.clear();
  }

  /// The names are fetched at the first Tab after a statement, which may have changed them.
  std::vector<std::string> words_from(std::string_view prefix) {
    if (words_.empty()) {
      words_ = keywords;
      try {
        words_ += runner_.ask(names_query);
      } catch (const Error&) {  // The next statement will show what is wrong.
      }
    }
    std::set<std::string> found;
    for (const auto line : std::views::split(words_, '\n')) {
      const std::string_view word(line.begin(), line.end());
      if (equals_ignoring_case(word.substr(0, prefix.size()), prefix)) found.emplace(word);
    }
    return {found.begin(), found.end()};
  }

  ScriptRunner& runner_;
  bool multiline_;
  LineEditor editor_;
  Console console_{{.report = Console::Report::summary, .progress = true, .interrupted = &interrupted}};
  std::string words_;  // One on each line.
};

}  // namespace

void run_shell(ScriptRunner& runner, const ScriptCommand& command) {
  catch_interrupts();
  std::puts("Stoa " STOA_VERSION ". Tab completes, Ctrl-C cancels, Ctrl-D leaves.\n");
  std::fflush(stdout);
  Shell(runner, command).run();
}

}  // namespace stoa
