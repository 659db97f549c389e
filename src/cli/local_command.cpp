#include <spdlog/spdlog.h>
#include <unistd.h>

#include "cli/commands.h"
#include "stoa/base/error.h"
#include "stoa/base/file_system.h"
#include "stoa/base/text.h"
#include "stoa/engine/engine.h"

namespace stoa {
namespace {

class StandardOutput final : public ResultSink {
 public:
  void begin(const ResultInfo& /*info*/) override {}
  void write(std::string_view bytes) override { sink_->write(bytes); }

 private:
  std::unique_ptr<ByteSink> sink_ = descriptor_sink(STDOUT_FILENO, "standard output");
};

void add_settings_and_parameters(Request& request, std::span<const std::string> arguments) {
  constexpr std::string_view dashes = "--";
  constexpr std::string_view parameter_prefix = "param_";
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    const size_t equals = argument.find('=');
    if (!argument.starts_with(dashes) || (equals == std::string::npos && i + 1 == arguments.size())) {
      throw Error(ErrorCode::bad_arguments, "Unexpected argument {}", stoa::quoted(argument))
          .with_hint("Give SQL with -q, and a setting as --name=value.");
    }
    std::string name = argument.substr(0, equals).substr(dashes.size());
    std::string value = equals == std::string::npos ? arguments[++i] : argument.substr(equals + 1);
    if (name.starts_with(parameter_prefix)) {
      request.parameters[name.substr(parameter_prefix.size())] = std::move(value);
    } else {
      std::ranges::replace(name, '-', '_');
      request.settings.push_back({std::move(name), std::move(value)});
    }
  }
}

}  // namespace

void run_local(const LocalCommand& command) {
  spdlog::set_level(spdlog::level::warn);
  const auto format_or_common = [&](const std::string& own) { return own.empty() ? command.format : own; };

  Request request{.database = command.database};
  if (std::string format = format_or_common(command.output_format); !format.empty()) {
    request.default_format = std::move(format);
  }
  add_settings_and_parameters(request, command.other_arguments);

  const std::unique_ptr<ByteSource> standard_input = descriptor_source(STDIN_FILENO, "standard input");
  const ScriptInput input{.data = isatty(STDIN_FILENO) != 0 ? nullptr : standard_input.get(),
                          .format = format_or_common(command.input_format),
                          .structure = command.structure};
  StandardOutput output;
  EngineOptions options;
  if (!command.path.empty()) options.data_folder = command.path;
  Engine engine(options);
  const std::unique_ptr<Session> session = engine.open_session();
  for (const std::string& script : command.queries) {
    request.sql = script;
    session->execute_script(request, input, output);
  }
}

}  // namespace stoa
