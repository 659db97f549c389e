#include "server/http_progress.h"

#include <charconv>
#include <condition_variable>

#include "stoa/base/error.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

/// Empty if it is not given.
std::string_view value_of(std::string_view name, std::span<const SettingChange> parameters) {
  const auto found = std::ranges::find(parameters, name, &SettingChange::name);
  return found == parameters.end() ? std::string_view() : found->value;
}

}  // namespace

std::string progress_text(const QueryControl& control) {
  return fmt::format(R"({{"read_rows":"{}","read_bytes":"{}","written_rows":"{}","written_bytes":"{}",)"
                     R"("total_rows_to_read":"{}","result_rows":"{}","result_bytes":"{}","elapsed_ns":"{}",)"
                     R"("memory_usage":"{}"}})",
                     control.read_rows.load(), control.read_bytes.load(), control.written_rows.load(),
                     control.written_bytes.load(), control.total_rows_to_read.load(), control.result_rows.load(),
                     control.result_bytes.load(), control.elapsed_ns(), control.peak_memory());
}

std::jthread report_progress(std::span<const SettingChange> parameters, const QueryControl& control,
                             HttpResponse& response) {
  const std::string_view wanted = value_of("send_progress_in_http_headers", parameters);
  if (wanted != "1" && !equals_ignoring_case(wanted, "true")) return {};
  const std::string_view given = value_of("http_headers_progress_interval_ms", parameters);
  uint32_t milliseconds = 100;
  std::from_chars(given.begin(), given.end(), milliseconds);
  const std::chrono::milliseconds interval(std::max(milliseconds, 10U));
  return std::jthread([interval, &control, &response](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!never.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); }) &&
           response.send_early_header("X-ClickHouse-Progress", progress_text(control))) {
    }
  });
}

}  // namespace stoa
