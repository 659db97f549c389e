#include "cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <condition_variable>
#include <thread>

#include "stoa/base/file_system.h"
#include "stoa/base/scope_exit.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

constexpr std::chrono::milliseconds progress_period{100};
constexpr const char* erase_line = "\r\033[K";

double seconds_of(const QueryControl& control) { return static_cast<double>(control.elapsed_ns()) / 1e9; }

std::string readable_count(double count) {
  constexpr std::array names{"thousand", "million", "billion", "trillion"};
  size_t steps = 0;
  for (; count >= 1000 && steps < names.size(); ++steps) count /= 1000;
  return steps == 0 ? fmt::format("{:.0f}", count) : fmt::format("{:.2f} {}", count, names[steps - 1]);
}

/// The rows read or, if there are none, written. Empty if there are none of those either.
std::string work_done(const QueryControl& control) {
  const bool reads = control.read_rows != 0;
  const auto rows = static_cast<double>(reads ? control.read_rows : control.written_rows);
  const auto bytes = static_cast<double>(reads ? control.read_bytes : control.written_bytes);
  if (rows == 0) return {};
  return fmt::format("{} {} rows, {} ({} rows/s.)", reads ? "Read" : "Wrote", readable_count(rows),
                     readable_size(bytes), readable_count(rows / seconds_of(control)));
}

size_t terminal_width() {
  constexpr size_t usual = 80;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : usual;
}

/// Narrower than the terminal, as a line that wraps cannot be erased.
std::string progress_line(const QueryControl& control) {
  constexpr size_t percent_width = 6;
  constexpr size_t widest_bar = 40;
  const size_t width = terminal_width() - 1;
  std::string line = fmt::format("{:.1f} s. {}", seconds_of(control), work_done(control)).substr(0, width);
  const uint64_t total = control.total_rows_to_read;
  const uint64_t read = control.read_rows;
  // Some sources do not tell their size.
  if (total == 0 || read > total || line.size() + percent_width >= width) return line;
  const double share = static_cast<double>(read) / static_cast<double>(total);
  const size_t cells = std::min(widest_bar, width - line.size() - percent_width);
  line += ' ';
  for (size_t i = 0; i < cells; ++i)
    line += static_cast<double>(i + 1) <= share * static_cast<double>(cells) ? "█" : "░";
  return fmt::format("{} {:.0f}%", line, 100 * share);
}

std::string summary(const QueryControl& control, bool has_result) {
  const uint64_t rows = control.result_rows;
  const std::string outcome = has_result ? fmt::format("\n{} row{} in set.", rows, rows == 1 ? "" : "s") : "Ok.";
  const std::string work = work_done(control);
  return fmt::format("{} Elapsed: {:.3f} sec.{}{}\n\n", outcome, seconds_of(control), work.empty() ? "" : " ", work);
}

}  // namespace

Console::Console(Options options) : options_(options), output_(descriptor_sink(STDOUT_FILENO, "standard output")) {}

void Console::watch(QueryControl& control, const std::function<void()>& work) {
  has_result_ = false;
  {
    const ScopeExit erase([this] { erase_progress(); });
    std::jthread painter;
    if (options_.progress) painter = std::jthread([&](const std::stop_token& stop) { show_progress(control, stop); });
    work();
  }
  if (options_.report == Report::seconds) std::fprintf(stderr, "%.3f\n", seconds_of(control));
  if (options_.report == Report::summary) write(summary(control, has_result_));
}

void Console::write(std::string_view bytes) {
  if (bytes.empty()) return;
  const std::scoped_lock lock(mutex_);
  erase_progress();
  in_line_ = !bytes.ends_with('\n') && isatty(STDOUT_FILENO) != 0;
  output_->write(bytes);
}

void Console::show_progress(QueryControl& control, const std::stop_token& stop) {
  // Not `mutex_`, which is held for as long as a slow terminal takes rows, when Ctrl-C matters most.
  std::mutex own;
  std::unique_lock waiting(own);
  std::condition_variable_any never;
  while (!never.wait_for(waiting, stop, progress_period, [&] { return stop.stop_requested(); })) {
    if (options_.interrupted != nullptr && *options_.interrupted) control.cancel();
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || in_line_) continue;
    std::fprintf(stderr, "%s%s", erase_line, progress_line(control).c_str());
    shows_progress_ = true;
  }
}

void Console::erase_progress() {
  if (std::exchange(shows_progress_, false)) std::fputs(erase_line, stderr);
}

}  // namespace stoa
