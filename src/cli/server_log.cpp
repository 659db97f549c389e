#include <re2/re2.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "cli/server_config.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

spdlog::level::level_enum level_of(const Element* element) {
  using enum spdlog::level::level_enum;
  if (element == nullptr) return info;
  const std::map<std::string, spdlog::level::level_enum> levels{
      {"none", off},     {"fatal", critical}, {"critical", critical}, {"error", err},
      {"warning", warn}, {"notice", info},    {"info", info},         {"information", info},
      {"debug", debug},  {"trace", debug},    {"test", debug}};
  const auto found = levels.find(to_lower(element->value()));
  if (found == levels.end()) throw element->invalid("must be none, fatal, error, warning, information, debug or trace");
  return found->second;
}

size_t size_of(const Element* element) {
  if (element == nullptr) return size_t{100} << 20;
  if (element->value() == "never") return SIZE_MAX;
  uint32_t number = 0;
  std::string unit;
  if (!RE2::FullMatch(element->value(), R"(([1-9]\d*) *([KMG]?))", &number, &unit)) {
    throw element->invalid("must be a size such as 100M, or `never`");
  }
  return size_t{number} << (unit.empty() ? 0 : 10 * (std::string_view("KMG").find(unit) + 1));
}

spdlog::sink_ptr open_file(const Element& path, const Element& logger) try {
  const Element* count = logger.find("count");
  return std::make_shared<spdlog::sinks::rotating_file_sink_mt>(path.value(), size_of(logger.find("size")),
                                                                count == nullptr ? 1 : count->number(0, 10'000));
} catch (const spdlog::spdlog_ex& error) {
  throw path.invalid(fmt::format("cannot be written: {}", error.what()));
}

}  // namespace

void open_log(const Element& root) {
  const Element* logger = root.find("logger");
  if (logger == nullptr) return;
  logger->allow_only(
      "async async_queye_max_size console console_log_level count errorlog formatting level levels log rotation "
      "shutdown_level size startup_level stream_compress syslog syslog_level use_syslog compress");
  if (logger->flag_of("use_syslog")) throw logger->find("use_syslog")->unsupported();
  for (const char* name : {"formatting", "rotation"}) {
    if (const Element* element = logger->find(name); element != nullptr && !element->empty()) {
      throw element->unsupported();
    }
  }
  std::vector<spdlog::sink_ptr> sinks;
  if (logger->flag_of("console", true)) {
    sinks.push_back(std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
    if (const Element* level = logger->find("console_log_level")) sinks.back()->set_level(level_of(level));
  }
  if (!logger->value_of("log").empty()) sinks.push_back(open_file(*logger->find("log"), *logger));
  if (!logger->value_of("errorlog").empty()) {
    sinks.push_back(open_file(*logger->find("errorlog"), *logger));
    sinks.back()->set_level(spdlog::level::warn);
  }
  spdlog::default_logger()->sinks() = std::move(sinks);
  spdlog::set_pattern(log_pattern);
  spdlog::set_level(level_of(logger->find("level")));
  spdlog::flush_on(spdlog::level::debug);
}

}  // namespace stoa
