#pragma once

#include "cli/script_runner.h"

namespace stoa {

/// Runs what is typed at the terminal, until `exit` or Ctrl-D. Errors are shown, and end nothing.
void run_shell(ScriptRunner& runner, const ScriptCommand& command);

}  // namespace stoa
